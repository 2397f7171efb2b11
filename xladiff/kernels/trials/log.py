"""The outcomes of the trials so far, so that none is run twice."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from xladiff.kernels.trials.trial import TrialOutcome


class TrialLog:
    """Outcomes by key. The child process of `verify` also sends them to its parent, in case it crashes."""

    survives_faults = False  # whether a new process takes over after a device fault

    def __init__(self, outcomes: Mapping[str, TrialOutcome] | None = None) -> None:
        self.outcomes = dict(outcomes or {})

    def calling(self, key: str) -> AbstractContextManager[None]:
        """The context of each call of the kernel. A crash in it becomes the outcome of this key."""
        return nullcontext()

    def record(self, key: str, outcome: TrialOutcome) -> None:
        self.outcomes[key] = outcome
