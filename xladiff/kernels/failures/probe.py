"""Further trials around a failure, which ask only whether the kernel still fails in that way."""

import time

from xladiff.base.errors import BadInput
from xladiff.kernels.trials.runner import TrialRunner
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome

# A crash costs a new process, and a hang the whole timeout.
_MOST_FATAL = {OutcomeKind.CRASH: 2, OutcomeKind.HANG: 0}
# With the kernel's compiles, the probes may take this many times their budget.
_WITH_COMPILES = 4


class FailureProbe:
    def __init__(self, runner: TrialRunner, outcome: TrialOutcome, seconds: float) -> None:
        self.runner, self.kind = runner, outcome.kind
        self.explained_by = outcome.explained_by  # the freedoms that would explain every failure so far
        self.last = outcome
        self._until = runner.seconds + seconds
        self._deadline = time.monotonic() + _WITH_COMPILES * seconds
        self._fatal_left = _MOST_FATAL.get(outcome.kind, 1)

    def fails(self, trial: KernelTrial) -> bool | None:
        """None if that is not known."""
        left = self._until - self.runner.seconds
        is_over = left < 0 or time.monotonic() > self._deadline or self.runner.is_device_lost
        if is_over or self._fatal_left <= 0 or not self.runner.spec.admits(trial.sizes):
            return None
        try:
            self.last = self.runner.attempt(trial, seconds=left, is_hasty=not self.explained_by)
        except BadInput:
            return None
        self._fatal_left -= self.last.kind in _MOST_FATAL
        if self.last.kind is not self.kind:
            return False if self.last.kind is OutcomeKind.PASSED else None
        self.explained_by = tuple(each for each in self.explained_by if each in self.last.explained_by)
        return True
