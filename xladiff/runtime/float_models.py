"""The arithmetic that a run is held to."""

from dataclasses import replace

from xladiff.backends import parse_arithmetic
from xladiff.ir import Graph
from xladiff.model import HIGHEST_PRECISION, BackendSpec, Program
from xladiff.ops import FloatModel
from xladiff.runtime.session import Session


def float_model(session: Session, backend: BackendSpec, program: Program | Graph | None = None) -> FloatModel:
    return model_of_run(session.profile(backend).arithmetic, backend, program)


def model_of_run(arithmetic: str, backend: BackendSpec, program: Program | Graph | None) -> FloatModel:
    """What a declared arithmetic allows, given the backend's options and the program's devices."""
    devices = 1 if backend.unsharded or program is None else program.devices
    model = replace(parse_arithmetic(arithmetic), partial_sums=devices)
    return replace(model, factor_digits=None) if HIGHEST_PRECISION in backend.options else model
