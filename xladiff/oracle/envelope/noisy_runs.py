"""The runs of one program under one float model. More are made only as an output needs them."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array, Unsupported
from xladiff.ir import Graph
from xladiff.ops import FloatModel, definition
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.envelope.assessment import JudgedOutput, judge_output
from xladiff.oracle.envelope.choices import ForcedChoices
from xladiff.oracle.envelope.ensemble import Ensemble, EnsembleState, EnsembleValue
from xladiff.oracle.envelope.noise import FLUSHING, PARTLY_ROUNDING, STRICT, NoiseSettings
from xladiff.oracle.envelope.spread import Spread
from xladiff.oracle.envelope.tipped_runs import TippedRuns
from xladiff.oracle.evaluation.walker import Budget
from xladiff.oracle.single_op.context import is_narrow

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
        self._flushing = [FLUSHING] if model.flushes else []
        self.spreads: list[Spread] = []
        self._add([STRICT, *(NoiseSettings(seed=seed) for seed in range(self._count))], forced is not None)

    @functools.cached_property
    def may_jump(self) -> bool:
        """Whether a tipped choice or an overflow can move an output past its limit."""
        if self._state.overflows or not self._state.has_choices:
            return self._state.overflows
        for noise in (STRICT, *_opposite_pairs([max(CALIBRATION.tipping_gains)] * CALIBRATION.tipping_seeds)):
            if (outputs := self._tipped_by(noise)) is None:
                return True
            for spread, output in zip(self.spreads, outputs, strict=True):
                if (spread.ratios(output.precise) > 1).any():
                    return True
        return False

    def extend(self) -> None:
        if seeds := range(self._count, CALIBRATION.most_runs):
            partial = PARTLY_ROUNDING if any(map(is_narrow, self._graph.walk())) else ()
            self._add([*self._flushing, *partial, *(NoiseSettings(seed=seed) for seed in seeds)])
            self._count = CALIBRATION.most_runs

    def _add(self, runs: list[NoiseSettings], at_once: bool = False) -> None:
        size = len(runs) if at_once else self._runs_at_a_time()
        for start in range(0, len(runs), size):
            group, budget = runs[start : start + size], Budget(self._steps)
            values = Ensemble(self._graph, self._model, group, self._state, budget).outputs(self._inputs)
            self._state = replace(self._state, forced=None)
            self._steps_taken = budget.taken
            if not self.spreads:
                self.spreads = list(map(Spread, values, (v.type.element for v in self._graph.main.returns)))
            for spread in reversed(self.spreads):
                spread.add(values.pop(), group)  # frees each output as soon as it is counted

    def _runs_at_a_time(self) -> int:
        computed = [
            v.type.size
            for op in self._graph.walk()
            if not (definition(op).only_copies or definition(op).is_control)
            for v in op.results
        ]
        run_bytes = 8 * (
            max(computed, default=0) + sum(value.type.size for value in self._graph.main.returns)
        )
        budget = max(_LEAST_BYTES_FOR_RUNS, sum(array.nbytes for array in self._inputs))
        return max(2, budget // max(run_bytes, 1))

    def forced_choices(self, outputs: Sequence[Array | None]) -> ForcedChoices | None:
        """The argmax and sort indices in the outputs. None unless an unforced one differs from the oracle."""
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

    def judge(self, outputs: Sequence[Array | None]) -> list[JudgedOutput]:
        return list(map(judge_output, self.spreads, outputs))

    def judge_with_tipping(
        self, outputs: Sequence[Array | None], judged: Sequence[JudgedOutput]
    ) -> list[JudgedOutput]:
        """Judges again each output that exceeds its limit, now with runs that make their own choices."""
        tipped: dict[int, TippedRuns] = {}
        for at, (spread, found) in enumerate(zip(self.spreads, outputs, strict=True)):
            if found is not None and judged[at].exceeds:
                tipped[at] = TippedRuns(spread, found, (spread.ratios(found) > 1) | judged[at].unknown)
        for noise in (STRICT, *self._flushing, *_opposite_pairs(CALIBRATION.tipping_gains)):
            if values := self._tipped_by(noise):
                for at, runs in tipped.items():
                    runs.add(values[at], noise)
        if self._state.overflows and (values := self._run(STRICT, EnsembleState(overflows_types=False))):
            for at, runs in tipped.items():
                runs.add_without_overflow(values[at])
        return [
            judge_output(self.spreads[at], outputs[at], tipped[at]) if at in tipped else output
            for at, output in enumerate(judged)
        ]

    def _tipped_by(self, noise: NoiseSettings) -> list[EnsembleValue] | None:
        return self._run(noise, EnsembleState(noisy_run_chooses=True))

    def _run(self, noise: NoiseSettings, state: EnsembleState) -> list[EnsembleValue] | None:
        """One more run. Returns None if the noise keeps a loop from converging."""
        state.positions, budget = self._state.granted, Budget(4 * self._steps_taken + 1000)
        with contextlib.suppress(Unsupported):
            return Ensemble(self._graph, self._model, [noise], state, budget).outputs(self._inputs)
        return None


def independent_run(graph: Graph, inputs: Sequence[Array], model: FloatModel, seed: int) -> list[Array]:
    """A noisy run that makes its own choices, and so may take another path than the precise run."""
    run = NoiseSettings(1, CALIBRATION.most_runs + seed, rounds=True)
    values = Ensemble(graph, model, [run], EnsembleState(noisy_run_chooses=True), Budget(None)).outputs(
        inputs
    )
    return [value.of(0) for value in values]


def _opposite_pairs(gains: Sequence[float]) -> list[NoiseSettings]:
    return [
        NoiseSettings(sign * gain, CALIBRATION.most_runs + seed, rounds=True)
        for seed, gain in enumerate(gains)
        for sign in (1, -1)
    ]
