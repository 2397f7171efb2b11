"""Running several programs in one compile."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Protocol

from xladiff.base.errors import Timeout, Unavailable, XladiffError
from xladiff.base.values.types import Array
from xladiff.model.backend import BackendSpec
from xladiff.model.program import Program
from xladiff.model.run import Run
from xladiff.runtime.session import Session


class Member(Protocol):
    @property
    def program(self) -> Program: ...
    @property
    def inputs(self) -> Sequence[Array]: ...


def run_packed(
    session: Session,
    members: Sequence[Member],
    backend: BackendSpec,
    repeat: int,
    timeout: float | None = None,
) -> list[Run | None]:
    """None for a member that has to run alone. A pack that fails is halved, so that the rest still share."""
    runs = iter(
        _run_together(session, [m for m in members if _can_share(m.program)], backend, repeat, timeout)
    )
    return [next(runs) if _can_share(member.program) else None for member in members]


def _can_share(program: Program) -> bool:
    """A pack is one module for one device, with no options, donation or layouts of its own."""
    return program.devices == 1 and not (program.compile_options or program.donates or program.has_layouts)


def _run_together(
    session: Session, members: Sequence[Member], backend: BackendSpec, repeat: int, timeout: float | None
) -> list[Run | None]:
    if len(members) < 2:
        return [None] * len(members)
    try:
        program = session.reader(backend).pack([member.program for member in members])
        run = session.run(
            program, backend, [array for member in members for array in member.inputs], repeat, timeout
        )
    except (Timeout, Unavailable):
        return [None] * len(members)
    except XladiffError:
        halves = members[: len(members) // 2], members[len(members) // 2 :]
        return [run for half in halves for run in _run_together(session, half, backend, repeat, timeout)]
    if run.other_outputs is not None or len(run.outputs) != len(program.outputs):
        return [None] * len(members)
    outputs = iter(run.outputs)
    return [replace(run, outputs=tuple(islice(outputs, len(member.program.outputs)))) for member in members]
