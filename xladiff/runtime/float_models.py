"""The arithmetic that a backend is held to."""

from xladiff.ir.graph import Graph
from xladiff.model.backend import HIGHEST_PRECISION, XLA, BackendSpec
from xladiff.model.program import Program
from xladiff.oracle import FloatModel
from xladiff.runtime.session import Session


def float_model(session: Session, backend: BackendSpec, program: Program | Graph | None = None) -> FloatModel:
    identity = session.identity(backend)
    is_nvidia = identity.family == XLA and identity.architecture.startswith("sm_")
    return model_of("cuda" if is_nvidia else backend.name, backend, program)


def model_of(platform: str, backend: BackendSpec, program: Program | Graph | None) -> FloatModel:
    devices = 1 if backend.unsharded or program is None else program.devices
    return FloatModel.of(platform, HIGHEST_PRECISION in backend.options, devices)
