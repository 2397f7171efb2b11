"""Runs of a program that are known to be lawful, and the outputs of the plain run that they clear."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np

from xladiff.auditing.tracer import Tracer
from xladiff.base import (
    ANY_NAN_OR_ZERO,
    Array,
    Unsupported,
    XladiffError,
    bits_of,
    element_of,
    identical,
    mismatch_mask,
)
from xladiff.ir import Value
from xladiff.model import Testcase
from xladiff.ops import FloatModel
from xladiff.oracle import Assessment, independent_run, is_among, small_sample
from xladiff.sharding import unsharded

_NUDGED_RUNS, _INDEPENDENT_RUNS = 6, 4


class LawfulRuns:
    def __init__(self, tracer: Tracer, plain: Sequence[Array]) -> None:
        self._tracer, self._plain = tracer, plain
        self._runs: list[Sequence[Array]] = []
        self._samples: dict[int, Sequence[Array]] = {}  # of the envelope's noisy runs, by output
        self._nudged, self._independent = self._nudged_runs(), self._independent_runs()
        self.hidden: Collection[Value] = ()  # the values that the last judged run did not expose
        self.doubtful = set(range(len(plain)))  # the outputs that are not cleared yet
        self.is_proof = True  # whether each cleared output has the very values of a judged run

    def add(self, run: Sequence[Array]) -> None:
        self._runs.append(run)
        self.doubtful = {at for at in self.doubtful if not _have_the_same_values(self._plain[at], run[at])}

    def add_fused(self, hidden: Collection[Value]) -> None:
        """Adds a run that hides these values, so that their ops are fused. Its ops are judged too."""
        self.hidden = hidden
        self.add(self._traced(judging=True))

    def add_envelope(self, assessment: Assessment) -> None:
        """Clears the outputs within the envelope. Where that is too wide, its runs count as lawful ones."""
        self.is_proof &= not self.doubtful
        for at, proof in enumerate(assessment.proofs):
            if proof.ratio <= 1 and assessment.unknown[at].any():
                self._samples[at] = proof.samples
            elif proof.ratio <= 1:
                self.doubtful.discard(at)

    def clear_by_nearness(self, uses_reference: bool) -> None:
        """Clears the outputs that lie among the lawful runs, and makes more runs while any does not."""
        self.is_proof &= not self.doubtful
        more = chain(self._nudged, self._independent if uses_reference else ())
        while True:
            self.doubtful = {at for at in self.doubtful if not self._is_near(at)}
            if not self.doubtful or (run := next(more, None)) is None:
                return
            self._runs.append(run)

    def _is_near(self, at: int) -> bool:
        found, runs = self._plain[at], [run[at] for run in self._runs]
        # Samples will do where the envelope has looked at every element.
        return is_among(found, runs) or (
            at in self._samples
            and is_among(small_sample(found), [*map(small_sample, runs), *self._samples[at]])
        )

    def _traced(self, judging: bool, inputs: Sequence[Array] | None = None) -> Sequence[Array]:
        run = self._tracer.trace(self.hidden, judging, inputs)
        if run is None:
            raise XladiffError(self._tracer.why_stopped)
        return run

    def _nudged_runs(self) -> Iterator[Sequence[Array]]:
        """Runs on slightly changed inputs. They use the judged executable, as the plain one may be wrong."""
        given = self._tracer.testcase.inputs
        for seed in range(_NUDGED_RUNS):
            if not identical(inputs := _nudged(given, seed), given):
                yield self._traced(judging=False, inputs=inputs)

    def _independent_runs(self) -> Iterator[Sequence[Array]]:
        runner, testcase = self._tracer.runner, self._tracer.testcase
        with contextlib.suppress(Unsupported):
            for seed in range(_INDEPENDENT_RUNS):
                yield runner.in_worker(_independent_run, testcase, runner.model(testcase), seed)


def _have_the_same_values(one: Array, other: Array) -> bool:
    return identical([one], [other]) or not mismatch_mask(one, other, ANY_NAN_OR_ZERO).any()


def _independent_run(testcase: Testcase, model: FloatModel, seed: int) -> list[Array]:
    return independent_run(unsharded(testcase.graph), testcase.inputs, model, seed)


def _nudged(inputs: Sequence[Array], seed: int) -> list[Array]:
    """Flips the last bit of a quarter of the floats. Whole numbers stay, since they may be counts."""
    rng, nudged = np.random.default_rng(seed), []
    for array in inputs:
        if (element := element_of(array.dtype)).kind == "float" and element.bits >= 16:
            is_chosen = rng.integers(0, 4 if array.size > 16 else 2, array.shape, np.uint8) == 0
            is_chosen &= np.isfinite(array) & (array != np.floor(array))
            array = np.asarray(bits_of(array) ^ is_chosen).view(array.dtype)
        nudged.append(array)
    return nudged
