"""What `verify` found out about one kernel in one choice of types."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from xladiff.base import XladiffError
from xladiff.kernels.spec.specification import Types
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome
from xladiff.model import DIFFERS, Status
from xladiff.oracle import KernelFreedom
from xladiff.timing import Figures

# If one of these explains a failure, the message names only that one, although laxer freedoms explain it too.
_SPECIFIC_CAUSES = (KernelFreedom.TRUNCATION, KernelFreedom.TF32)
_STATUS = {
    OutcomeKind.RAISES: Status.CRASH,
    OutcomeKind.CRASH: Status.CRASH,
    OutcomeKind.HANG: Status.TIMEOUT,
}


def plain_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """The config with the `repr` of each value that might not survive JSON or pickling."""
    plain = (bool, int, float, str, type(None))
    return {str(name): value if type(value) in plain else repr(value) for name, value in config.items()}


@dataclass(frozen=True)
class KernelFailure:
    """One way in which a config of the kernel fails."""

    trial: KernelTrial  # the smallest and plainest that was found
    outcome: TrialOutcome
    first_trial: KernelTrial  # before it was shrunk
    first_outcome: TrialOutcome
    config: Mapping[str, Any]
    conditions: tuple[str, ...] = ()  # as in "only when K is no multiple of 32"
    case: str = ""  # the folder that keeps it

    @property
    def status(self) -> Status:
        if self.outcome.is_intermittent:
            return Status.NONDETERMINISTIC
        return _STATUS.get(self.outcome.kind, Status.DIFFERS)

    def __repr__(self) -> str:
        return "; ".join([self.message, *self.conditions, f"trial {self.trial}"])

    @property
    def sizes(self) -> Mapping[str, int]:
        return self.trial.sizes

    @property
    def freedom(self) -> KernelFreedom | None:
        """The mildest freedom that would explain the failure, if there is one."""
        return next(iter(self.outcome.explained_by), None)

    @property
    def message(self) -> str:
        causes = self.outcome.explained_by
        if not causes:
            return self.outcome.message
        named = causes[:1] if causes[0] in _SPECIFIC_CAUSES else causes[:2]
        return f"it is less precise than the reference, as with {' or '.join(x.meaning for x in named)}"


@dataclass(frozen=True)
class KernelTiming:
    """What `--bench` measures of one config."""

    figures: Figures  # its ops and costs are those of the reference
    sizes: Mapping[str, int]
    largest_errors: tuple[float, ...]  # in ULP, absolute and relative
    timestamp: str


@dataclass(frozen=True)
class ConfigRun:
    """The trials of one config, with the failures that they led to."""

    number: int
    config: Mapping[str, Any]
    outcomes: tuple[tuple[KernelTrial, TrialOutcome], ...]
    failures: tuple[KernelFailure, ...]
    doubt: str = ""  # why the trials that passed are not enough
    timing: KernelTiming | None = None

    @property
    def passes(self) -> list[tuple[KernelTrial, TrialOutcome]]:
        return [pair for pair in self.outcomes if pair[1].kind is OutcomeKind.PASSED]

    @property
    def trials(self) -> int:
        """The number of trials that counted, by passing or by failing."""
        return len(self.passes) + sum(outcome.kind.is_failure for _, outcome in self.outcomes)

    @property
    def status(self) -> Status:
        if self.failures:
            return self.failures[0].status
        if self.doubt:
            return Status.UNKNOWN
        is_exact = all(outcome.is_exact for _, outcome in self.passes)
        return Status.EXACT if is_exact else Status.WITHIN_TOLERANCE

    @property
    def freedoms_taken(self) -> list[KernelFreedom]:
        taken = {freedom for _, outcome in self.passes for freedom in outcome.freedoms_taken}
        return [freedom for freedom in KernelFreedom if freedom in taken]


class Obstacle(NamedTuple):
    """Why no trial of a kernel was run."""

    status: Status
    message: str
    hint: str = ""


@dataclass(frozen=True)
class KernelRun:
    kernel: str
    types: Types
    op: str = ""
    shape: Mapping[str, int] = field(default_factory=dict)  # the sizes that `--shapes` fixed
    configs: tuple[ConfigRun, ...] = ()
    obstacle: Obstacle | None = None
    platform: str = ""
    device: str = ""
    seconds: float = 0.0
    left_out: int = 0  # planned trials that the time did not allow

    def stopped_by(self, error: XladiffError) -> "KernelRun":
        return replace(self, obstacle=Obstacle(Status.of_error(error), error.message, error.hint))

    @property
    def failures(self) -> list[KernelFailure]:
        return [failure for each in self.configs for failure in each.failures]

    @property
    def trials(self) -> int:
        return sum(each.trials for each in self.configs)

    @property
    def status(self) -> Status:
        if self.obstacle is not None:
            return self.obstacle.status
        if self.failures:
            return self.failures[0].status
        found = {each.status for each in self.configs}
        return next(each for each in (Status.UNKNOWN, Status.WITHIN_TOLERANCE, Status.EXACT) if each in found)

    @property
    def exit_status(self) -> int:
        """A kernel that raises, crashes or hangs on sizes that it claims is wrong."""
        return DIFFERS if self.failures else self.status.exit_status

    @property
    def fastest(self) -> ConfigRun | None:
        """The config with the least median latency, among those that pass."""
        passing = [config for config in self.configs if config.status.passed]
        timed = [(config.timing.figures.latency.median, config) for config in passing if config.timing]
        return min(timed, key=lambda pair: pair[0])[1] if timed else None

    @property
    def same_bits(self) -> list[list[ConfigRun]]:
        """The configs that pass, in groups whose outputs were equal in every trial that they share."""
        groups: list[list[ConfigRun]] = []
        for config in (each for each in self.configs if each.status.passed):
            alike = next((group for group in groups if _have_same_bits(group[0], config)), None)
            if alike is None:
                groups.append([config])
            else:
                alike.append(config)
        return groups


def _have_same_bits(first: ConfigRun, second: ConfigRun) -> bool:
    ours, theirs = (
        {(trial.data, trial.layout, trial.layout_of): x.digests for trial, x in config.outcomes if x.digests}
        for config in (first, second)
    )
    return all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys())
