"""Which backend at hand gives these outputs? If one does, they can be judged op by op."""

import contextlib
from collections.abc import Iterator, Sequence

from xladiff.backends.registry import REFERENCE
from xladiff.base.compare.outputs import identical
from xladiff.base.errors import XladiffError
from xladiff.base.values.types import Array, TensorType
from xladiff.checking.preparing import Prepared
from xladiff.model.backend import CPU, HIGHEST_PRECISION, BackendSpec
from xladiff.runtime.session import Session

_FEW_OPS = 100
MOST_OPS_FOR_EAGER = 3000  # to try whether a golden came from an eager run


def gives(session: Session, prepared: Prepared, backend: BackendSpec, outputs: Sequence[Array]) -> bool:
    with contextlib.suppress(XladiffError):
        return identical(session.run(prepared.program, backend, prepared.inputs).outputs, outputs)
    return False


def maker_of_golden(
    session: Session, prepared: Prepared, checked: BackendSpec | None, tries_slow: bool
) -> BackendSpec | None:
    """`checked` is the backend that is compared with it. The slow ones go through a program op by op."""
    golden = prepared.expected or ()
    if prepared.golden_from or list(map(TensorType.of, golden)) != list(prepared.program.outputs):
        return prepared.golden_from
    recorded = dict(_recorded(session, prepared))
    is_intact = "outputs_sha256" in prepared.case.provenance and not prepared.golden_edited
    others, ops = [*([checked.bare] if checked else []), CPU], sum(prepared.program.ops.values())
    if tries_slow or ops <= _FEW_OPS:
        others += [BackendSpec.parse(REFERENCE.name)] + [CPU.as_eager()] * (ops <= MOST_OPS_FOR_EAGER)
    for backend in dict.fromkeys([*recorded, *others]):
        if is_intact and backend in recorded and _varies_as(session, backend, recorded[backend]):
            return backend
        if backend != checked and gives(session, prepared, backend, golden):
            return backend
    return None


def is_run_by_its_library(prepared: Prepared) -> bool:
    """Whether the golden is what PyTorch itself gave for this very program."""
    with contextlib.suppress(LookupError, TypeError):
        return prepared.case.provenance["backends"][0]["own_run"] is True and not prepared.golden_edited
    return False


def _recorded(session: Session, prepared: Prepared) -> Iterator[tuple[BackendSpec, tuple[str, str]]]:
    """With its version and device. A case is data: it may start no program, and set no compiler's flag."""
    with contextlib.suppress(XladiffError, LookupError, TypeError):
        for witness in prepared.case.provenance["backends"]:
            named = BackendSpec.parse(witness["backend"])
            if named.python or named.path or set(named.options) - {HIGHEST_PRECISION}:
                continue
            # A golden is held to the arithmetic that its backend declared then.
            if "arithmetic" not in witness or witness["arithmetic"] == session.profile(named).arithmetic:
                yield named, (witness["version"], witness["device"])


def _varies_as(session: Session, backend: BackendSpec, recorded: tuple[str, str]) -> bool:
    """A golden of this very compiler is one of its runs, even if it never gives those bits again."""
    with contextlib.suppress(XladiffError):
        identity = session.identity(backend)
        return not identity.profile.repeats and (identity.version, identity.device) == recorded
    return False
