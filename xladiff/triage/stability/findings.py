"""What the analysis of a program's stability finds, as data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from xladiff.auditing import Finding, Nonfinite, Place
from xladiff.base import Array
from xladiff.oracle import CALIBRATION
from xladiff.triage.stability.runs.digits import Pair, lost_elements


class LossKind(StrEnum):
    CANCELLATION = "cancellation"
    ABSORPTION = "absorption"
    OVERFLOW = "overflow"
    UNDERFLOW = "underflow"
    CAST = "cast"
    ILL_CONDITIONED = "ill-conditioned"
    AMPLIFICATION = "amplification"


@dataclass(frozen=True)
class Remedy:
    """Ops that restore the lost digits when they, and the values between them, are in a wider type."""

    type: str | None = None  # None if no wider type helps
    ops: tuple[Place, ...] = ()
    digits: float | None = None  # the right digits that the outputs then have
    is_complete: bool = True  # False if the search could not be finished, so that a better one may exist


@dataclass(frozen=True)
class UnstableOp:
    op: Finding  # its `outputs` are those that lose digits, and its `element` is a sample
    kind: LossKind
    digits_before: float
    digits_after: float
    remedy: Remedy = Remedy()
    is_derivative: bool = False  # whether the op belongs to a gradient


@dataclass(frozen=True)
class Stability:
    unstable: tuple[UnstableOp, ...] = ()  # the worst first
    output_digits: Mapping[int, float] = field(default_factory=dict)  # of the outputs that lose digits
    op_digits: Mapping[int, float] = field(default_factory=dict)  # by number, on each op's last execution
    birth: Nonfinite | None = None  # the origin of the NaNs or infinities that the program itself outputs
    # The outputs in which a backend gave a NaN or an infinity where the reference has a number.
    unexplained: tuple[int, ...] = ()
    # The ops that give a NaN or an infinity, if that was asked, and whether each belongs to a gradient.
    nonfinite_ops: Mapping[int, bool] = field(default_factory=dict)
    unknown: str = ""  # why the program could not be analysed
    is_cut_short: bool = False  # whether the reason is time or memory, and not a gap in the reference
    outputs: tuple[Pair, ...] = field(default=(), repr=False)  # kept only for an unstable program

    def of_outputs(self, outputs: Collection[int]) -> "Stability":
        """The same, with only the ops that harm one of these outputs."""
        kept = tuple(each for each in self.unstable if any(at in outputs for at in each.op.outputs))
        return replace(self, unstable=kept, unknown="")

    def is_true_value(self, output: int, array: Array) -> bool:
        """Whether the array has the digits that a numerically stable program would have given."""
        pair = self.outputs[output]
        if array.shape != pair.precise.shape:
            return False
        with np.errstate(all="ignore"):
            goal = pair.most_error**CALIBRATION.remedy_power
            return not len(lost_elements(pair._replace(rounded=array), goal))
