"""What `verify` found out about one kernel in one choice of types."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from xladiff.kernels.spec.specification import Types
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome
from xladiff.model.verdict import BAD_INPUT, DIFFERS, NO_VERDICT, PASS, Status
from xladiff.oracle.kernels.freedoms import KernelFreedom
from xladiff.timing.clock import Latency

# What these explain, the laxer freedoms explain too.
_TELLING = (KernelFreedom.TRUNCATION, KernelFreedom.TF32)
_STATUS = {
    OutcomeKind.RAISES: Status.CRASH,
    OutcomeKind.CRASH: Status.CRASH,
    OutcomeKind.HANG: Status.TIMEOUT,
}


def plain_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """With nothing that JSON lacks, or that only the user's process can make."""
    plain = (bool, int, float, str, type(None))
    return {str(name): value if type(value) in plain else repr(value) for name, value in config.items()}


@dataclass(frozen=True)
class KernelFailure:
    trial: KernelTrial  # the smallest and plainest that was found
    outcome: TrialOutcome
    first_trial: KernelTrial
    first_outcome: TrialOutcome
    config: Mapping[str, Any]
    conditions: tuple[str, ...] = ()
    freedoms: tuple[KernelFreedom, ...] = ()  # each of which would explain it
    is_intermittent: bool = False
    case: str = ""  # the folder that keeps it

    @property
    def status(self) -> Status:
        return (
            Status.NONDETERMINISTIC
            if self.is_intermittent
            else _STATUS.get(self.outcome.kind, Status.DIFFERS)
        )

    def __repr__(self) -> str:
        return "; ".join([self.message, *self.conditions, f"trial {self.trial}"])

    @property
    def sizes(self) -> Mapping[str, int]:
        return self.trial.sizes

    @property
    def freedom(self) -> KernelFreedom | None:
        return next(iter(self.freedoms), None)

    @property
    def message(self) -> str:
        if self.freedoms:
            causes = " or ".join(
                each.meaning for each in self.freedoms[: 1 if self.freedom in _TELLING else 2]
            )
            return f"it is less precise than the reference, as with {causes}"
        return self.outcome.message


@dataclass(frozen=True)
class KernelTiming:
    latency: Latency
    compile_seconds: float
    sizes: Mapping[str, int]
    dtype: str  # of the largest input
    ops: tuple[str, ...]  # of the reference
    flops: int  # of its products
    bytes_accessed: int  # of the inputs and outputs
    largest_errors: tuple[float, ...]  # in ULP, absolute and relative
    architecture: str
    version: str  # of the array library
    timestamp: str

    @property
    def tflops(self) -> float:
        return self.flops / self.latency.median / 1e6

    @property
    def bandwidth_gb_s(self) -> float:
        return self.bytes_accessed / self.latency.median / 1e3


@dataclass(frozen=True)
class ConfigRun:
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
        """Those that counted."""
        return len(self.passes) + sum(outcome.kind.is_failure for _, outcome in self.outcomes)

    @property
    def status(self) -> Status:
        if self.failures:
            return self.failures[0].status
        if self.doubt:
            return Status.UNKNOWN
        return (
            Status.EXACT if all(outcome.is_exact for _, outcome in self.passes) else Status.WITHIN_TOLERANCE
        )

    @property
    def needs(self) -> list[KernelFreedom]:
        return [each for each in KernelFreedom if any(each in outcome.needs for _, outcome in self.passes)]


@dataclass(frozen=True)
class KernelRun:
    kernel: str
    types: Types
    op: str = ""
    shape: Mapping[str, int] = field(default_factory=dict)  # the sizes that `--shapes` fixed
    configs: tuple[ConfigRun, ...] = ()
    obstacle: tuple[Status, str, str] | None = None  # why no trial was run, with a hint
    platform: str = ""
    device: str = ""
    seconds: float = 0.0
    left_out: int = 0  # planned trials that the time did not allow

    @property
    def failures(self) -> list[KernelFailure]:
        return [failure for each in self.configs for failure in each.failures]

    @property
    def trials(self) -> int:
        return sum(each.trials for each in self.configs)

    @property
    def status(self) -> Status:
        if self.obstacle is not None:
            return self.obstacle[0]
        if self.failures:
            return self.failures[0].status
        found = {each.status for each in self.configs}
        return next(each for each in (Status.UNKNOWN, Status.WITHIN_TOLERANCE, Status.EXACT) if each in found)

    @property
    def exit_status(self) -> int:
        """A kernel that raises, crashes or hangs on sizes that it claims is wrong."""
        if self.failures:
            return DIFFERS
        return PASS if self.status.passed else BAD_INPUT if self.status is Status.INVALID else NO_VERDICT

    @property
    def fastest(self) -> ConfigRun | None:
        timed = [
            (each.timing.latency.median, each) for each in self.configs if each.timing and each.status.passed
        ]
        return min(timed, key=lambda pair: pair[0])[1] if timed else None

    @property
    def same_bits(self) -> list[list[int]]:
        """The numbers of the configs that pass, in groups whose outputs were equal in every trial."""
        groups: list[tuple[dict[str, tuple[int, ...]], list[int]]] = []
        for at, run in ((run.number, run) for run in self.configs if run.status.passed):
            bits = {
                f"{trial.data} {trial.layout} {trial.layout_of}": each.digests
                for trial, each in run.outcomes
                if each.digests
            }
            alike = (group for other, group in groups if all(other.get(k, v) == v for k, v in bits.items()))
            if (group := next(alike, None)) is None:
                groups.append((bits, [at]))
            else:
                group.append(at)
        return [group for _, group in groups]
