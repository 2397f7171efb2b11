"""Eigenvalues, singular values and the other library calls that have many right results.

Each rule gives one right result and marks it as open. It also allows the error of a stable method, so that
what does not depend on the choice, such as a pseudoinverse, can still be judged.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from xladiff.base import Array, require
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.library_calls import backend_setting, is_lower, library_call, routine_of, spectral_roundoffs
from xladiff.ops.linalg.factorizations import adjoint, hermitian
from xladiff.ops.linalg.solves import finish_row, first_failure
from xladiff.ops.step import Rule, Step, as_double


def _finite(a: Array) -> tuple[Array, Array]:
    """The matrices with each one that is not finite replaced by zeros, and a mask of the replaced ones."""
    is_broken = np.asarray(~np.isfinite(a).all((-1, -2)))
    return np.where(is_broken[..., np.newaxis, np.newaxis], 0, a), is_broken


def _spectrum(step: Step, a: Array, left: Array, right: Array, is_broken: Array) -> Array:
    """Eigenvalues or singular values as Rayleigh quotients, which have twice the digits of the vectors."""
    left, right = left.astype(a.dtype), right.astype(a.dtype)
    lengths = np.sqrt(np.square(np.abs(left)).sum(-2) * np.square(np.abs(right)).sum(-2))
    values = (left.conj() * (a @ right)).sum(-2).real / lengths
    limit = spectral_roundoffs(step.op, max(a.shape[-2:])) * np.abs(values).max(-1, keepdims=True)
    return finish_row(step, values, limit, is_broken[..., np.newaxis], 1)


def _any_valid(step: Step, value: Array, result: int) -> Array:
    """Finish an open result. A result that the call did not ask for has another shape, and gets zeros."""
    step.mark(SpecFreedom.OPEN, result=result)
    type, matrices = step.op.results[result].type, step.op.operands[0].type.shape
    value = value if value.shape == type.shape else np.zeros(type.shape)
    if not type.element.is_inexact:
        return value.astype(type.element.dtype)
    value = value + 0j if type.element.kind == "complex" else value.real
    size = np.abs(as_double(value)).max(tuple(range(len(matrices) - 2, value.ndim)), keepdims=True, initial=0)
    step.allow(spectral_roundoffs(step.op, max(matrices[-2:])) * size * (value != 0), result)
    return step.finish(value, result=result)


def _syevd(step: Step, a: Array) -> list[Array]:
    a, is_broken = _finite(hermitian(step.read(a, extended=True), is_lower(step.op)))
    vectors = np.linalg.eigh(as_double(a))[1]
    info = first_failure(step, is_broken[..., np.newaxis], is_broken, 2)
    return [_any_valid(step, vectors, 0), _spectrum(step, a, vectors, vectors, is_broken), info]


def _gesvd(step: Step, a: Array) -> list[Array]:
    a, is_broken = _finite(step.read(a, extended=True))
    rank, sides = min(a.shape[-2:]), [value.type.shape[-2:] for value in step.op.results[2:4]]
    u, _, vh = np.linalg.svd(as_double(a), full_matrices=all(len(set(side)) == 1 for side in sides))
    values = _spectrum(step, a, u[..., :rank], adjoint(vh)[..., :rank], is_broken)
    vectors = [u, adjoint(vh) if routine_of(step.op) == "gesvdj" else vh]
    vectors = vectors[::-1] if backend_setting(step.op, "transposed") == "true" else vectors
    finished = [_any_valid(step, matrix, at) for at, matrix in enumerate(vectors, 2)]
    info = first_failure(step, is_broken[..., np.newaxis], is_broken, 4)
    return [_any_valid(step, a, 0), np.abs(values), *finished, info]


def _by_matrix(decompose: Callable[..., Sequence[Any]], has_info: bool = True) -> Rule:
    """`decompose` takes the step and one matrix in f64, and gives every result but `info`."""

    def rule(step: Step, a: Array, *_: Array) -> list[Array]:
        a, is_broken = _finite(as_double(step.read(a)))
        rows = [decompose(step, a[at]) for at in np.ndindex(is_broken.shape)]
        stacks = (
            np.reshape(column, is_broken.shape + np.shape(column[0])) for column in zip(*rows, strict=True)
        )
        results = [_any_valid(step, stack, at) for at, stack in enumerate(stacks)]
        if has_info:
            results.append(first_failure(step, is_broken[..., np.newaxis], is_broken, len(results)))
        return results

    return rule


def _linalg() -> Any:
    return require("scipy.linalg", "the reference's decompositions")


def _lapack(name: str, a: Array, **settings: Any) -> Any:
    return _linalg().get_lapack_funcs(name, [a])(a, **settings)


def _parts(values: Array, a: Array) -> list[Array]:
    """Eigenvalues as LAPACK returns them: for a real matrix, as their real and imaginary parts."""
    return [values] if a.dtype.kind == "c" else [values.real, values.imag]


def _geev(step: Step, a: Array) -> list[Any]:
    values, left, right = _linalg().eig(a, left=True)
    return [*_parts(values, a), left, right]


def _gees(step: Step, a: Array) -> list[Any]:
    form, _, *values, vectors, _, _ = _linalg().get_lapack_funcs("gees", [a])(lambda *_: None, a)
    return [form, vectors, *values, 0]


def _gehrd(step: Step, a: Array) -> Any:
    return _lapack("gehrd", a)[:2] if len(a) > 1 else (a, np.zeros(0))


def _sytrd(step: Step, a: Array) -> Any:
    return _lapack("hetrd" if a.dtype.kind == "c" else "sytrd", a, lower=is_lower(step.op))[:4]


OPS = [
    library_call("gees", _by_matrix(_gees)),
    library_call("geev", _by_matrix(_geev)),
    library_call("gehrd", _by_matrix(_gehrd)),
    library_call("geqp3", _by_matrix(lambda step, a: _lapack("geqp3", a)[:3], has_info=False)),
    library_call("gesvd", _gesvd),
    library_call("gesvdj", _gesvd),
    library_call("syevd", _syevd),
    library_call("sytrd", _by_matrix(_sytrd)),
]
