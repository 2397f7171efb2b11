"""The reasons why bits differ, and what the StableHLO spec says of each."""

from dataclasses import dataclass
from enum import StrEnum

LOOSER_IN_XLA = "the spec fixes the elements that differ, but XLA documents a looser rule for them"


class Cause(StrEnum):
    FMA = "fma"
    SUBNORMAL_FLUSH = "subnormal-flush"
    REASSOCIATION = "reassociation"
    RECIPROCAL = "reciprocal"
    ALGEBRAIC_IDENTITY = "algebraic-identity"
    REDUCED_PRECISION = "reduced-precision"
    EXCESS_PRECISION = "excess-precision"
    APPROXIMATION = "approximation"
    NAN_HANDLING = "nan-handling"
    SIGNED_ZERO = "signed-zero"
    IMPLEMENTATION_DEFINED = "implementation-defined"
    NONDETERMINISM = "nondeterminism"
    INSTABILITY = "instability"
    MISCOMPILE = "miscompile"
    CRASH = "crash"
    HANG = "hang"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Ruling:
    allowed: bool | None
    sentence: str


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    evidence: tuple[str, ...]  # the experiments, each with what it showed
    is_past_its_limit: bool = False

    @property
    def ruling(self) -> Ruling:
        if LOOSER_IN_XLA in self.evidence:
            return Ruling(None, "not by the spec, but by XLA's documentation")
        if self.is_past_its_limit and self.cause not in _RULINGS:
            return Ruling(None, "the spec guarantees no accuracy, but this is beyond what rounding explains")
        return _RULINGS.get(self.cause, _NO_ACCURACY)


_NO_ACCURACY = Ruling(True, "the spec describes IEEE 754 ops, but gives no guarantee of numerical accuracy")
_NOT_IEEE = "the spec asks for IEEE 754's result, though compilers commonly take this freedom"
_RULINGS = {
    Cause.REASSOCIATION: Ruling(True, "the spec leaves a reduction's order open, and guarantees no accuracy"),
    Cause.NAN_HANDLING: Ruling(None, f"a NaN's payload is left open; for a NaN that is lost, {_NOT_IEEE}"),
    Cause.SIGNED_ZERO: Ruling(False, _NOT_IEEE),
    Cause.IMPLEMENTATION_DEFINED: Ruling(True, "the spec leaves this result to the implementation"),
    Cause.NONDETERMINISM: Ruling(
        None, "the spec leaves the order of reductions and scatters open, and no more"
    ),
    Cause.INSTABILITY: Ruling(True, "the program itself loses these digits, however it is compiled"),
    Cause.MISCOMPILE: Ruling(False, "the spec fixes this result"),
    Cause.CRASH: Ruling(False, "the program is valid, so it has a result"),
    Cause.HANG: Ruling(None, "a program that is merely long, or never ends, looks the same"),
    Cause.UNKNOWN: Ruling(None, "nothing was proved, so the spec may allow it or not"),
}
