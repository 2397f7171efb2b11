"""Dense linear algebra on stacks of matrices, with LAPACK's conventions. NumPy's own lacks long double."""

import math
from collections.abc import Sequence

import numpy as np

from xladiff.base import Array


def adjoint(a: Array) -> Array:
    return a.swapaxes(-1, -2).conj()


def identity_like(a: Array, columns: int | None = None) -> Array:
    """A stack of identity matrices with the rows of `a`, square unless `columns` is given."""
    eye = np.eye(a.shape[-2], columns, dtype=a.dtype)
    return np.broadcast_to(eye, (*a.shape[:-2], *eye.shape)).copy()


def hermitian(a: Array, lower: bool) -> Array:
    """The matrix that one triangle stands for."""
    strict = np.tril(a, -1) if lower else np.triu(a, 1)
    return np.asarray(strict + adjoint(strict) + np.tril(np.triu(a.real)))


def solve_lower(lower: Array, b: Array) -> Array:
    """Solve `lower @ x = b` by forward substitution."""
    x = np.array(b, np.result_type(lower, b))
    for at in range(lower.shape[-1]):
        row = slice(at, at + 1)
        x[..., row, :] = (x[..., row, :] - lower[..., row, :at] @ x[..., :at, :]) / lower[..., row, row]
    return x


def solve_upper(upper: Array, b: Array) -> Array:
    return solve_lower(np.ascontiguousarray(upper[..., ::-1, ::-1]), b[..., ::-1, :])[..., ::-1, :]


def solve_tridiagonal(diagonals: Sequence[Array], b: Array) -> Array:
    """Solve with partial pivoting. The diagonals are equally long, so the outer two have an unused end."""
    below, middle, above = (np.moveaxis(diagonal, -1, 0)[..., np.newaxis] for diagonal in diagonals)
    sides, zero = np.moveaxis(b, -2, 0), np.zeros_like(middle[0])
    # A row is its three elements from the diagonal on, and its right sides.
    row, rows = np.concatenate([middle[0], above[0], zero, sides[0]], -1), []
    for at in range(1, len(middle)):
        other = np.concatenate([below[at], middle[at], above[at], sides[at]], -1)
        swap = pivot_sizes(other[..., :1]) > pivot_sizes(row[..., :1])
        row, other = np.where(swap, other, row), np.where(swap, row, other)
        rows.append(row)
        other = other - other[..., :1] / row[..., :1] * row
        row = np.concatenate([other[..., 1:3], zero, other[..., 3:]], -1)
    x = [np.zeros_like(sides[0])] * 2
    for upper in reversed([*rows, row]):
        x.append((upper[..., 3:] - upper[..., 1:2] * x[-1] - upper[..., 2:3] * x[-2]) / upper[..., :1])
    return np.stack(x[:1:-1], -2)


def cholesky(a: Array) -> Array:
    """The lower factor. Its columns are NaN from the first pivot that is not positive."""
    factor = np.zeros_like(a)
    for at in range(a.shape[-1]):
        own = slice(at, at + 1)
        column = a[..., at:, own] - factor[..., at:, :at] @ adjoint(factor[..., own, :at])
        pivot = column[..., :1, :].real
        factor[..., own, own] = root = np.sqrt(np.where(pivot > 0, pivot, np.nan))
        factor[..., at + 1 :, own] = column[..., 1:, :] / root
    return factor


def lu(a: Array) -> tuple[Array, Array]:
    """Both factors in one matrix, and the row that each row was swapped with, counted from 0."""
    *batch, rows, columns = a.shape
    stack = a.reshape(math.prod(batch), rows, columns).copy()
    pivots, every = np.zeros((len(stack), min(rows, columns)), np.int32), np.arange(len(stack))
    for at in range(pivots.shape[1]):
        own, rest = slice(at, at + 1), slice(at + 1, None)
        stack[:, at:, own] -= stack[:, at:, :at] @ stack[:, :at, own]
        pivots[:, at] = best = at + pivot_sizes(stack[:, at:, at]).argmax(1)
        stack[every, at], stack[every, best] = stack[every, best], stack[every, at]
        stack[:, own, rest] -= stack[:, own, :at] @ stack[:, :at, rest]
        stack[:, rest, own] /= np.where(stack[:, own, own] == 0, 1, stack[:, own, own])
    return stack.reshape(a.shape), pivots.reshape(*batch, pivots.shape[1])


def pivot_sizes(x: Array) -> Array:
    """The magnitude by which LAPACK chooses a pivot."""
    return np.asarray(np.abs(x.real) + np.abs(x.imag))


def lu_factors(packed: Array) -> tuple[Array, Array]:
    """L and U, from the one matrix that `lu` returns."""
    rank = min(packed.shape[-2:])
    return np.tril(packed[..., :rank], -1) + identity_like(packed, rank), np.triu(packed[..., :rank, :])


def permutation(pivots: Array, size: int) -> Array:
    """The order of the rows after the swaps that `lu` returns."""
    stack = pivots.reshape(math.prod(pivots.shape[:-1]), pivots.shape[-1])
    order, every = np.tile(np.arange(size, dtype=np.int32), (len(stack), 1)), np.arange(len(stack))
    for at, other in enumerate(stack.T[:size]):
        other = np.where((other >= 0) & (other < size), other, at)
        order[every, at], order[every, other] = order[every, other], order[every, at]
    return order.reshape(*pivots.shape[:-1], size)


def householder_qr(a: Array) -> tuple[Array, Array]:
    """R with the reflectors packed below it, and the reflectors' scalar factors."""
    packed, taus = a.copy(), np.zeros((*a.shape[:-2], min(a.shape[-2:])), a.dtype)
    for at in range(taus.shape[-1]):
        column = packed[..., at:, at]
        head, tail = column[..., 0].copy(), np.square(np.abs(column[..., 1:])).sum(-1)
        is_done = (tail == 0) & (head.imag == 0)
        beta = np.where(is_done, head.real, -np.copysign(np.sqrt(np.abs(head) ** 2 + tail), head.real))
        taus[..., at] = np.where(is_done, 0, (beta - head) / beta)
        column /= np.where(is_done, 1, head - beta)[..., np.newaxis]
        column[..., 0] = beta
        _reflect(packed[..., at:, at + 1 :], column, taus[..., at].conj())
    return packed, taus


def householder_product(packed: Array, taus: Array, columns: int) -> Array:
    """The first `columns` columns of Q, from what `householder_qr` returns."""
    q = identity_like(packed, columns)
    for at in reversed(range(taus.shape[-1])):
        _reflect(q[..., at:, at:], packed[..., at:, at], taus[..., at])
    return q


def _reflect(block: Array, column: Array, tau: Array) -> None:
    vector = column[..., np.newaxis].copy()
    vector[..., 0, :] = 1
    block -= np.asarray(tau)[..., np.newaxis, np.newaxis] * vector * (adjoint(vector) @ block)
