"""Whether rounding explains how two programs differ. It runs in a worker.

Each output must lie near to the precise value of its own program, and the precise value of one program must
lie as near to that of the other as its rounding allows. Otherwise a missing sum would pass.
Where one program rounds far more coarsely (bf16 against f32), its outputs must fit the finer envelope too.
"""

import operator
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from xladiff.base import Array, Rounding, element_of
from xladiff.checking.rounding.by_envelope import graph_of
from xladiff.model import Program
from xladiff.ops import FloatModel
from xladiff.oracle import Assessment, Envelope

# How many times wider the envelope of one program may be than that of the other. f16 to bf16 is 8.
_MOST_WIDENING = 4
_SEVERITY = {Rounding.WITHIN: 0, Rounding.UNKNOWN: 1, Rounding.BEYOND: 2}


@dataclass(frozen=True)
class ProgramRun:
    program: Program
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    model: FloatModel


@dataclass(frozen=True)
class PairAssessment:
    first: Assessment
    second: Assessment
    gap: Assessment  # between the two precise values
    is_less_precise: bool = False  # whether the coarser program fails the envelope of the other

    @staticmethod
    def unknown(reason: str) -> "PairAssessment":
        unknown = Assessment(Rounding.UNKNOWN, reason=reason)
        return PairAssessment(unknown, unknown, unknown)

    @property
    def with_gap(self) -> Assessment:
        """The assessment of the first program's outputs as an answer to the second program."""
        return replace(_worse_of(self.first, self.gap), proofs=self.first.proofs)


def assess_pair(runs: Sequence[ProgramRun], asked: Sequence[bool], max_steps: int | None) -> PairAssessment:
    envelopes = [Envelope(graph_of(run.program), run.inputs, max_steps) for run in runs]
    unequal = {index for index, is_asked in enumerate(asked) if is_asked}

    def judged(side: int, outputs: Sequence[Array], indices: Container[int] = unequal) -> Assessment:
        chosen = [array if index in indices else None for index, array in enumerate(outputs)]
        return envelopes[side].judge(chosen, runs[side].model, with_proofs=True)

    def gap_for(side: int) -> Assessment:
        return judged(side, envelopes[1 - side].precise(runs[1 - side].model))

    def width(side: int, index: int) -> float:
        """The relative width of an output's envelope, and at least one ULP."""
        element = element_of(runs[side].outputs[index].dtype)
        if not element.is_inexact:
            return 0
        return max(judged(side, runs[side].outputs, [index]).sharpness or 0, float(element.finfo.eps))

    first, second, gap = judged(0, runs[0].outputs), judged(1, runs[1].outputs), gap_for(0)
    first, second = (_proved_by_gap(each, gap) for each in (first, second))
    if gap.rounding is not Rounding.WITHIN:
        gap = _better_of(gap, gap_for(1))
    widths = {index: (width(0, index), width(1, index)) for index in unequal}
    is_less_precise = False
    for side in (0, 1):
        if sharper := [at for at, pair in widths.items() if pair[1 - side] > _MOST_WIDENING * pair[side]]:
            crossed = judged(side, runs[1 - side].outputs, sharper)
            is_less_precise |= crossed.rounding is Rounding.BEYOND
            gap = _worse_of(gap, crossed)
    return PairAssessment(first, second, gap, is_less_precise)


def _proved_by_gap(own: Assessment, gap: Assessment) -> Assessment:
    """A wide envelope proves nothing about two programs, unless their precise values are the same."""
    proofs = zip(own.proofs, gap.proofs, strict=False)
    alike = (replace(mine, is_reproduced=both.is_precise, is_close=False) for mine, both in proofs)
    return replace(own, proofs=tuple(alike))


def _severity(assessment: Assessment) -> tuple[int, float]:
    return _SEVERITY[assessment.rounding], assessment.ratio


def _worse_of(one: Assessment, other: Assessment) -> Assessment:
    """An element fails if it fails in one of the two."""
    worst = max(one, other, key=_severity)
    if not (one.beyond and other.beyond):
        return replace(worst, beyond=(), unknown=())
    beyond = tuple(map(operator.or_, one.beyond, other.beyond))
    return replace(worst, beyond=beyond, unknown=tuple(map(operator.or_, one.unknown, other.unknown)))


def _better_of(one: Assessment, other: Assessment) -> Assessment:
    """For each output, the answer with fewer failing elements, which is that of the coarser program."""
    best = min(one, other, key=_severity)
    if not (one.beyond and other.beyond):
        return best
    chosen = [
        min(one, other, key=lambda side: (int(side.beyond[at].sum()), int(side.unknown[at].sum())))
        for at in range(len(one.beyond))
    ]
    beyond = tuple(side.beyond[at] for at, side in enumerate(chosen))
    unknown = tuple(side.unknown[at] for at, side in enumerate(chosen))
    if any(mask.any() for mask in beyond):
        return replace(best, beyond=beyond, unknown=unknown)
    rounding = Rounding.UNKNOWN if any(mask.any() for mask in unknown) else Rounding.WITHIN
    return replace(best, rounding=rounding, ratio=min(best.ratio, 1), beyond=beyond, unknown=unknown)
