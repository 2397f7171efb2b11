"""What is noted of each call, whether or not it became a case."""

import json
from dataclasses import asdict, dataclass
from typing import NamedTuple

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

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str | bytes) -> "Call":
        fields = json.loads(text)
        for key in ("inputs", "outputs"):
            if fields[key] is not None:
                fields[key] = tuple(Value(*value) for value in fields[key])
        return Call(**fields | {"setup": Setup(**fields["setup"])})
