"""The result of a case on a backend, and the exit status that follows from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from xladiff.base import Evidence, NamedOp, OutputComparison, Picture, Rounding, errors

PASS, DIFFERS, BAD_INPUT, NO_VERDICT = 0, 1, 2, 3


class Status(StrEnum):
    EXACT = "exact"
    WITHIN_TOLERANCE = "within-tolerance"
    DIFFERS = "differs"
    NONDETERMINISTIC = "nondeterministic"
    UNKNOWN = "unknown"  # bits differ, and rounding was allowed, but neither it nor a fault is proved
    UNSUPPORTED = "unsupported"
    UNAVAILABLE = "unavailable"
    COMPILE_ERROR = "compile-error"
    CRASH = "crash"
    TIMEOUT = "timeout"
    INVALID = "invalid"
    SKIPPED = "skipped"

    @staticmethod
    def of_error(error: errors.XladiffError) -> "Status":
        return next(
            (status for kind, status in _ERROR_STATUS.items() if isinstance(error, kind)), Status.CRASH
        )

    @property
    def passed(self) -> bool:
        return self in (Status.EXACT, Status.WITHIN_TOLERANCE)

    @property
    def wrong_bits(self) -> bool:
        return self in (Status.DIFFERS, Status.NONDETERMINISTIC)

    @property
    def has_unequal_bits(self) -> bool:
        """Whether outputs were compared and did not pass, whether or not a fault was proved."""
        return self.wrong_bits or self is Status.UNKNOWN

    @property
    def backend_failed(self) -> bool:
        """Whether the backend got the case and failed on it, which is what an xfail covers."""
        return self.has_unequal_bits or self in (Status.COMPILE_ERROR, Status.CRASH, Status.TIMEOUT)

    @property
    def exit_status(self) -> int:
        if self.passed:
            return PASS
        if self.wrong_bits:
            return DIFFERS
        return BAD_INPUT if self is Status.INVALID else NO_VERDICT


_ERROR_STATUS = {
    errors.BadInput: Status.INVALID,
    errors.Unavailable: Status.UNAVAILABLE,
    errors.Unsupported: Status.UNSUPPORTED,
    errors.CompileError: Status.COMPILE_ERROR,
    errors.Timeout: Status.TIMEOUT,
    errors.UnequalDevices: Status.DIFFERS,
}


@dataclass(frozen=True)
class RoundingDetail:
    """Why rounding does or does not explain a difference.

    A ratio is the largest error from a precise evaluation, over what rounding allows.
    """

    ratio: float | None = None  # of the backend's outputs
    other_ratio: float | None = None  # of what they were compared with
    other: str = ""  # "the golden", or a backend
    far: str | None = None  # the side that is beyond: "output", "other" or "both"
    output: int | None = None  # the output with the worst element, or with one that cannot be judged
    element: tuple[int, ...] | None = None
    sharpness: float | None = None  # the least relative error that would have been detected in every output
    needs: str | None = None  # "TF32" or "bf16", if only factors rounded to that format explain it
    reason: str | None = None  # why it is unknown
    evidence: Evidence | None = None  # the weakest evidence that either side rests on
    ops: tuple[NamedOp, ...] = ()  # the ops that are beyond, or else the ops that were not judged


@dataclass(frozen=True)
class Verdict:
    case: str
    backend: str
    status: Status
    message: str = ""
    hint: str = ""
    outputs: tuple[OutputComparison, ...] = ()
    xfail: Literal["expected", "unexpected-pass"] | None = None
    packed: bool = False
    cached: bool = False  # whether the executable came from the cache
    resumed: bool = False
    seconds: float = 0.0
    command: str = ""  # a command line that repeats this run
    pictures: tuple[Picture, ...] = field(default=(), repr=False)
    shape_params: Mapping[str, Any] | None = None
    reference: str = ""  # the backend whose answer stood in for a golden
    is_fault_elsewhere: bool = False  # it failed before the backend got the case, or by a fault of xladiff
    required: bool = False  # whether being unsupported fails a sweep, as it does for a captured call
    rounding: Rounding | None = None  # None where it was not asked
    rounding_detail: RoundingDetail | None = None

    @staticmethod
    def of_error(case: str, backend: str, error: errors.XladiffError) -> "Verdict":
        ours = isinstance(error, errors.InternalError | errors.UnequalDevices)
        return Verdict(
            case, backend, Status.of_error(error), error.message, error.hint, is_fault_elsewhere=ours
        )

    def as_error(self) -> errors.XladiffError:
        kind = next((kind for kind, status in _ERROR_STATUS.items() if status is self.status), errors.Crash)
        return kind(self.message, self.hint)

    @property
    def passed(self) -> bool:
        return self.status.passed

    def __bool__(self) -> bool:
        """A verdict is true if it passed, so that `assert check(...)` can fail."""
        return self.passed

    @property
    def exit_status(self) -> int:
        if self.xfail is not None:
            return PASS if self.xfail == "expected" else DIFFERS
        return self.status.exit_status

    @property
    def fails_sweep(self) -> bool:
        may_be_passed_over = self.status is Status.SKIPPED or (
            self.status is Status.UNSUPPORTED and not self.required
        )
        return self.exit_status != PASS and not may_be_passed_over


def worst(exit_statuses: Iterable[int]) -> int:
    """The gravest exit status: a difference outranks bad input, which outranks a missing verdict."""
    return min((status for status in exit_statuses if status != PASS), default=PASS)
