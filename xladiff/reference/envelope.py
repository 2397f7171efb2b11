"""Does rounding explain these outputs? A precise run, and a few with noise of each op's rounding size.

The first runs settle most outputs. Only what fails them is given more runs, and then runs that tip close
choices the other way.
"""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.compare.tolerance import Rounding
from xladiff.errors import Unsupported
from xladiff.graph.editing import pruned
from xladiff.graph.ir import Graph
from xladiff.graph.ops import CONTRACTIONS, CONTROL, COPYING
from xladiff.graph.work import estimate_work
from xladiff.reference.alternatives import Alternatives
from xladiff.reference.choices import Wishes
from xladiff.reference.emulations import emulations_for
from xladiff.reference.ensemble import Cell, Course, Ensemble
from xladiff.reference.float_model import FloatModel
from xladiff.reference.noise import FLUSHING, STRICT, Run
from xladiff.reference.precision import widen
from xladiff.reference.products import factor_digits
from xladiff.reference.spread import Spread, distance
from xladiff.reference.walker import Budget, check_inputs
from xladiff.values.types import Array

_FIRST_RUNS, _RUNS_FOR_WISHES, _ALL_RUNS = 6, 14, 32
_LEADING_GAINS = (2.5, 2.5, 3, 3, 4, 4, 5, 6)
_LOUD_SEEDS = 4  # for a first look at whether choices matter
_ROUNDS_OF_WISHES = 3
# XLA adds narrow floats as a tree. A compiler need not, but is first held to that.
_SHORT_CHAIN = 64
# So far beyond, in so many elements, that more runs could not change the answer.
_FAR, _MANY = 10, 0.2
# The limit is measured, so a few elements just past it prove nothing.
_BORDERLINE = 1.25
_LEAST_BYTES_FOR_RUNS = 384 << 20
_MOST_WORK_TO_EMULATE = 2e6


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


@dataclass(frozen=True)
class _Judged:
    """One output."""

    beyond: Array
    unknown: Array
    ratio: float
    index: tuple[int, ...]
    sharpness: float
    is_far: bool = False
    misses_finite: bool = False
    misses_exact: bool = False
    hangs_on_overflow: bool = False


class Envelope:
    """For a graph on one device. It keeps its runs, so that further outputs are judged at little cost."""

    def __init__(self, graph: Graph, inputs: Sequence[Array], max_steps: int | None = None) -> None:
        check_inputs(graph.main, inputs)
        self.graph, self.inputs, self.max_steps = pruned(graph), inputs, max_steps
        self._kept: dict[FloatModel, _Runs] = {}

    def precise(self, model: FloatModel | None = None) -> list[Array]:
        """The outputs in high precision. Raises `Unsupported` for an op that the reference lacks."""
        return [spread.precise for spread in self._runs(self._models(model or FloatModel())[0]).spreads]

    def judge(self, outputs: Sequence[Array | None], model: FloatModel) -> Assessment:
        """An output that is None is not judged. The others may be of another element type."""
        types = [value.type for value in self.graph.main.returns]
        if len(outputs) != len(types) or any(
            x is not None and x.shape != t.shape for x, t in zip(outputs, types, strict=True)
        ):
            return Assessment(Rounding.BEYOND, np.inf, reason="the count or the shapes of the outputs differ")
        sharp, *loose = self._models(model)
        try:
            with np.errstate(all="ignore"):
                found = self._judge(outputs, sharp, is_last=not loose)
                if found.rounding is Rounding.WITHIN or not loose:
                    return found
                found = self._judge(outputs, loose[0], is_last=True)
        except Unsupported as error:
            return Assessment(Rounding.UNKNOWN, reason=error.message)
        needs = found.rounding is Rounding.WITHIN and loose[0].factor_digits is not None
        return replace(found, needs=model.factor_format if needs else "")

    def _models(self, model: FloatModel) -> list[FloatModel]:
        """The strictest reading of the model, and then the model itself if that allows this program more."""
        ops = list(self.graph.walk())
        sharp = replace(model, factor_digits=None, longest_narrow_chain=_SHORT_CHAIN)
        coarse = any(
            op.kind in CONTRACTIONS and factor_digits(op, model) != factor_digits(op, sharp) for op in ops
        )
        chains = any(
            op.kind in ("reduce", "reduce_window", "scatter")
            and op.results[0].type.element.is_inexact
            and op.results[0].type.element.bits < 32
            and any(inner.kind == "add" for inner in op.regions[0].ops)
            for op in ops
        )
        return (
            [sharp, model if coarse else replace(model, factor_digits=None)] if coarse or chains else [sharp]
        )

    def _runs(self, model: FloatModel) -> "_Runs":
        if model not in self._kept:
            self._kept[model] = _Runs(self, model, Course(), _FIRST_RUNS)
        return self._kept[model]

    def _judge(self, outputs: Sequence[Array | None], model: FloatModel, is_last: bool) -> Assessment:
        runs = self._runs(model)
        for _ in range(_ROUNDS_OF_WISHES):
            wishes = runs.wishes(outputs)
            if wishes is None:
                break
            runs = _Runs(self, model, Course(wishes=wishes), _RUNS_FOR_WISHES)
        judged = runs.judged(outputs)
        is_hopeless = any(each.is_far for each in judged) and not (is_last and runs.may_jump)
        if any(each.ratio > 1 for each in judged) and not is_hopeless:
            runs.extend()
            judged = runs.judged(outputs)
        if any(each.ratio > 1 or each.unknown.any() for each in judged) and not is_hopeless:
            judged = runs.with_alternatives(outputs, judged)
        if any(each.unknown.any() for each in judged) and estimate_work(self.graph) <= _MOST_WORK_TO_EMULATE:
            judged = self._with_emulations(outputs, judged, runs.spreads, model)
        return _assessment(judged, runs.spreads)

    def _with_emulations(
        self, outputs: Sequence[Array | None], judged: list[_Judged], spreads: list[Spread], model: FloatModel
    ) -> list[_Judged]:
        """However wide the envelope is, an output is explained if a lawful evaluation gives all of it."""
        for emulation in emulations_for(self.graph, model.partial_sums):
            doubtful = {
                at: found
                for at, (found, each) in enumerate(zip(outputs, judged, strict=True))
                if found is not None and _is_only_wide(each, spreads[at], found)
            }
            if doubtful and emulation.is_rounding and (given := emulation.outputs(self.graph, self.inputs)):
                for at in (at for at, found in doubtful.items() if not distance(found, given[at]).any()):
                    judged[at] = replace(judged[at], unknown=np.broadcast_to(False, given[at].shape))
        return judged


class _Runs:
    def __init__(self, envelope: Envelope, model: FloatModel, course: Course, count: int) -> None:
        self._graph, self._inputs, self._model = envelope.graph, envelope.inputs, model
        self._course, self._count, self._steps = course, count, envelope.max_steps
        self._labels_wished = 0 if course.wishes is None else course.wishes.labels[-1] + 1
        self.spreads: list[Spread] = []
        self._add([STRICT, *(Run(seed=seed) for seed in range(count))], course.wishes is not None)

    @functools.cached_property
    def may_jump(self) -> bool:
        """Whether another choice or an overflow can move an output past its limit."""
        if self._course.overflows or not self._course.has_choices:
            return self._course.overflows
        leaders = [STRICT, *_leaders([max(_LEADING_GAINS)] * _LOUD_SEEDS)]
        return any(
            cells is None
            or any(
                (spread.ratios(cell.precise) > 1).any()
                for spread, cell in zip(self.spreads, cells, strict=True)
            )
            for cells in map(self._led_by, leaders)
        )

    def extend(self) -> None:
        if self._count < _ALL_RUNS:
            self._add(
                [FLUSHING] * self._model.flushes + [Run(seed=seed) for seed in range(self._count, _ALL_RUNS)]
            )
            self._count = _ALL_RUNS

    def _add(self, runs: list[Run], at_once: bool = False) -> None:
        size = len(runs) if at_once else self._runs_at_a_time()
        for start in range(0, len(runs), size):
            group, budget = runs[start : start + size], Budget(self._steps)
            cells = Ensemble(self._graph, self._model, group, self._course, budget).outputs(self._inputs)
            self._course = replace(self._course, wishes=None)
            self._steps_taken = budget.taken
            if not self.spreads:
                self.spreads = [
                    Spread(cell, v.type.element)
                    for cell, v in zip(cells, self._graph.main.returns, strict=True)
                ]
            for spread in reversed(self.spreads):
                spread.add(cells.pop(), group)

    def _runs_at_a_time(self) -> int:
        computed = [
            v.type.size for op in self._graph.walk() if op.kind not in COPYING | CONTROL for v in op.results
        ]
        each = 8 * (max(computed, default=0) + sum(value.type.size for value in self._graph.main.returns))
        return max(2, max(_LEAST_BYTES_FOR_RUNS, sum(x.nbytes for x in self._inputs)) // max(each, 1))

    def wishes(self, outputs: Sequence[Array | None]) -> Wishes | None:
        """The indices in these outputs that come straight from a choice, if following them is worth a try."""
        labels, indices, is_new = [], [], False
        for spread, found in zip(self.spreads, outputs, strict=True):
            if spread.labels is not None and found is not None and found.dtype.kind in "iu":
                known = (spread.labels >= 0) & (found >= 0)
                labels.append(spread.labels[known])
                indices.append(found[known].astype(np.int64))
                differing = spread.labels[known & (found != spread.precise)]
                is_new |= bool(differing.size and differing.max() >= self._labels_wished)
        if not is_new:
            return None
        unique, first = np.unique(np.concatenate(labels), return_index=True)
        return Wishes(unique, np.concatenate(indices)[first])

    def judged(self, outputs: Sequence[Array | None]) -> list[_Judged]:
        return list(map(_judged, self.spreads, outputs))

    def with_alternatives(self, outputs: Sequence[Array | None], judged: list[_Judged]) -> list[_Judged]:
        failing = {
            at: (
                found,
                Alternatives(self.spreads[at], found, (self.spreads[at].ratios(found) > 1) | each.unknown),
            )
            for at, (found, each) in enumerate(zip(outputs, judged, strict=True))
            if found is not None and (each.ratio > 1 or each.unknown.any())
        }
        noisy, unbounded = _leaders(_LEADING_GAINS), [None] * self._course.overflows
        for leader in (STRICT, *[FLUSHING] * self._model.flushes, *noisy, *unbounded):
            if (cells := self._led_by(leader)) is None:
                continue
            for at, (_, alternatives) in failing.items():
                if leader is None:
                    alternatives.add_unbounded(cells[at])
                else:
                    alternatives.add(cells[at], leader)
        judged = list(judged)
        for at, (found, alternatives) in failing.items():
            each = _judged(self.spreads[at], found, alternatives)
            judged[at] = replace(each, hangs_on_overflow=alternatives.hangs_on_overflow)
        return judged

    def _led_by(self, leader: Run | None) -> list[Cell] | None:
        """With no leader, nothing overflows. None if noise keeps a loop from converging."""
        course = Course(leader is not None, leader is not None, positions=self._course.settled)
        budget = Budget(4 * self._steps_taken + 1000)
        with contextlib.suppress(Unsupported):
            return Ensemble(self._graph, self._model, [leader or STRICT], course, budget).outputs(
                self._inputs
            )
        return None


def _leaders(gains: Sequence[float]) -> list[Run]:
    return [
        Run(sign * gain, _ALL_RUNS + seed, rounds=True) for seed, gain in enumerate(gains) for sign in (1, -1)
    ]


def _judged(spread: Spread, found: Array | None, alternatives: Alternatives | None = None) -> _Judged:
    nothing = np.broadcast_to(False, spread.precise.shape)
    if found is None or not found.size:
        return _Judged(nothing, nothing, 0, (), 0)
    ratios = spread.ratios(found)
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
    is_far = np.count_nonzero(ratios > _FAR) > max(_FAR, _MANY * ratios.size) or together > 100 * _FAR
    sharpness = spread.sharpness(deviation) if spread.element.is_inexact else 0.0
    finite = (
        beyond & np.isfinite(widen(found)) & np.isfinite(widen(spread.precise)) if beyond.any() else nothing
    )
    misses = bool(finite.any()), bool(finite.any() and (deviation[finite] == 0).any())
    beyond, unknown = (np.asarray(mask) if mask.any() else nothing for mask in (beyond, unknown))
    if unknown.any() and not beyond.any():
        index = tuple(map(int, np.unravel_index(unknown.argmax(), unknown.shape)))
    return _Judged(
        beyond, unknown, max(float(ratios.max()), together), index, sharpness, bool(is_far), *misses
    )


def _is_only_wide(judged: _Judged, spread: Spread, found: Array) -> bool:
    """Nothing is beyond, and the doubt comes from no overflow and from nothing that is left open."""
    unknown = judged.unknown
    return bool(
        unknown.any()
        and judged.ratio <= 1
        and not judged.hangs_on_overflow
        and not (unknown & (spread.open | spread.erratic | ~np.isfinite(widen(found)))).any()
    )


def _assessment(judged: Sequence[_Judged], spreads: Sequence[Spread]) -> Assessment:
    worst = max(range(len(judged)), key=lambda at: judged[at].ratio, default=0)
    doubtful = next((at for at, each in enumerate(judged) if each.unknown.any()), None)
    rounding, reason = Rounding.WITHIN, ""
    if judged and judged[worst].ratio > _BORDERLINE:
        rounding = Rounding.BEYOND
    elif judged and judged[worst].ratio > 1:
        rounding, reason = Rounding.UNKNOWN, "it is just past what rounding allows, which proves nothing"
    elif doubtful is not None:
        rounding, worst, unknown = Rounding.UNKNOWN, doubtful, judged[doubtful].unknown
        if spreads[worst].open[unknown].any():
            reason = "it hangs on a result that the spec, or XLA's documentation, leaves open"
        elif (
            judged[worst].hangs_on_overflow
            or np.broadcast_to(spreads[worst].erratic, unknown.shape)[unknown].any()
            or not np.isfinite(spreads[worst].precise[unknown]).all()
        ):
            reason = "it hangs on a value at the edge of its type's range"
        else:
            reason = "rounding alone moves it so far that a bug could hide there"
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
