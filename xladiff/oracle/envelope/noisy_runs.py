"""The runs of one program under one float model. More are made only as an output needs them."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.graph import Graph
from xladiff.ops.float_model import FloatModel
from xladiff.ops.registry import definition
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.envelope.assessment import JudgedOutput, judge_output
from xladiff.oracle.envelope.choices import ForcedChoices
from xladiff.oracle.envelope.ensemble import Ensemble, EnsembleState, EnsembleValue
from xladiff.oracle.envelope.noise import FLUSHING, STRICT, NoiseSettings
from xladiff.oracle.envelope.spread import Spread
from xladiff.oracle.envelope.tipped_runs import Alternatives
from xladiff.oracle.evaluation.walker import Budget

_LEAST_BYTES_FOR_RUNS = 384 << 20


class NoisyRuns:
    def __init__(
        self,
        graph: Graph,
        inputs: Sequence[Array],
        model: FloatModel,
        max_steps: int | None,
        forced: ForcedChoices | None = None,
    ) -> None:
        self._graph, self._inputs, self._model = graph, inputs, model
        self._state, self._steps = EnsembleState(forced=forced), max_steps
        self._count = CALIBRATION.first_runs if forced is None else CALIBRATION.runs_with_forced_choices
        self._labels_forced = 0 if forced is None else forced.labels[-1] + 1
        self.spreads: list[Spread] = []
        self._add([STRICT, *(NoiseSettings(seed=seed) for seed in range(self._count))], forced is not None)

    @functools.cached_property
    def may_jump(self) -> bool:
        """Whether another choice or an overflow can move an output past its limit."""
        if self._state.overflows or not self._state.has_choices:
            return self._state.overflows
        leaders = [STRICT, *_leaders([max(CALIBRATION.tipping_gains)] * CALIBRATION.tipping_seeds)]
        return any(
            cells is None
            or any(
                (spread.ratios(cell.precise) > 1).any()
                for spread, cell in zip(self.spreads, cells, strict=True)
            )
            for cells in map(self._led_by, leaders)
        )

    def extend(self) -> None:
        if self._count < CALIBRATION.most_runs:
            self._add(
                [FLUSHING] * self._model.flushes
                + [NoiseSettings(seed=seed) for seed in range(self._count, CALIBRATION.most_runs)]
            )
            self._count = CALIBRATION.most_runs

    def _add(self, runs: list[NoiseSettings], at_once: bool = False) -> None:
        size = len(runs) if at_once else self._runs_at_a_time()
        for start in range(0, len(runs), size):
            group, budget = runs[start : start + size], Budget(self._steps)
            cells = Ensemble(self._graph, self._model, group, self._state, budget).outputs(self._inputs)
            self._state = replace(self._state, forced=None)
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
            v.type.size
            for op in self._graph.walk()
            if not (definition(op).only_copies or definition(op).is_control)
            for v in op.results
        ]
        each = 8 * (max(computed, default=0) + sum(value.type.size for value in self._graph.main.returns))
        return max(2, max(_LEAST_BYTES_FOR_RUNS, sum(x.nbytes for x in self._inputs)) // max(each, 1))

    def forced_choices(self, outputs: Sequence[Array | None]) -> ForcedChoices | None:
        """The indices in these outputs that come straight from a choice, if following them is worth a try."""
        labels, indices, is_new = [], [], False
        for spread, found in zip(self.spreads, outputs, strict=True):
            if spread.labels is not None and found is not None and found.dtype.kind in "iu":
                known = (spread.labels >= 0) & (found >= 0)
                labels.append(spread.labels[known])
                indices.append(found[known].astype(np.int64))
                differing = spread.labels[known & (found != spread.precise)]
                is_new |= bool(differing.size and differing.max() >= self._labels_forced)
        if not is_new:
            return None
        unique, first = np.unique(np.concatenate(labels), return_index=True)
        return ForcedChoices(unique, np.concatenate(indices)[first])

    def judged(self, outputs: Sequence[Array | None]) -> list[JudgedOutput]:
        return list(map(judge_output, self.spreads, outputs))

    def with_alternatives(
        self, outputs: Sequence[Array | None], judged: list[JudgedOutput]
    ) -> list[JudgedOutput]:
        failing = {
            at: (
                found,
                Alternatives(self.spreads[at], found, (self.spreads[at].ratios(found) > 1) | each.unknown),
            )
            for at, (found, each) in enumerate(zip(outputs, judged, strict=True))
            if found is not None and each.exceeds
        }
        noisy, unbounded = _leaders(CALIBRATION.tipping_gains), [None] * self._state.overflows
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
            each = judge_output(self.spreads[at], found, alternatives)
            judged[at] = replace(each, hangs_on_overflow=alternatives.hangs_on_overflow)
        return judged

    def _led_by(self, leader: NoiseSettings | None) -> list[EnsembleValue] | None:
        """With no leader, nothing overflows. None if noise keeps a loop from converging."""
        state = EnsembleState(leader is not None, leader is not None, positions=self._state.settled)
        budget = Budget(4 * self._steps_taken + 1000)
        with contextlib.suppress(Unsupported):
            return Ensemble(self._graph, self._model, [leader or STRICT], state, budget).outputs(self._inputs)
        return None


def independent_run(graph: Graph, inputs: Sequence[Array], model: FloatModel, seed: int) -> list[Array]:
    """A noisy run that makes its own choices, and so may take another path than the precise run."""
    run = NoiseSettings(1, CALIBRATION.most_runs + seed, rounds=True)
    cells = Ensemble(graph, model, [run], EnsembleState(led=True), Budget(None)).outputs(inputs)
    return [cell.of(0) for cell in cells]


def _leaders(gains: Sequence[float]) -> list[NoiseSettings]:
    return [
        NoiseSettings(sign * gain, CALIBRATION.most_runs + seed, rounds=True)
        for seed, gain in enumerate(gains)
        for sign in (1, -1)
    ]
