"""The arithmetic that a run, or a golden, is held to."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from xladiff.backends.arithmetic import parse_arithmetic
from xladiff.backends.registry import profile_of
from xladiff.base.errors import BadInput
from xladiff.ir.graph import Graph
from xladiff.model.backend import HIGHEST_PRECISION, BackendSpec, Identity
from xladiff.model.program import Program
from xladiff.ops.float_model import FloatModel
from xladiff.runtime.session import Session


def float_model(session: Session, backend: BackendSpec, program: Program | Graph | None = None) -> FloatModel:
    return _for_run(session.profile(backend).arithmetic, backend, program)


def witness_entry(backend: BackendSpec, identity: Identity) -> dict[str, str]:
    """For the list `backends` of a provenance. It has the arithmetic where the spelling does not tell it."""
    entry = {"backend": str(backend), "version": identity.version, "device": identity.device}
    declared = identity.profile.arithmetic
    return entry if declared == profile_of(backend).arithmetic else entry | {"arithmetic": declared}


def recorded_model(provenance: Mapping[str, Any], program: Program) -> FloatModel | None:
    """That of the backend which made a golden, where its provenance says which did."""
    try:
        witness = provenance["backends"][0]
        backend = BackendSpec.parse(witness["backend"])
        return _for_run(str(witness.get("arithmetic", profile_of(backend).arithmetic)), backend, program)
    except (BadInput, LookupError, TypeError):
        return None


def _for_run(arithmetic: str, backend: BackendSpec, program: Program | Graph | None) -> FloatModel:
    devices = 1 if backend.unsharded or program is None else program.devices
    model = replace(parse_arithmetic(arithmetic), partial_sums=devices)
    return replace(model, factor_digits=None) if HIGHEST_PRECISION in backend.options else model
