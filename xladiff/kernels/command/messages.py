"""What the command and its child process tell each other. They are pickles that xladiff made itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xladiff.kernels.command.filters import KernelFilters
from xladiff.kernels.results import KernelRun
from xladiff.kernels.trials.trial import TrialOutcome


@dataclass(frozen=True)
class VerifyRequest:
    target: str
    filters: KernelFilters
    only_list: bool = False
    folder: Path | None = None
    bench: bool = False
    # For a child that takes over after a crash: how many jobs are done, and the next one's outcomes so far.
    finished: int = 0
    known: Mapping[str, TrialOutcome] = field(default_factory=dict)


@dataclass(frozen=True)
class JobsFound:
    empty_runs: list[KernelRun]  # one for each job
    registry: list[dict[str, Any]]  # what `--list` shows


@dataclass(frozen=True)
class CallStarted:
    key: str


@dataclass(frozen=True)
class CallEnded:
    pass


@dataclass(frozen=True)
class TrialEnded:
    key: str
    outcome: TrialOutcome
