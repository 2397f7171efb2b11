"""The evidence for an answer about rounding, and the reasons why there may be no answer."""

from dataclasses import dataclass
from enum import StrEnum

# Why an output that is not beyond rounding can still be unknown.
LEFT_OPEN = "it hangs on a result that the spec, or XLA's documentation, leaves open"
AT_THE_EDGE = "it hangs on a value at the edge of its type's range"
TOO_WIDE = "rounding alone moves it so far that a bug could hide there"
ONE_SIDED = "its errors are nearly all on one side, and those of rounding are not"


class Evidence(StrEnum):
    ENVELOPE = "envelope"  # the outputs lie as near to a precise evaluation as rounding allows
    OP_BY_OP = "op-by-op"  # every op is lawful in a run that has the very bits of the outputs
    LAWFUL_RUNS = "lawful-runs"  # every op is lawful alone and fused, and the outputs lie among such runs


@dataclass(frozen=True)
class NamedOp:
    """An op that is beyond rounding on a backend, or that could not be judged."""

    backend: str
    name: str
    line: int | None
    location: str | None
    scope: str | None
    cause: str | None
    evidence: str
    call: str | None = None  # the target of a custom call that the reference does not know
