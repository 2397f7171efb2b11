"""Outputs against their spread: which elements are beyond rounding, and which cannot be judged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base.compare.evidence import AT_THE_EDGE, LEFT_OPEN, TOO_WIDE, Evidence, NamedOp
from xladiff.base.compare.tolerance import Rounding
from xladiff.base.values.types import Array
from xladiff.ops.precision import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.envelope.output_proof import Standing
from xladiff.oracle.envelope.spread import Spread
from xladiff.oracle.envelope.tipped_runs import Alternatives


@dataclass(frozen=True)
class Assessment:
    rounding: Rounding
    ratio: float = 0.0  # the largest error over its limit
    output: int = 0
    index: tuple[int, ...] = ()  # of that element
    sharpness: float | None = None  # the relative error that would have shown, in the bluntest output
    reason: str = ""  # why it is unknown
    needs: str = ""  # a format, such as TF32, without which it would not be within
    beyond: tuple[Array, ...] = ()  # for each output, the elements that rounding cannot explain
    unknown: tuple[Array, ...] = ()  # and those that cannot be judged
    rounds: tuple[bool, ...] = ()  # for each output, whether anything on the way to it is rounded
    misses_finite: bool = False  # whether a number is beyond, and not only a NaN or an infinity
    misses_exact: bool = False  # whether a number is beyond that no rounding bears on
    standings: tuple[Standing, ...] = ()  # for each output, where they were asked for
    is_cut_short: bool = False  # whether it is unknown only as no more runs were made
    evidence: Evidence = Evidence.ENVELOPE
    ops: tuple[NamedOp, ...] = ()  # that make it beyond or unknown, where ops were judged
    hint: str = ""

    @property
    def is_measured(self) -> bool:
        """Whether its ratio is that of an envelope."""
        return self.sharpness is not None

    @property
    def is_sharply_within(self) -> bool:
        return self.rounding is Rounding.WITHIN and all(each.is_sharp for each in self.standings)


@dataclass(frozen=True)
class JudgedOutput:
    beyond: Array
    unknown: Array
    ratio: float
    index: tuple[int, ...]
    sharpness: float
    exceeds: bool = False  # whether any element is past its limit, even one that is not held against it
    is_far: bool = False  # whether it is so far past its limit that more runs cannot clear it
    misses_finite: bool = False
    misses_exact: bool = False
    hangs_on_overflow: bool = False


def judge_output(
    spread: Spread, found: Array | None, alternatives: Alternatives | None = None
) -> JudgedOutput:
    nothing = np.broadcast_to(False, spread.precise.shape)
    if found is None or not found.size:
        return JudgedOutput(nothing, nothing, 0, (), 0)
    ratios = spread.ratios(found)
    exceeds = bool((ratios > 1).any())
    if alternatives is None:
        beyond, deviation, jump = np.asarray(ratios > 1), spread.deviation, 0.0
        unknown = beyond & (spread.open | spread.erratic)
        if (is_wide := spread.too_wide(deviation)).any():
            unknown = unknown | (is_wide & ~beyond & ~spread.needs_no_envelope(found))
        beyond = beyond & ~unknown
    else:
        (beyond, unknown, deviation), jump = alternatives.outcome(), alternatives.largest_jump
    together = spread.norm_ratio(found, ignored=spread.open | unknown | ((ratios > 1) & ~beyond), jumps=jump)
    ratios = np.where(beyond, ratios, 0) if beyond.any() else np.where(ratios > 1, 0, ratios)
    index = tuple(map(int, np.unravel_index(ratios.argmax(), ratios.shape)))
    if together > 1 and not beyond.any():
        beyond = np.asarray(ratios > 1 / 6)
    is_far = (
        np.count_nonzero(ratios > CALIBRATION.far_ratio)
        > max(CALIBRATION.far_ratio, CALIBRATION.far_share * ratios.size)
        or together > 100 * CALIBRATION.far_ratio
    )
    sharpness = spread.sharpness(deviation) if spread.element.is_inexact else 0.0
    finite = (
        beyond & np.isfinite(widen(found)) & np.isfinite(widen(spread.precise)) if beyond.any() else nothing
    )
    misses = bool(finite.any()), bool(finite.any() and (deviation[finite] == 0).any())
    beyond, unknown = (np.asarray(mask) if mask.any() else nothing for mask in (beyond, unknown))
    if unknown.any() and not beyond.any():
        index = tuple(map(int, np.unravel_index(unknown.argmax(), unknown.shape)))
    ratio = max(float(ratios.max()), together)
    return JudgedOutput(beyond, unknown, ratio, index, sharpness, exceeds or ratio > 1, bool(is_far), *misses)


def is_only_wide(judged: JudgedOutput, spread: Spread, found: Array) -> bool:
    """Nothing is beyond, and the doubt comes from no overflow and from nothing that is left open."""
    unknown = judged.unknown
    return bool(
        unknown.any()
        and judged.ratio <= 1
        and not judged.hangs_on_overflow
        and not (unknown & (spread.open | spread.erratic | ~np.isfinite(widen(found)))).any()
    )


def assessment_of(judged: Sequence[JudgedOutput], spreads: Sequence[Spread]) -> Assessment:
    worst = max(range(len(judged)), key=lambda at: judged[at].ratio, default=0)
    doubtful = next((at for at, each in enumerate(judged) if each.unknown.any()), None)
    rounding, reason = Rounding.WITHIN, ""
    if judged and judged[worst].ratio > CALIBRATION.borderline_ratio:
        rounding = Rounding.BEYOND
    elif judged and judged[worst].ratio > 1:
        rounding, reason = Rounding.UNKNOWN, "it is just past what rounding allows, which proves nothing"
    elif doubtful is not None:
        rounding, worst, unknown = Rounding.UNKNOWN, doubtful, judged[doubtful].unknown
        if spreads[worst].open[unknown].any():
            reason = LEFT_OPEN
        elif (
            judged[worst].hangs_on_overflow
            or np.broadcast_to(spreads[worst].erratic, unknown.shape)[unknown].any()
            or not np.isfinite(spreads[worst].precise[unknown]).all()
        ):
            reason = AT_THE_EDGE
        else:
            reason = TOO_WIDE
    return Assessment(
        rounding,
        judged[worst].ratio if judged else 0.0,
        worst,
        judged[worst].index if judged else (),
        max((each.sharpness for each in judged), default=0.0),
        reason,
        beyond=tuple(each.beyond for each in judged),
        unknown=tuple(each.unknown for each in judged),
        rounds=tuple(spread.rounds for spread in spreads),
        misses_finite=rounding is Rounding.BEYOND and any(each.misses_finite for each in judged),
        misses_exact=any(each.misses_exact for each in judged),
    )
