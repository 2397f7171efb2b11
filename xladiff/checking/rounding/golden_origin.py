"""Finds the origin of a golden: an available backend that reproduces it, and whose ops can be audited."""

import contextlib
from collections.abc import Sequence

from xladiff.backends import REFERENCE
from xladiff.base import Array, TensorType, XladiffError, identical
from xladiff.checking.preparing import Prepared
from xladiff.checking.witnesses import Witness, witnesses_of
from xladiff.model import CPU, HIGHEST_PRECISION, BackendSpec
from xladiff.runtime import Session

_FEW_OPS = 100  # up to this many ops, the reference and cpu+eager count as quick backends
MOST_OPS_FOR_EAGER = 3000  # to try whether a golden came from an eager run


def gives(session: Session, prepared: Prepared, backend: BackendSpec, outputs: Sequence[Array]) -> bool:
    with contextlib.suppress(XladiffError):
        return identical(session.run(prepared.program, backend, prepared.inputs).outputs, outputs)
    return False


def origin_of_golden(
    session: Session, prepared: Prepared, checked: BackendSpec | None, slow: bool
) -> BackendSpec | None:
    """Searches the quick backends, or with `slow` the slow ones. `checked` is known to give other outputs."""
    golden = prepared.expected or ()
    if prepared.golden_from or list(map(TensorType.of, golden)) != list(prepared.program.outputs):
        return prepared.golden_from
    ops = sum(prepared.program.ops.values())
    candidates: dict[BackendSpec, Witness | None] = {}
    if not slow:
        candidates |= {w.backend: w for w in witnesses_of(prepared.case) if _may_be_asked(session, w)}
        for backend in (checked.bare if checked else CPU, CPU):
            candidates.setdefault(backend)
    if slow == (ops > _FEW_OPS):
        candidates.setdefault(BackendSpec.parse(REFERENCE.name))
        if ops <= MOST_OPS_FOR_EAGER:
            candidates.setdefault(CPU.as_eager())
    is_intact = "outputs_sha256" in prepared.case.provenance and not prepared.golden_edited
    for backend, witness in candidates.items():
        if is_intact and witness is not None and _is_unchanged_and_varies(session, witness):
            return backend
        if backend != checked and gives(session, prepared, backend, golden):
            return backend
    return None


def _may_be_asked(session: Session, witness: Witness) -> bool:
    """A case is data, so its provenance may start no program, and set no compiler's flag."""
    backend = witness.backend
    if backend.python or backend.path or set(backend.options) - {HIGHEST_PRECISION}:
        return False
    with contextlib.suppress(XladiffError):
        # A golden is held to the arithmetic that its backend declared then.
        return witness.arithmetic is None or witness.arithmetic == session.profile(backend).arithmetic
    return False


def _is_unchanged_and_varies(session: Session, witness: Witness) -> bool:
    """Whether the witness is unchanged and nondeterministic, so that it need not reproduce its golden."""
    with contextlib.suppress(XladiffError):
        identity = session.identity(witness.backend)
        is_unchanged = (identity.version, identity.device) == (witness.version, witness.device)
        return is_unchanged and not identity.profile.repeats
    return False
