"""The custom calls that jax emits for LAPACK, cuSOLVER and its own kernels: their names and settings."""

import math
import re
from typing import Any

from xladiff.base import Array, Unsupported
from xladiff.ir import Op, call_target, computed_once, flag
from xladiff.ops.op_def import ANY, OpDef, Role
from xladiff.ops.precision import format_of
from xladiff.ops.step import Rule, Step

_TARGET = re.compile(r"(?:lapack_[sdcz]|(?:cu|hip)(?:solver|sparse|hybrid)?_)(\w+?)(?:_ffi)?")
# Routines that compute what another one does, for complex numbers or on a GPU.
_SAME_AS = {
    "eig_comp": "geev",
    "eig_real": "geev",
    "gesdd": "gesvd",
    "gesvdp": "gesvdj",
    "gtsv2": "gtsv",
    "heevd": "syevd",
    "hetrd": "sytrd",
    "ungqr": "orgqr",
    "unmqr": "ormqr",
}


def routine_of(op: Op) -> str:
    """LAPACK's name for the real routine, without the letter of its type. Empty for any other op."""
    found = _TARGET.fullmatch(call_target(op))
    return _SAME_AS.get(found[1], found[1]) if found else ""


@computed_once
def _settings(op: Op) -> dict[str, str]:
    config = op.attributes.get("mhlo.backend_config", "") + op.attributes.get("backend_config", "")
    settings: dict[str, str] = {}
    for name, word, is_letter in re.findall(r"(\w+) = (\w+)( : ui8)?", config):
        settings.setdefault(name, chr(int(word)) if is_letter else word)
    return settings


def backend_setting(op: Op, name: str) -> str:
    """An entry of a custom call's configuration, with LAPACK's letters decoded. Empty if it is absent."""
    return _settings(op).get(name, "")


def is_lower(op: Op) -> bool:
    """Whether a library call or a StableHLO op reads the lower triangle of its matrix."""
    return backend_setting(op, "uplo") == "L" or backend_setting(op, "lower") == "true" or flag(op, "lower")


def has_vectors(op: Op) -> bool:
    """Whether a decomposition is asked for its vectors, and not only for its values."""
    return backend_setting(op, "mode") != "N" and backend_setting(op, "compute_uv") != "false"


def spectral_roundoffs(op: Op, size: int) -> float:
    """How far, relative to its norm, the matrix that a routine really decomposed may be from the given one.

    The Schur form and the GPU's Jacobi methods take many sweeps, so they get about LAPACK's own test limits.
    """
    is_direct = call_target(op).startswith("lapack_") and routine_of(op) != "gees"
    count = 16 * (2 + math.sqrt(size)) if is_direct else 30 * (2 + size)
    return count * format_of(op.operands[0].type.element).roundoff


def library_call(routine: str, rule: Rule) -> OpDef:
    """Define the custom calls for which `routine_of` returns `routine`."""

    def value(step: Step, *operands: Array) -> Any:
        if not operands[0].size:
            raise Unsupported(f"the reference cannot evaluate {step.op.name} @{call_target(step.op)}")
        return rule(step, *operands)

    return OpDef(f"@{routine}", ANY, value, role=Role.OTHER)
