"""What an audit finds, as data."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from xladiff.base import Array, Evidence, Mismatch, Rounding, TensorType, format_number
from xladiff.ir import Op
from xladiff.model import Testcase
from xladiff.oracle import Cause, Diagnosis

_SHOWN = 8


@dataclass(frozen=True)
class Place:
    name: str
    line: int | None = None
    location: str | None = None
    scope: str | None = None

    @staticmethod
    def of(op: Op) -> "Place":
        return Place(op.name, op.line, op.location, op.scope)

    @property
    def is_backward(self) -> bool:
        """jax makes the backward pass by transposing the derivative, and says so in each op's name."""
        return "transpose(" in (self.scope or "")


@dataclass(frozen=True)
class Finding:
    """One execution of one op."""

    place: Place
    rounding: Rounding
    cause: Cause | None = None  # None where the result is the correctly rounded one
    evidence: str = ""
    ratio: float = 0.0  # its largest error over its bound; 0 if it is correctly rounded
    error: float = 0.0  # its largest error over its largest element
    operands: tuple[str, ...] = ()
    element: Mismatch | None = None
    together: tuple[Place, ...] = ()  # all the ops that have a part in it, if there are several
    call: str | None = None  # the target of a custom call that the reference does not know
    needs: str = ""  # "TF32" or "bf16", if it needs such factors and the backend declares no arithmetic
    lost_nan: Array | None = None  # the value given where a NaN was due, kept for `lost_nans.py` to judge
    own_ratio: float = 0.0  # its error over its own bound, if it passes only thanks to the ops that feed it
    number: int = 0  # the op's place in program order
    trips: tuple[int, ...] = ()  # the trip of each loop around it, from 0, the outermost first
    device: int | None = None  # in a manual region or with replicas, the first that held these values
    outputs: tuple[int, ...] = ()  # the program's outputs that depend on it
    excerpt: Testcase | None = field(default=None, repr=False)  # the op and its neighbours, with their values

    @staticmethod
    def miscompile(op: Op, evidence: str, element: Mismatch | None) -> "Finding":
        """A fault in a result that nothing rounds, so that its error counts as infinite."""
        return Finding(
            Place.of(op), Rounding.BEYOND, Cause.MISCOMPILE, evidence, np.inf, np.inf, element=element
        )

    @property
    def places(self) -> tuple[Place, ...]:
        return self.together or (self.place,)

    @property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.cause or Cause.UNKNOWN, (self.evidence,), self.rounding is Rounding.BEYOND)

    @property
    def urgency(self) -> tuple[bool, float]:
        """Sorts faults first, in program order, and then the largest errors."""
        return (False, self.number) if self.rounding is Rounding.BEYOND else (True, -self.error)

    def outranks(self, other: "Finding") -> bool:
        """Of two executions, the first that is beyond rounding counts, and else the worse."""
        if other.rounding is not self.rounding:
            return other.rounding is Rounding.WITHIN or self.rounding is Rounding.BEYOND
        is_worse = (self.cause is not None, self.ratio) > (other.cause is not None, other.ratio)
        return self.rounding is Rounding.WITHIN and is_worse


@dataclass(frozen=True)
class Nonfinite:
    """A NaN from operands that hold none, or an infinity from finite ones."""

    op: Finding
    kind: str  # "nan" or "inf"
    made_by: str  # "program", "compiler" or "unknown"
    after: Finding | None = None  # the earlier op whose error leads to it
    leak: Finding | None = None  # the op that multiplies it by zero in a failed attempt to mask it
    is_derivative: bool = False  # whether the op belongs to a gradient
    is_harmless: bool = False  # whether it reaches no output


@dataclass(frozen=True)
class Findings:
    ops: tuple[Finding, ...] = ()  # one for each op that ran, in program order
    births: tuple[Nonfinite, ...] = ()  # each op's first new NaN or infinity, in the order of the run
    same_bits: bool | None = None  # whether the exposed run gave the outputs of the plain run
    notes: tuple[str, ...] = ()
    evidence: Evidence | None = None  # what clears the plain run, if anything does
    first_nonfinite: Nonfinite | None = None  # the birth to report, as `triage.stability` finds it

    def having(self, rounding: Rounding) -> tuple[Finding, ...]:
        return tuple(each for each in self.ops if each.rounding is rounding)

    @property
    def faults(self) -> tuple[Finding, ...]:
        return self.having(Rounding.BEYOND)

    @property
    def unchecked(self) -> tuple[Finding, ...]:
        return self.having(Rounding.UNKNOWN)

    def unchecked_but(self, accepted_calls: Collection[str]) -> tuple[Finding, ...]:
        return tuple(op for op in self.unchecked if not (op.call and op.call.lower() in accepted_calls))

    @property
    def allowed(self) -> tuple[Finding, ...]:
        """The ops that are not correctly rounded, in a way that a compiler may choose."""
        return tuple(each for each in self.having(Rounding.WITHIN) if each.cause is not None)

    @property
    def rounding(self) -> Rounding:
        return Rounding.BEYOND if self.faults else Rounding.UNKNOWN if self.unchecked else Rounding.WITHIN


def preview(array: Array) -> str:
    numbers = " ".join(format_number(np.asarray(number)) for number in array.flat[:_SHOWN])
    return f"{TensorType.of(array)}={numbers}{' ...' * (array.size > _SHOWN)}"
