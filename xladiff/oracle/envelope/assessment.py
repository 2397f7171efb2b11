"""Comparing outputs with the spread of noisy runs, to find the elements that are beyond or unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import AT_THE_EDGE, LEFT_OPEN, TOO_WIDE, Array, Evidence, NamedOp, Rounding, XladiffError
from xladiff.ops import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import index_of_max
from xladiff.oracle.envelope.output_proof import OutputProof
from xladiff.oracle.envelope.spread import Spread
from xladiff.oracle.envelope.tipped_runs import TippedRuns
from xladiff.oracle.evaluation.walker import TooLong


@dataclass(frozen=True)
class Assessment:
    """Whether rounding explains the outputs of one run."""

    rounding: Rounding
    ratio: float = 0.0  # the largest error over its limit
    output: int = 0  # the output that has that error
    index: tuple[int, ...] = ()  # and its element
    sharpness: float | None = None  # the least relative error that would have shown; None with no envelope
    reason: str = ""  # why the answer is unknown
    needs: str = ""  # "TF32" or "bf16", if only products with factors in that format explain the outputs
    beyond: tuple[Array, ...] = ()  # for each output, the elements that rounding cannot explain
    unknown: tuple[Array, ...] = ()  # and the elements that cannot be judged
    rounds: tuple[bool, ...] = ()  # for each output, whether anything on the way to it is rounded
    misses_finite: bool = False  # whether a finite number is beyond, and not only a NaN or an infinity
    misses_exact: bool = False  # whether an element is beyond although no rounding affects it
    proofs: tuple[OutputProof, ...] = ()  # for each output, if they were asked for
    is_cut_short: bool = False  # whether the answer is unknown only because no more runs were made
    evidence: Evidence = Evidence.ENVELOPE
    ops: tuple[NamedOp, ...] = ()  # the ops that an audit found beyond, or could not judge
    hint: str = ""

    @staticmethod
    def of_error(error: XladiffError) -> "Assessment":
        return Assessment(Rounding.UNKNOWN, reason=error.message, is_cut_short=isinstance(error, TooLong))

    def in_doubt(self, reason: str, needs: str = "") -> "Assessment":
        """The same elements as unknown, and none as beyond."""
        return Assessment(
            Rounding.UNKNOWN,
            reason=reason,
            needs=needs,
            output=self.output,
            index=self.index,
            beyond=tuple(np.broadcast_to(False, mask.shape) for mask in self.beyond),
            unknown=tuple(map(np.logical_or, self.beyond, self.unknown)),
            rounds=self.rounds,
        )

    @property
    def is_measured(self) -> bool:
        """Whether its ratio is that of an envelope."""
        return self.sharpness is not None

    @property
    def is_sharply_within(self) -> bool:
        return self.rounding is Rounding.WITHIN and all(proof.is_sharp for proof in self.proofs)


@dataclass(frozen=True)
class JudgedOutput:
    """The judgement of one output. `Assessment` explains the fields that have the same names."""

    beyond: Array
    unknown: Array
    ratio: float = 0.0
    index: tuple[int, ...] = ()
    sharpness: float = 0.0
    exceeds: bool = False  # whether any element is past its limit, even one that is then excused
    is_far: bool = False  # whether it is so far past its limit that more runs cannot clear it
    misses_finite: bool = False
    misses_exact: bool = False
    depends_on_overflow: bool = False


def judge_output(spread: Spread, found: Array | None, tipped: TippedRuns | None = None) -> JudgedOutput:
    nowhere = np.broadcast_to(False, spread.precise.shape)
    if found is None or not found.size:
        return JudgedOutput(nowhere, nowhere)
    ratios = spread.ratios(found)
    is_past = np.asarray(ratios > 1)
    beyond, unknown, deviation = tipped.outcome() if tipped else _without_tipping(spread, found, is_past)
    ignored = spread.open | unknown | (is_past & ~beyond)
    norm_ratio = spread.norm_ratio(found, ignored, tipped.largest_jump if tipped else 0)
    ratios = np.where(beyond if beyond.any() else ~is_past, ratios, 0)
    if norm_ratio > 1 and not beyond.any():
        beyond = np.asarray(ratios > 1 / CALIBRATION.deviations)  # these elements make the norm large
    ratio, missed = max(float(ratios.max()), norm_ratio), nowhere
    if beyond.any():
        missed = beyond & np.isfinite(widen(found)) & np.isfinite(widen(spread.precise))
    return JudgedOutput(
        np.asarray(beyond) if beyond.any() else nowhere,
        np.asarray(unknown) if unknown.any() else nowhere,
        ratio,
        index_of_max(unknown if unknown.any() and not beyond.any() else ratios),
        spread.sharpness(deviation) if spread.element.is_inexact else 0.0,
        exceeds=bool(is_past.any()) or ratio > 1,
        is_far=_is_far(ratios, norm_ratio),
        misses_finite=bool(missed.any()),
        misses_exact=bool((deviation[missed] == 0).any()),
        depends_on_overflow=tipped is not None and tipped.depends_on_overflow,
    )


def _without_tipping(spread: Spread, found: Array, is_past: Array) -> tuple[Array, Array, Array]:
    """The elements that are beyond, those that are unknown, and the deviations."""
    unknown = is_past & (spread.open | spread.may_be_nonfinite)
    if (is_wide := spread.too_wide(spread.deviation)).any():
        unknown = unknown | (is_wide & ~is_past & ~spread.needs_no_envelope(found))
    return is_past & ~unknown, unknown, spread.deviation


def _is_far(ratios: Array, norm_ratio: float) -> bool:
    far = CALIBRATION.far_ratio
    enough = max(far, CALIBRATION.far_share * ratios.size)
    return bool(np.count_nonzero(ratios > far) > enough or norm_ratio > 100 * far)


def is_only_wide(judged: JudgedOutput, spread: Spread, found: Array) -> bool:
    """Whether the output is unknown for no other reason than the width of its envelope."""
    if not judged.unknown.any() or judged.ratio > 1 or judged.depends_on_overflow:
        return False
    return not (spread.open | spread.may_be_nonfinite | ~np.isfinite(widen(found)))[judged.unknown].any()


def assessment_of(judged: Sequence[JudgedOutput], spreads: Sequence[Spread]) -> Assessment:
    if not judged:
        return Assessment(Rounding.WITHIN, sharpness=0.0)
    worst = max(range(len(judged)), key=lambda at: judged[at].ratio)
    doubtful = [at for at, output in enumerate(judged) if output.unknown.any()]
    rounding, reason = Rounding.WITHIN, ""
    if judged[worst].ratio > CALIBRATION.borderline_ratio:
        rounding = Rounding.BEYOND
    elif judged[worst].ratio > 1:
        rounding, reason = Rounding.UNKNOWN, "it is just past what rounding allows, which proves nothing"
    elif doubtful:
        worst = doubtful[0]
        rounding, reason = Rounding.UNKNOWN, _why_unknown(judged[worst], spreads[worst])
    return Assessment(
        rounding,
        judged[worst].ratio,
        worst,
        judged[worst].index,
        max(output.sharpness for output in judged),
        reason,
        beyond=tuple(output.beyond for output in judged),
        unknown=tuple(output.unknown for output in judged),
        rounds=tuple(spread.rounds for spread in spreads),
        misses_finite=rounding is Rounding.BEYOND and any(output.misses_finite for output in judged),
        misses_exact=any(output.misses_exact for output in judged),
    )


def _why_unknown(judged: JudgedOutput, spread: Spread) -> str:
    if spread.open[judged.unknown].any():
        return LEFT_OPEN
    is_at_the_edge = spread.may_be_nonfinite | ~np.isfinite(spread.precise)
    return AT_THE_EDGE if judged.depends_on_overflow or is_at_the_edge[judged.unknown].any() else TOO_WIDE
