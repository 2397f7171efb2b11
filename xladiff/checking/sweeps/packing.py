"""Running several programs in one compile, for `sweep`, `conform` and `fuzz`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, Protocol, TypeVar

from xladiff.base import Array, Timeout, Unavailable, XladiffError
from xladiff.model import BackendSpec, Program, Run
from xladiff.runtime import Session

DIFFERED_IN_PACK = "it differed when it was packed with others"


class Packable(Protocol):
    @property
    def program(self) -> Program: ...
    @property
    def inputs(self) -> Sequence[Array]: ...


Member = TypeVar("Member", bound=Packable)


@dataclass(frozen=True)
class Pack(Generic[Member]):
    """One attempt to run two or more programs as one."""

    members: Sequence[Member]
    program: Program | None  # None if the modules could not be joined
    runs: dict[Member, Run]  # each member's share of the outputs; empty if the attempt failed
    error: XladiffError | None = None


def run_packs(
    session: Session,
    members: Sequence[Member],
    backend: BackendSpec,
    run: Callable[[Program, Sequence[Array]], Run],
) -> Iterator[Pack[Member]]:
    """Yield each pack that was tried. A member that has a run in none of them has to run alone.

    A pack that fails is halved, so that the other members still share a compile. Halving would only repeat
    a timeout or the absence of the backend, so those end the attempts.
    """
    if len(members) < 2:
        return
    program = None
    try:
        program = session.reader(backend).pack([member.program for member in members])
        whole = run(program, [array for member in members for array in member.inputs])
    except XladiffError as error:
        yield Pack(members, program, {}, error)
        if not isinstance(error, Timeout | Unavailable):
            middle = len(members) // 2
            yield from run_packs(session, members[:middle], backend, run)
            yield from run_packs(session, members[middle:], backend, run)
        return
    if whole.other_outputs is None and len(whole.outputs) == len(program.outputs):
        outputs = iter(whole.outputs)
        shares = (tuple(islice(outputs, len(member.program.outputs))) for member in members)
        runs = [replace(whole, outputs=share) for share in shares]
        yield Pack(members, program, dict(zip(members, runs, strict=True)))


def packed_runs(
    session: Session,
    members: Sequence[Member],
    backend: BackendSpec,
    repeat: int = 1,
    timeout: float | None = None,
) -> dict[Member, Run]:
    """The runs of those members that could share a compile."""

    def run(program: Program, inputs: Sequence[Array]) -> Run:
        return session.run(program, backend, inputs, repeat, timeout)

    packs = run_packs(session, [member for member in members if _can_share(member.program)], backend, run)
    return {member: share for pack in packs for member, share in pack.runs.items()}


def _can_share(program: Program) -> bool:
    """A pack would change what options, donation, layouts and several devices mean for a program."""
    return program.devices == 1 and not (program.compile_options or program.donates or program.has_layouts)
