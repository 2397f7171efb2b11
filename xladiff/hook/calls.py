"""What is noted of each call, whether or not it became a case."""

import json
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

CALLS_FILE = "calls.jsonl"
ARRAYS_FOLDER = "arrays"


class Value(NamedTuple):
    type: str
    sha256: str


@dataclass(frozen=True)
class Setup:
    """What compiled a call."""

    jax: str
    jaxlib: str
    platform: str
    device: str
    xla_flags: str
    options: str
    python: str


@dataclass(frozen=True)
class Call:
    function: str
    step: int
    source: str  # where the function is defined, as in train.py:12
    of_jax: bool  # whether the function is jax's own, as in an eager jnp.mean
    is_left_out: bool  # whether it is one of jax's one-op programs, and those were not asked for
    module: str  # a hash that leaves out locations
    setup: Setup
    process: int
    on_main_thread: bool
    inputs: tuple[Value, ...] = ()
    outputs: tuple[Value, ...] | None = None  # None where they could not be read
    case: str = ""  # the name of its folder
    reason: str = ""  # why it has none, if it was to have one
    made_nan: bool = False
    had_prints: bool = False  # which its case lacks
    other_flags: str = ""  # those of XLA_FLAGS that its case cannot hold

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str | bytes) -> "Call":
        fields = json.loads(text)
        fields["inputs"] = tuple(Value(*value) for value in fields["inputs"])
        if fields["outputs"] is not None:
            fields["outputs"] = tuple(Value(*value) for value in fields["outputs"])
        call = Call(**fields | {"setup": Setup(**fields["setup"])})
        for record in (call, call.setup, *call.inputs, *(call.outputs or ())):
            _check_types(record)
        return call


def _check_types(record: Any) -> None:
    for name, wanted in type(record).__annotations__.items():
        if wanted in (str, int, bool) and type(getattr(record, name)) is not wanted:
            raise ValueError(f"a call's {name} is of the wrong type")
