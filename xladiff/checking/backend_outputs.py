"""Which backends can run a program, and what each one gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xladiff.backends import STAND_INS, profile_of
from xladiff.base import Array, BadInput, Unavailable, Unsupported, XladiffError
from xladiff.checking.golden import failed, unstable
from xladiff.checking.preparing import Prepared, prepare
from xladiff.model import CPU, BackendProfile, BackendSpec, Identity, Program, Verdict
from xladiff.runtime import Session


@dataclass(frozen=True)
class BackendOutput:
    backend: BackendSpec
    identity: Identity
    outputs: tuple[Array, ...]


def survey(
    session: Session, named: Sequence[BackendSpec] = ()
) -> list[tuple[BackendSpec, Identity | XladiffError]]:
    """The identity of each backend, or why it is absent. By default all installed ones are asked."""

    def identify(backend: BackendSpec) -> tuple[BackendSpec, Identity | XladiffError]:
        try:
            return backend, session.identity(backend)
        except XladiffError as error:
            return backend, error

    return session.map(identify, named or map(BackendSpec.parse, session.reader().known_backends()))


def default_backends(session: Session, program: Program) -> tuple[list[BackendSpec], list[str]]:
    """The backends that are present, and a note for each that is left out as too slow."""
    found = [backend for backend, identity in survey(session) if not isinstance(identity, Unavailable)]
    present = [backend for backend in found if not profile_of(backend).is_reference]
    if program.devices > 1:
        present += [backend.as_unsharded() for backend in present if profile_of(backend).has_virtual_devices]
    work = _work(session, program)
    slow = [backend for backend in present if _is_too_slow(profile_of(backend), work)]
    notes = [
        f"the {backend} is left out: about {work:.0e} steps would take it minutes (-b {backend} asks it)"
        for backend in slow
    ]
    return [backend for backend in present if backend not in slow], notes


def _is_too_slow(profile: BackendProfile, work: float) -> bool:
    return profile.most_work is not None and work > profile.most_work


def _work(session: Session, program: Program) -> float:
    try:
        return session.reader().work(program)
    except Unsupported:
        return 0


def run_on(
    session: Session, prepared: Prepared, backend: BackendSpec, repeat: int = 1
) -> BackendOutput | Verdict:
    """The backend's outputs, or else a verdict that says why there are none."""
    try:
        program = prepared.program
        # A module for several platforms was loaded for the default one.
        if backend.name in set(program.platforms) - {CPU.name}:
            program = prepare(session, prepared.case, backend, prepared.generation).program
        run = session.run(program, backend, prepared.inputs, repeat)
        if run.other_outputs is not None:
            return unstable(prepared, backend, run, pictures=True)
        return BackendOutput(backend, session.identity(backend), run.outputs)
    except XladiffError as error:
        return failed(prepared.case.name, backend, error)


def with_stand_in(
    session: Session, prepared: Prepared, backend: BackendSpec, named: BackendSpec | None
) -> Prepared:
    """Takes the outputs of `named` as the golden, or else those of the most independent backend."""
    if named is not None and named.meaning == backend.meaning:
        raise BadInput(f"{backend} cannot be its own reference")
    refusals = []
    for reference in [named] if named else references_for(session, prepared.program, backend):
        if reference.eager and not named and prepared.program.custom_calls:
            continue  # it would make the very same calls
        answer = run_on(session, prepared, reference)
        if isinstance(answer, BackendOutput):
            return replace(prepared, expected=answer.outputs, golden_edited=False, golden_from=reference)
        refusals.append(f"{reference}: {answer.message}")
    raise Unavailable(
        f"no reference has an answer to compare with ({'; '.join(refusals)})", "name one with --reference"
    )


def references_for(session: Session, program: Program, backend: BackendSpec) -> list[BackendSpec]:
    work = _work(session, program)
    names = [profile.name for profile in STAND_INS if not _is_too_slow(profile, work)]
    others = [BackendSpec.parse(name) for name in names if name != backend.name]
    return others + ([] if backend.eager else [backend.bare.as_eager()])
