"""The rules of LAPACK's factorizations and solvers. A free choice, like a nearly tied pivot, is open."""

from collections.abc import Sequence

import numpy as np

from xladiff.base import Array
from xladiff.ir import Op
from xladiff.ops.freedoms import NONE, SpecFreedom
from xladiff.ops.library_calls import backend_setting, is_lower, library_call
from xladiff.ops.linalg import factorizations
from xladiff.ops.linalg.factorizations import adjoint, identity_like, pivot_sizes, solve_lower, solve_upper
from xladiff.ops.linalg.products import multiply
from xladiff.ops.linalg.solves import (
    TriangularSystem,
    cholesky_factor,
    finish_matrices,
    finish_row,
    first_failure,
    roundoffs,
    typical_product,
)
from xladiff.ops.op_def import ANY, OpDef, Role
from xladiff.ops.precision import widen
from xladiff.ops.step import Step, as_double

_TRANSPOSES = {"N": "NO_TRANSPOSE", "T": "TRANSPOSE", "C": "ADJOINT"}
_NEARLY_SINGULAR = 0.1  # a relative error of the solution, past which a pivot may be tiny


def _is_open(step: Step, shape: tuple[int, ...]) -> Array:
    """For each matrix, whether its first result is open as a whole."""
    mask = np.broadcast_to(step.masks.get(0, NONE), shape)
    return np.asarray((mask & SpecFreedom.OPEN.bit != 0).all((-1, -2)))


def _potrf(step: Step, a: Array) -> list[Array]:
    factor = cholesky_factor(step, step.read(a, extended=True), is_lower(step.op))
    fails = np.isnan(factor.diagonal(0, -2, -1))
    return [factor, first_failure(step, fails, _is_open(step, a.shape), 1)]


def _trsm(step: Step, *operands: Array) -> Array:
    system = triangular_system(step.op, *(step.read(operand, extended=True) for operand in operands))
    return system.solve(step)


def triangular_system(op: Op, a: Array, b: Array, alpha: Array | int = 1) -> TriangularSystem:
    """The system that a call of `trsm` solves."""
    side, unit, transpose = (backend_setting(op, name) for name in ("side", "diag", "trans_x"))
    return TriangularSystem.of(
        a, b * alpha, left=side == "L", lower=is_lower(op), unit=unit == "U", transpose=_TRANSPOSES[transpose]
    )


def _getrf(step: Step, a: Array) -> list[Array]:
    packed, pivots = factorizations.lu(step.read(a, extended=True))
    limit = _limit_of_lu(step, as_double(packed))
    # An element that was as large as its pivot means that rounding may choose the other row.
    rank, diagonal = pivots.shape[-1], packed.diagonal(0, -2, -1)[..., np.newaxis, :]
    rivals = pivot_sizes(packed[..., :rank] * diagonal) / pivot_sizes(diagonal) + limit[..., :rank]
    is_tie = np.tril(rivals >= 1, -1)[..., 1:].any((-1, -2))
    is_unsure = np.asarray(is_tie | ~np.isfinite(limit).all((-1, -2)))
    step.mark(SpecFreedom.OPEN, np.broadcast_to(is_unsure[..., np.newaxis], pivots.shape), 1)
    step.mark(SpecFreedom.OPEN, np.broadcast_to(is_unsure[..., np.newaxis, np.newaxis], a.shape), 0)
    info = first_failure(step, diagonal[..., 0, :] == 0, is_unsure, 2)
    return [finish_matrices(step, packed, limit), pivots + 1, info]


def _limit_of_lu(step: Step, packed: Array) -> Array:
    """How far the roundings of an elimination may move each element of the packed factors, to first order."""
    rank, (lower, upper) = min(packed.shape[-2:]), factorizations.lu_factors(packed)
    left, right = lower[..., :rank, :], upper[..., :rank]
    left_inverse = solve_lower(left, identity_like(left))
    right_inverse = solve_upper(right, identity_like(right))
    moved = roundoffs(step, rank) * typical_product(lower, upper)
    relative = typical_product(left_inverse, moved[..., :rank, :rank], right_inverse)
    of_left = typical_product(left, np.tril(relative, -1))
    of_right = typical_product(np.triu(relative), right)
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
    step.mark(SpecFreedom.OPEN, np.broadcast_to(is_unsure, a.shape), 0)
    return [
        finish_matrices(step, packed, limit),
        finish_row(step, taus, turned[..., 0, :], is_unsure[..., 0], 1),
    ]


def _orgqr(step: Step, packed: Array, taus: Array) -> Array:
    packed, taus = (step.read(operand, extended=True) for operand in (packed, taus))
    q = factorizations.householder_product(packed, taus, packed.shape[-1])
    return finish_matrices(step, q, np.full(q.shape, roundoffs(step, packed.shape[-2])))


def _ormqr(step: Step, packed: Array, taus: Array, c: Array) -> Array:
    packed, taus, c = (step.read(operand, extended=True) for operand in (packed, taus, c))
    q, is_left = (
        factorizations.householder_product(packed, taus, packed.shape[-2]),
        backend_setting(step.op, "left"),
    )
    q = adjoint(q) if backend_setting(step.op, "transpose") == "true" else q
    product, axis = (q @ c, -2) if is_left == "true" else (c @ q, -1)
    limit = roundoffs(step, packed.shape[-2]) * np.linalg.norm(as_double(c), axis=axis, keepdims=True)
    return finish_matrices(step, product, np.broadcast_to(limit, c.shape))


def _syrk(step: Step, a: Array, c: Array, alpha: Array, beta: Array) -> Array:
    """`alpha * a @ a.T + beta * c`, of which only the lower triangle is written."""
    a = a.swapaxes(-1, -2) if backend_setting(step.op, "transpose") == "true" else a
    product = multiply(step, *[a.reshape(-1, *a.shape[-2:])] * 2)
    alpha, beta = step.read(alpha, extended=True), step.read(beta, extended=True)
    scaled, kept = alpha * product.total.reshape(c.shape), np.where(beta == 0, 0, beta * step.read(c))
    limit = np.abs(alpha) * np.broadcast_to(product.limit, product.total.shape).reshape(c.shape)
    step.mark(SpecFreedom.OPEN, np.broadcast_to(~np.tri(c.shape[-1], dtype=bool), c.shape), 0)
    return finish_matrices(step, scaled + kept, limit + roundoffs(step, 0) * (np.abs(scaled) + np.abs(kept)))


def _cholesky_update(step: Step, upper: Array, row: Array) -> list[Array]:
    rows = np.vstack([np.triu(step.read(upper, extended=True)), step.read(row, extended=True)])
    step.mark(SpecFreedom.OPEN, result=1)
    return [cholesky_factor(step, adjoint(rows) @ rows, lower=False), row]


def _gtsv(step: Step, *operands: Array) -> Array | list[Array]:
    """LAPACK also gives back what is left of the three diagonals, and `info`; cuSPARSE does not."""
    *diagonals, b = (step.read(operand, extended=True) for operand in operands)
    x, limit, is_cusparse = factorizations.solve_tridiagonal(diagonals, b), None, len(step.op.results) == 1
    if step.model is not None:
        sizes = np.abs(x).max(-2, keepdims=True, initial=0)
        limit = np.broadcast_to(_tridiagonal_error(step, diagonals) * sizes, x.shape)
    if is_cusparse:
        return finish_matrices(step, x, limit)
    for at in range(3):
        step.mark(SpecFreedom.OPEN, result=at)
    is_singular = np.asarray(~np.isfinite(x).all((-1, -2)))
    info = first_failure(step, is_singular[..., np.newaxis], is_singular, 4)
    return [*operands[:3], finish_matrices(step, x, limit, 3), info]


def _tridiagonal_error(step: Step, diagonals: Sequence[Array]) -> Array:
    """The relative error of each system's solution, with its condition estimated from a few sign patterns."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (diagonals[0].shape[-1], 8))
    signs[:, 0], signs[:, 1] = 1, (-1) ** np.arange(len(signs))
    probes = factorizations.solve_tridiagonal(diagonals, np.broadcast_to(signs, (*diagonals[0].shape, 8)))
    condition = np.abs(probes).max((-1, -2)) * np.abs(diagonals).max((0, -1))
    return np.asarray(roundoffs(step, 3) * condition)[..., np.newaxis, np.newaxis]


def _perturbed_gtsv(step: Step, *operands: Array) -> Array | list[Array]:
    """A `gtsv` that moves tiny pivots away from zero, by an amount that jax does not fix."""
    error = _tridiagonal_error(step, [widen(diagonal) for diagonal in operands[:3]])
    step.mark(SpecFreedom.OPEN, np.broadcast_to(~(error < _NEARLY_SINGULAR), operands[3].shape))
    return _gtsv(step, *operands)


def _allocate(step: Step) -> Array:
    step.mark(SpecFreedom.OPEN)
    return np.zeros(step.op.result.type.shape, step.op.result.type.element.dtype)


def _permutation(step: Step, pivots: Array) -> Array:
    return factorizations.permutation(pivots, step.op.result.type.shape[-1])


OPS = [
    OpDef("@AllocateBuffer", ANY, _allocate, role=Role.OTHER),
    library_call("cholesky_update", _cholesky_update),
    library_call("geqrf", _geqrf),
    library_call("getrf", _getrf),
    library_call("gtsv", _gtsv),
    library_call("lu_pivots_to_permutation", _permutation),
    library_call("orgqr", _orgqr),
    library_call("ormqr", _ormqr),
    library_call("potrf", _potrf),
    library_call("syrk", _syrk),
    library_call("tridiagonal_solve_perturbed", _perturbed_gtsv),  # on a GPU
    library_call("tridiagonal_solve_perturbed_ffi", _perturbed_gtsv),
    library_call("trsm", _trsm),
]
