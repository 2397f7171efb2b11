"""Further trials around a failure, which ask only whether the kernel still fails in that way."""

import time

from xladiff.base import BadInput
from xladiff.kernels.trials.runner import TrialRunner
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome

# How often probing may repeat a crash or a hang. A crash costs a process, and a hang the whole timeout.
_MOST_FATAL = {OutcomeKind.CRASH: 2, OutcomeKind.HANG: 0}
# Counting the kernel's compiles, the probes may take this many times their budget.
_WITH_COMPILES = 4


class FailureProbe:
    """Runs variants of one failing trial, for as long as its budget of seconds lasts."""

    def __init__(self, runner: TrialRunner, outcome: TrialOutcome, seconds: float) -> None:
        self.runner, self.kind = runner, outcome.kind
        self.explained_by = outcome.explained_by  # the freedoms that would explain every failure so far
        self.last = outcome  # of the latest trial
        self._budget_end = runner.seconds + seconds
        self._deadline = time.monotonic() + _WITH_COMPILES * seconds
        self._fatal_left = _MOST_FATAL.get(outcome.kind, 1)

    def fails(self, trial: KernelTrial) -> bool | None:
        """True if the trial fails in the same way, False if it passes, and None otherwise."""
        seconds = self._budget_end - self.runner.seconds
        is_over = seconds < 0 or time.monotonic() > self._deadline or self.runner.is_device_lost
        if is_over or self._fatal_left <= 0 or not self.runner.spec.admits(trial.sizes):
            return None
        try:
            self.last = self.runner.attempt(trial, seconds=seconds, is_hasty=not self.explained_by)
        except BadInput:
            return None
        self._fatal_left -= self.last.kind in _MOST_FATAL
        if self.last.kind is not self.kind:
            return False if self.last.kind is OutcomeKind.PASSED else None
        self.explained_by = tuple(each for each in self.explained_by if each in self.last.explained_by)
        return True
