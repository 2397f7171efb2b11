"""Judging library calls that have many right results, by whether the results satisfy their definition.

Each check takes the operands and then the results of one matrix, and yields pairs: what should be zero,
and the size that it is relative to.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.linalg import svdvals

from xladiff.base import Array
from xladiff.ir import Op
from xladiff.ops import (
    adjoint,
    backend_setting,
    format_of,
    has_vectors,
    hermitian,
    householder_product,
    is_lower,
    lu_factors,
    permutation,
    pivot_sizes,
    routine_of,
    spectral_roundoffs,
    triangular_system,
    widen,
)

Residuals = Iterator[tuple[Array | float, Array | float]]
_IMPOSSIBLE = (np.inf, 1.0)


def has_residuals(op: Op) -> bool:
    return routine_of(op) in _CHECKS


def worst_residual(op: Op, operands: Sequence[Array], results: Sequence[Array]) -> float:
    """The largest residual over its limit. A matrix with a NaN or an infinity counts as 0."""
    batch = operands[0].shape[: -1 if routine_of(op) == "gtsv" else -2]
    format, worst = format_of(op.operands[0].type.element), 0.0
    limit = spectral_roundoffs(op, max(operands[0].shape[len(batch) :]))
    for at in np.ndindex(batch) if operands[0].size else ():
        arrays = [x[at] if x.shape[: len(batch)] == batch else x for x in (*operands, *results)]
        arrays = [np.asarray(x) if x.dtype.kind == "i" else widen(np.asarray(x)) for x in arrays]
        if all(np.isfinite(x).all() for x in arrays[: len(operands)]):
            for residual, size in _CHECKS[routine_of(op)](op, *arrays):
                ratios = np.abs(residual) / (limit * (size + format.least_normal / format.roundoff))
                worst = max(worst, float(np.max(np.nan_to_num(ratios, nan=np.inf, posinf=np.inf), initial=0)))
    return worst


def _norm(a: Array) -> float:
    return float(np.linalg.norm(a, 2))


def _orthonormal(q: Array) -> tuple[Array, float]:
    return adjoint(q) @ q - np.eye(q.shape[1]), 1.0


def _potrf(op: Op, a: Array, factor: Array, info: Array) -> Residuals:
    a = hermitian(a, is_lower(op))
    if info:
        yield max(0, np.linalg.eigvalsh(a)[0]), _norm(a)
        return
    lower = np.tril(factor if is_lower(op) else adjoint(factor))
    yield lower @ adjoint(lower) - a, np.abs(lower) @ np.abs(lower).T
    yield lower.diagonal() - np.abs(lower.diagonal()), np.abs(lower.diagonal())


def _trsm(op: Op, a: Array, b: Array, *rest: Array) -> Residuals:
    system = triangular_system(op, a, b, *rest[:-1])
    x = system.oriented(rest[-1])
    if np.isfinite(x).all():
        yield system.matrix @ x - system.b, np.abs(system.matrix) @ np.abs(x) + np.abs(system.b)
    elif np.linalg.cond(system.matrix) * np.abs(b).max() < format_of(op.result.type.element).greatest ** 0.5:
        yield _IMPOSSIBLE


def _getrf(op: Op, a: Array, packed: Array, pivots: Array, info: Array) -> Residuals:
    lower, upper = lu_factors(packed)
    if (pivots < 1).any() or (pivots > len(a)).any() or bool(info) != (upper.diagonal() == 0).any():
        yield _IMPOSSIBLE
    yield lower @ upper - a[permutation(pivots - 1, len(a))], np.abs(lower) @ np.abs(upper)
    yield np.maximum(pivot_sizes(lower) - (2 if a.dtype.kind == "c" else 1), 0), 1.0


def _geqrf(op: Op, a: Array, packed: Array, taus: Array) -> Residuals:
    q = householder_product(packed, taus, len(taus))
    yield _orthonormal(q)
    yield q @ np.triu(packed[: len(taus)]) - a, np.linalg.norm(a, axis=0)


def _geqp3(op: Op, a: Array, fixed: Array, packed: Array, order: Array, taus: Array) -> Residuals:
    if sorted(order) != list(range(1, a.shape[1] + 1)):
        yield _IMPOSSIBLE
        return
    yield from _geqrf(op, a[:, order - 1], packed, taus)
    # The column norms that choose the pivots are updated step by step, and keep only half of their digits.
    sizes = np.abs(packed.diagonal())[np.count_nonzero(fixed) :]
    yield np.maximum(sizes[1:] - sizes[:-1] * 1.01, 0), _norm(a)


def _syevd(op: Op, a: Array, vectors: Array, values: Array, info: Array) -> Residuals:
    a = hermitian(a, is_lower(op))
    yield _IMPOSSIBLE if info else (values - np.linalg.eigvalsh(a), _norm(a))
    if has_vectors(op):
        yield _orthonormal(vectors)
        yield a @ vectors - vectors * values, _norm(a)


def _gesvd(op: Op, a: Array, _: Array, values: Array, u: Array, vh: Array, info: Array) -> Residuals:
    yield _IMPOSSIBLE if info else (values - svdvals(a), _norm(a))
    if has_vectors(op):
        u, vh = (vh, u) if backend_setting(op, "transposed") == "true" else (u, vh)
        v = vh if routine_of(op) == "gesvdj" else adjoint(vh)
        yield from (_orthonormal(u), _orthonormal(v))
        yield u[:, : len(values)] * values @ adjoint(v[:, : len(values)]) - a, _norm(a)


def _geev(op: Op, a: Array, *results: Array) -> Residuals:
    *parts, left, right, info = results
    values = parts[0] + 1j * parts[1] if len(parts) == 2 else parts[0]
    yield _IMPOSSIBLE if info else (values.sum() - a.trace(), len(a) * _norm(a))
    sides = {"right": (right, a, values), "left": (left, adjoint(a), values.conj())}
    asked = [
        arrays
        for side, arrays in sides.items()
        if backend_setting(op, f"compute_{side}") == "V" or backend_setting(op, side) == "true"
    ]
    for vectors, matrix, factors in asked:
        yield matrix @ vectors - vectors * factors, _norm(a)
        yield np.linalg.norm(vectors, axis=0) - 1, 1.0
    if not asked:
        for value in values:
            yield (svdvals(a - value * np.eye(len(a)))[-1], _norm(a)) if np.isfinite(value) else _IMPOSSIBLE


def _similar(a: Array, q: Array, form: Array) -> Residuals:
    yield _orthonormal(q)
    yield q @ form @ adjoint(q) - a, _norm(a)


def _gees(op: Op, a: Array, form: Array, vectors: Array, *rest: Array) -> Residuals:
    yield _IMPOSSIBLE if rest[-1] else (np.tril(form, -1 if a.dtype.kind == "c" else -2), 0.0)
    if has_vectors(op):
        yield from _similar(a, vectors, form)
    else:
        yield svdvals(np.nan_to_num(form)) - svdvals(a), _norm(a)


def _reflected_below_first_row(packed: Array, taus: Array) -> Array:
    q = np.eye(len(packed), dtype=packed.dtype)
    q[1:, 1:] = householder_product(packed[1:, :-1], taus, len(taus))
    return q


def _gehrd(op: Op, a: Array, packed: Array, taus: Array, info: Array) -> Residuals:
    yield from _similar(a, _reflected_below_first_row(packed, taus), np.triu(packed, -1))


def _sytrd(
    op: Op, a: Array, packed: Array, middle: Array, beside: Array, taus: Array, info: Array
) -> Residuals:
    a, form = hermitian(a, is_lower(op)), np.diag(middle) + np.diag(beside, 1) + np.diag(beside, -1)
    if not is_lower(op):
        a, form, packed, taus = map(np.flip, (a, form, packed, taus))
    yield from _similar(a, _reflected_below_first_row(packed, taus), form)


def _gtsv(op: Op, below: Array, middle: Array, above: Array, b: Array, *results: Array) -> Residuals:
    x, is_singular = (results[3], results[4] > 0) if len(results) > 1 else (results[0], False)
    if is_singular or not np.isfinite(x).all():
        a = np.diag(middle) + np.diag(above[:-1], 1) + np.diag(below[1:], -1)
        yield svdvals(a)[-1], _norm(a)
        return
    product = middle[:, np.newaxis] * x
    product[1:] += below[1:, np.newaxis] * x[:-1]
    product[:-1] += above[:-1, np.newaxis] * x[1:]
    yield product - b, np.abs(np.r_[below[1:], middle, above[:-1]]).max() * np.abs(x).max(axis=0)


_CHECKS: dict[str, Callable[..., Residuals]] = {
    "gees": _gees,
    "geev": _geev,
    "gehrd": _gehrd,
    "geqp3": _geqp3,
    "geqrf": _geqrf,
    "gesvd": _gesvd,
    "gesvdj": _gesvd,
    "getrf": _getrf,
    "gtsv": _gtsv,
    "potrf": _potrf,
    "syevd": _syevd,
    "sytrd": _sytrd,
    "trsm": _trsm,
}
