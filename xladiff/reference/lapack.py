"""Values for library calls. What a routine may choose, such as the sign of an eigenvector, is left open."""

from typing import Any

import numpy as np

from xladiff.errors import Unsupported
from xladiff.graph.ir import Op
from xladiff.reference import factorizations
from xladiff.reference.factorizations import adjoint, hermitian, identity_like, solve_lower, solve_upper
from xladiff.reference.liberties import Liberty
from xladiff.reference.library_calls import is_lower, routine_of, setting, spectral_roundoffs, target_of
from xladiff.reference.random_bits import threefry
from xladiff.reference.solves import Triangular, cholesky_factor, finish_matrices, roundoffs, typical_product
from xladiff.reference.step import Rule, Step, as_double
from xladiff.values.types import Array

_TRANSPOSES = {"N": "NO_TRANSPOSE", "T": "TRANSPOSE", "C": "ADJOINT"}


def _custom_call(step: Step, *operands: Array) -> Any:
    routine = routine_of(step.op)
    if routine not in _ROUTINES or not all(value.type.size for value in step.op.operands[:1]):
        raise Unsupported(f"the reference cannot evaluate {step.op.name} @{target_of(step.op)}")
    return _ROUTINES[routine](step, *operands)


def _first_failure(step: Step, fails: Array, is_unsure: Array, result: int) -> Array:
    """LAPACK's `info`."""
    step.take(Liberty.OPEN, is_unsure, result)
    return np.where(fails.any(-1), fails.argmax(-1) + 1, 0).astype(np.int32)


def _is_open(step: Step, shape: tuple[int, ...]) -> Array:
    """For each matrix, whether its first result is open as a whole."""
    mask = np.broadcast_to(step.masks.get(0, np.zeros((), np.uint16)), shape)
    return np.asarray((mask & Liberty.OPEN.bit != 0).all((-1, -2)))


def _potrf(step: Step, a: Array) -> list[Array]:
    factor = cholesky_factor(step, a, is_lower(step.op))
    fails = np.isnan(factor.diagonal(0, -2, -1))
    return [factor, _first_failure(step, fails, _is_open(step, a.shape), 1)]


def _trsm(step: Step, a: Array, b: Array, *alpha: Array) -> Array:
    return triangular_system(step.op, *(step.read(each, extended=True) for each in (a, b, *alpha))).solve(
        step
    )


def triangular_system(op: Op, a: Array, b: Array, alpha: Array | int = 1) -> Triangular:
    side, unit, transpose = (setting(op, name) for name in ("side", "diag", "trans_x"))
    return Triangular.of(
        a, b * alpha, left=side == "L", lower=is_lower(op), unit=unit == "U", transpose=_TRANSPOSES[transpose]
    )


def _getrf(step: Step, a: Array) -> list[Array]:
    packed, pivots = factorizations.lu(step.read(a, extended=True))
    limit = _limit_of_lu(step, as_double(packed))
    # A multiplier as large as its pivot means that rounding may choose the other row.
    is_tie = np.tril(np.abs(packed) + limit >= 1, -1)[..., 1:].any((-1, -2)) & (packed.dtype.kind != "c")
    is_unsure = is_tie | ~np.isfinite(limit).all((-1, -2))
    step.take(Liberty.OPEN, np.broadcast_to(is_unsure[..., np.newaxis], pivots.shape), 1)
    step.take(Liberty.OPEN, np.broadcast_to(is_unsure[..., np.newaxis, np.newaxis], a.shape), 0)
    info = _first_failure(step, packed.diagonal(0, -2, -1) == 0, is_unsure, 2)
    return [finish_matrices(step, packed, limit), pivots + 1, info]


def _limit_of_lu(step: Step, packed: Array) -> Array:
    rank, (lower, upper) = min(packed.shape[-2:]), factorizations.lu_factors(packed)
    left, right = lower[..., :rank, :], upper[..., :rank]
    left_inverse, right_inverse = (
        solve_lower(left, identity_like(left)),
        solve_upper(right, identity_like(right)),
    )
    moved = roundoffs(step, rank) * typical_product(lower, upper)
    relative = typical_product(left_inverse, moved[..., :rank, :rank], right_inverse)
    of_left, of_right = (
        typical_product(left, np.tril(relative, -1)),
        typical_product(np.triu(relative), right),
    )
    below = moved[..., rank:, :rank] + typical_product(lower[..., rank:, :], of_right)
    beside = moved[..., :rank, rank:] + typical_product(of_left, upper[..., rank:])
    limit = np.zeros(packed.shape)
    limit[..., :rank, :rank] = of_left + of_right
    limit[..., rank:, :rank] = typical_product(below, right_inverse)
    limit[..., :rank, rank:] = typical_product(left_inverse, beside)
    return limit


def _geqrf(step: Step, a: Array) -> list[Array]:
    packed, taus = factorizations.householder_qr(step.read(a, extended=True))
    rank, upper = taus.shape[-1], np.triu(as_double(packed))
    moved = roundoffs(step, a.shape[-2]) * np.linalg.norm(upper, axis=-2, keepdims=True)
    inverse = solve_upper(upper[..., :rank, :rank], identity_like(upper[..., :rank, :rank]))
    # How far each reflector may have turned, with those before it.
    turned = 2 * np.maximum.accumulate(typical_product(moved[..., :rank], inverse), -1)
    limit = np.zeros(a.shape)
    limit[..., :rank] = np.tril(np.broadcast_to(turned, (*a.shape[:-1], rank)), -1)
    limit[..., :rank, :] += np.triu(moved * (1 + turned.swapaxes(-1, -2) / roundoffs(step, a.shape[-2])))
    # A column whose first element is about zero may be reflected to either side.
    is_unsure = ~(np.abs(taus.real - 1) > turned[..., 0, :])[..., 1:].all(-1)[..., np.newaxis, np.newaxis]
    step.take(Liberty.OPEN, np.broadcast_to(is_unsure, a.shape), 0)
    return [
        finish_matrices(step, packed, limit),
        _finish_row(step, taus, turned[..., 0, :], is_unsure[..., 0], 1),
    ]


def _finish_row(step: Step, row: Array, limit: Array, is_open: Array, result: int) -> Array:
    step.take(Liberty.ORDER, result=result)
    step.take(Liberty.OPEN, np.broadcast_to(is_open, row.shape), result)
    step.allow(np.broadcast_to(limit, row.shape), result)
    return step.finish(row, result=result)


def _orgqr(step: Step, packed: Array, taus: Array) -> Array:
    packed, taus = (step.read(each, extended=True) for each in (packed, taus))
    q = factorizations.householder_product(packed, taus, packed.shape[-1])
    return finish_matrices(step, q, np.full(q.shape, roundoffs(step, packed.shape[-2])))


def _finite(a: Array) -> tuple[Array, Array]:
    is_broken = ~np.isfinite(a).all((-1, -2))
    return np.where(is_broken[..., np.newaxis, np.newaxis], 0, a), is_broken


def _spectrum(step: Step, a: Array, left: Array, right: Array, is_broken: Array) -> Array:
    """As Rayleigh quotients, which have twice the digits of the vectors."""
    left, right = left.astype(a.dtype), right.astype(a.dtype)
    lengths = np.sqrt(np.square(np.abs(left)).sum(-2) * np.square(np.abs(right)).sum(-2))
    values = (left.conj() * (a @ right)).sum(-2).real / lengths
    limit = spectral_roundoffs(step.op, max(a.shape[-2:])) * np.abs(values).max(-1, keepdims=True)
    return _finish_row(step, values, limit, is_broken[..., np.newaxis], 1)


def _any_valid(step: Step, value: Array, result: int) -> Array:
    step.take(Liberty.OPEN, result=result)
    shape = step.op.results[result].type.shape
    return step.finish(value if value.shape == shape else np.zeros(shape, value.dtype), result=result)


def _syevd(step: Step, a: Array) -> list[Array]:
    a, is_broken = _finite(hermitian(step.read(a, extended=True), is_lower(step.op)))
    vectors = np.linalg.eigh(as_double(a))[1]
    info = _first_failure(step, is_broken[..., np.newaxis], is_broken, 2)
    return [_any_valid(step, vectors, 0), _spectrum(step, a, vectors, vectors, is_broken), info]


def _gesvd(step: Step, a: Array) -> list[Array]:
    a, is_broken = _finite(step.read(a, extended=True))
    rank, sides = min(a.shape[-2:]), [value.type.shape[-2:] for value in step.op.results[2:4]]
    u, _, vh = np.linalg.svd(as_double(a), full_matrices=all(len(set(side)) == 1 for side in sides))
    values = _spectrum(step, a, u[..., :rank], adjoint(vh)[..., :rank], is_broken)
    vectors = [u, adjoint(vh) if routine_of(step.op) == "gesvdj" else vh]
    vectors = vectors[::-1] if setting(step.op, "transposed") == "true" else vectors
    info = _first_failure(step, is_broken[..., np.newaxis], is_broken, 4)
    return [_any_valid(step, a, 0), np.abs(values), *map(_any_valid, [step] * 2, vectors, (2, 3)), info]


_ROUTINES: dict[str, Rule] = {
    "geqrf": _geqrf,
    "gesvd": _gesvd,
    "gesvdj": _gesvd,
    "getrf": _getrf,
    "lu_pivots_to_permutation": lambda step, x: factorizations.permutation(x, step.op.result.type.shape[-1]),
    "orgqr": _orgqr,
    "potrf": _potrf,
    "syevd": _syevd,
    "threefry2x32": lambda step, *words: threefry(*words),
    "trsm": _trsm,
}
RULES: dict[str, Rule] = {"custom_call": _custom_call}
