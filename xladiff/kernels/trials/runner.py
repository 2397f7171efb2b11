"""Running one trial: preparing its inputs, calling the kernel, and judging what that returns."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from xladiff.backends import parse_arithmetic
from xladiff.base import Unsupported, one_blas_thread
from xladiff.kernels.libraries.library import ArrayLibrary
from xladiff.kernels.spec.specification import KernelSpec
from xladiff.kernels.trials.call_times import CallTimes
from xladiff.kernels.trials.calls import KernelOutputs, call_kernel
from xladiff.kernels.trials.judge import TrialJudge
from xladiff.kernels.trials.log import TrialLog
from xladiff.kernels.trials.preparation import PreparedTrial, Preparer
from xladiff.kernels.trials.trial import EarlyOutcome, KernelTrial, OutcomeKind, TrialOutcome
from xladiff.oracle import ORDINARY, Freedoms, KernelFreedom

_SECONDS_PER_COST = 1e-7  # of judging
_MOST_COST_TO_VALIDATE = 3e8


class TrialRunner:
    def __init__(self, spec: KernelSpec, library: ArrayLibrary, log: TrialLog) -> None:
        self.spec, self.library, self.log = spec, library, log
        self.times = CallTimes()
        self.seconds = 0.0  # of all trials, not counting the kernel's compiles
        self.is_device_lost = False
        self._preparer = Preparer(spec, library)
        # TF32 is a freedom that a kernel must ask for, whatever the device does by default.
        self._model = replace(parse_arithmetic(library.profile.arithmetic), factor_digits=None)
        self._permitted = frozenset(each for each in KernelFreedom if each in ORDINARY or each in spec.allow)
        self._taken: dict[int, Freedoms] = defaultdict(frozenset)  # by each config, in the trials so far
        self._latest: tuple[str, TrialJudge] | None = None
        self._counted: set[str] = set()  # the keys of the outcomes that `seconds` includes
        self._is_validated = False
        self._busy_share = 1.0  # of the wall time in which this process had a processor

    def attempt(
        self,
        trial: KernelTrial,
        assumed: Freedoms = frozenset(),
        seconds: float = math.inf,
        is_hasty: bool = False,
    ) -> TrialOutcome:
        """The trial's outcome, with the freedoms `assumed` permitted too. It is not tried if over `seconds`.

        With `is_hasty`, a result that is far off counts as wrong at once, and no cause is sought.
        """
        key = f"{trial} {sorted(assumed)} {is_hasty}"
        if key not in self.log.outcomes:
            wall, cpu, compiling = time.perf_counter(), time.process_time(), self.times.total_compile_seconds
            try:
                with one_blas_thread():
                    outcome = self._run(trial, key, assumed, seconds, is_hasty)
            except EarlyOutcome as early:
                outcome = TrialOutcome(early.kind, str(early))
            except Unsupported as error:
                outcome = TrialOutcome(OutcomeKind.NOT_TRIED, error.message)
            elapsed = time.perf_counter() - wall
            # The default budget counts processor time, so that a busy machine makes the same trials.
            self._busy_share = 1 if self.spec.seconds else min((time.process_time() - cpu) / elapsed, 1)
            elapsed -= self.times.total_compile_seconds - compiling
            self.log.record(key, replace(outcome, seconds=elapsed * self._busy_share))
        outcome = self.log.outcomes[key]
        if key not in self._counted:
            self._counted.add(key)
            self.seconds += outcome.seconds
        self._taken[trial.config] |= outcome.freedoms_taken - assumed
        self.is_device_lost |= outcome.kind is OutcomeKind.CRASH and not self.log.survives_faults
        return outcome

    def judge_for(self, trial: KernelTrial) -> TrialJudge:
        """The judge of the trial, with its inputs. The latest is kept, for the other configs and layouts."""
        if self._latest is None or self._latest[0] != trial.data:
            self._latest = None  # frees its arrays before the next are made
            self._latest = trial.data, TrialJudge(trial, self._preparer.prepare(trial), self._model)
        return self._latest[1]

    def _run(
        self, trial: KernelTrial, key: str, assumed: Freedoms, seconds: float, is_hasty: bool
    ) -> TrialOutcome:
        judge, taken = self.judge_for(trial), self._taken[trial.config]
        calling = 0.0
        if not self.library.profile.is_accelerator:
            calling = self.times.expected_seconds(judge.prepared.cost) * self._busy_share
        judging = judge.cost * _SECONDS_PER_COST * (1 + len(taken) / 2)
        if calling + judging > seconds:
            raise EarlyOutcome(OutcomeKind.NOT_TRIED, "too slow for the time; give more seconds")
        if calling * trial.repeats > seconds / 10:
            trial = replace(trial, repeats=min(trial.repeats, 3))
        by_digest: dict[int, TrialOutcome] = {}
        misuse = None
        for outputs in self._calls(trial, key, judge.prepared):
            misuse = misuse or outputs.misuse
            if outputs.digest not in by_digest:
                outcome = judge.judge(outputs.arrays, taken | assumed, self._permitted | assumed, is_hasty)
                by_digest[outputs.digest] = outcome
        worst = max(by_digest.values(), key=lambda each: each.kind.severity)
        self._validate(judge.prepared, is_accusing=worst.kind.is_failure and not is_hasty)
        if misuse and (misuse.kind is OutcomeKind.OUT_OF_BOUNDS or not worst.kind.is_failure):
            raise misuse
        has_passed = any(each.kind is OutcomeKind.PASSED for each in by_digest.values())
        return replace(worst, digests=tuple(by_digest), is_intermittent=worst.kind.is_failure and has_passed)

    def _validate(self, prepared: PreparedTrial, is_accusing: bool) -> None:
        """The lowering is checked on the first trial, and on each that fails, unless that one is huge."""
        is_due = not self._is_validated or (is_accusing and prepared.cost <= _MOST_COST_TO_VALIDATE)
        if is_due and prepared.lowered.validate is not None:
            try:
                prepared.lowered.validate(prepared.reference_inputs)
            except Unsupported as error:
                raise EarlyOutcome(OutcomeKind.WRONG_LOWERING, error.message) from error
            self._is_validated = True

    def _calls(self, trial: KernelTrial, key: str, prepared: PreparedTrial) -> Iterator[KernelOutputs]:
        """Yields the outputs of each repeat, and of a second call if one is needed to time the compile."""
        seconds: list[float] = []
        while len(seconds) < trial.repeats or (
            len(seconds) == 1 and self.times.needs_second_call(trial, seconds[0])
        ):
            try:
                with self.log.calling(key):
                    outputs = call_kernel(self.spec, self.library, trial, prepared)
            except EarlyOutcome as early:
                if early.kind is OutcomeKind.RAISES:
                    error = self.spec.reference.error_on(self.spec.arguments.filled_with, prepared.inputs)
                    if error and error in str(early):
                        raise EarlyOutcome(OutcomeKind.NOT_TRIED, f"both raise {error}") from early
                raise
            seconds.append(outputs.seconds)
            yield outputs
        self.times.note(trial, prepared.cost, seconds)
