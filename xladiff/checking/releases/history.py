"""One case on several releases of jaxlib."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from xladiff.backends import profile_of
from xladiff.base import BadInput, Unavailable
from xladiff.checking.backend_outputs import with_stand_in
from xladiff.checking.golden import check_prepared, failed
from xladiff.checking.preparing import Generation, Prepared, prepare
from xladiff.checking.releases.environments import Environments, Release, published, spelled
from xladiff.model import NO_VERDICT, PASS, BackendSpec, Case, Status, Verdict
from xladiff.runtime import Session, default_cache_folder

_PASSES = "passes"
# A result that changes from run to run must not be taken for one that changed with a release.
_REPEAT = 2


@dataclass(frozen=True)
class ReleaseHistory:
    releases: Sequence[Release]
    verdicts: Mapping[Release, Verdict]  # of those that were tried, in order
    changes: Sequence[tuple[Release, Release]]  # the last before each change, and the first after it
    note: str

    @property
    def could_not_run(self) -> list[Release]:
        return [release for release, verdict in self.verdicts.items() if _outcome(verdict) is None]

    @property
    def exit_status(self) -> int:
        return PASS if len(self.verdicts) - len(self.could_not_run) > 1 else NO_VERDICT


def _outcome(verdict: Verdict) -> str | None:
    """What releases are compared by. None means that the case could not be run."""
    if verdict.passed:
        return _PASSES
    is_proved = verdict.status.backend_failed and verdict.status is not Status.UNKNOWN
    return verdict.status if is_proved and not verdict.is_fault_elsewhere else None


def refuse_backend(backend: BackendSpec) -> None:
    if profile_of(backend).package != "jaxlib" or backend.python or backend.path:
        raise BadInput(
            f"--releases runs a backend of jaxlib in environments of its own, and so not {backend}"
        )


def bisect_releases(
    session: Session,
    case: Case,
    backend: BackendSpec,
    reference: BackendSpec | None,
    generation: Generation,
    ends: tuple[Release, Release],
    log: Callable[[str], None],
) -> ReleaseHistory:
    """All releases get the same module and inputs, and are held to the same answer."""
    prepared = prepare(session, case, backend, generation).require_outputs()
    if not prepared.expected:
        prepared = with_stand_in(session, prepared, backend, reference)
    environments = Environments(default_cache_folder().absolute() / "releases", profile_of(backend))
    releases, note = _releases(environments, *ends)
    verdicts: dict[Release, Verdict] = {}

    def outcome(release: Release) -> str | None:
        if release not in verdicts:
            verdicts[release] = _run(session, prepared, backend, environments, release, log)
        return _outcome(verdicts[release])

    changes = _find_changes(releases, outcome)
    return ReleaseHistory(releases, dict(sorted(verdicts.items())), changes, note)


def _find_changes(
    releases: Sequence[Release], outcome: Callable[[Release], str | None]
) -> list[tuple[Release, Release]]:
    """Bisect for the neighbours whose outcomes differ, past the releases that cannot run.

    No change is looked for between two releases with the same outcome.
    """

    def first_that_runs(indices: Sequence[int]) -> int | None:
        return next((at for at in indices if outcome(releases[at]) is not None), None)

    def between(low: int, high: int) -> Iterator[tuple[Release, Release]]:
        if outcome(releases[low]) == outcome(releases[high]):
            return
        middle = first_that_runs(sorted(range(low + 1, high), key=lambda at: abs(2 * at - low - high)))
        if middle is None:
            yield releases[low], releases[high]
        else:
            yield from between(low, middle)
            yield from between(middle, high)

    low, high = first_that_runs(range(len(releases))), first_that_runs(range(len(releases))[::-1])
    return [] if low is None or high is None else list(between(low, high))


def _releases(environments: Environments, oldest: Release, newest: Release) -> tuple[list[Release], str]:
    """The releases to bisect, and a note. The two ends always count, so that a wrong one is reported."""
    kept = {release for release in environments.installed() if oldest <= release <= newest} | {oldest, newest}
    try:
        return sorted(kept.union(published(oldest, newest))), ""
    except Unavailable as error:
        note = f"the releases could not be listed, so there may be others between these: {error}"
        return sorted(kept), note


def _run(
    session: Session,
    prepared: Prepared,
    backend: BackendSpec,
    environments: Environments,
    release: Release,
    log: Callable[[str], None],
) -> Verdict:
    there = BackendSpec.parse(f"{backend}@{environments.folder(release)}")
    try:
        if not environments.has(release):
            log(f"installing jaxlib {spelled(release)} in {environments.folder(release)}")
            environments.make(release)
    except Unavailable as error:
        return failed(prepared.case.name, there, error)
    return check_prepared(session, prepared, there, _REPEAT)
