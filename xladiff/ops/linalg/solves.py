"""cholesky and triangular_solve, with limits that follow the condition of their matrices.

A stable algorithm gives the exact result for a matrix that is off by the roundings of its sums. The limits
carry those through the inverse, to first order.
"""

import functools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.ir import Op, Value, enum, flag, with_sizes
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.linalg import factorizations
from xladiff.ops.linalg.factorizations import adjoint, hermitian, identity_like, solve_lower, solve_upper
from xladiff.ops.op_def import INEXACT, OpDef, Role, expect
from xladiff.ops.precision import format_of
from xladiff.ops.sampling import data
from xladiff.ops.sampling.factors import triangle
from xladiff.ops.sampling.operands import some
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Step, as_double


def roundoffs(step: Step, terms: int) -> float:
    """The relative error of a sum of that many products."""
    return (4 + 2 * math.sqrt(terms)) * format_of(step.op.operands[0].type.element).roundoff


def typical_product(*matrices: Array) -> Array:
    """The typical size of each element of the matrices' product, if its terms have random signs."""
    sizes = [np.abs(as_double(matrix)) for matrix in matrices]
    scales = [size.max((-1, -2), keepdims=True, initial=1e-300) for size in sizes]
    squares = (np.square(size / scale) for size, scale in zip(sizes, scales, strict=True))
    return np.asarray(np.sqrt(functools.reduce(np.matmul, squares)) * math.prod(scales))


def finish_matrices(step: Step, value: Array, limit: Array | None, result: int = 0) -> Array:
    """Round a result and allow its error. Libraries differ on a matrix with a NaN, so that is left open."""
    step.mark(SpecFreedom.ORDER, result=result)
    is_broken = ~np.isfinite(value).all((-1, -2), keepdims=True)
    if limit is not None:
        step.allow(limit, result)
        is_broken |= ~np.isfinite(limit).all((-1, -2), keepdims=True)
    step.mark(SpecFreedom.OPEN, np.broadcast_to(is_broken, value.shape), result)
    return step.finish(value, result=result)


def finish_row(step: Step, row: Array, limit: Array, is_open: Array, result: int) -> Array:
    """As `finish_matrices`, for a result with one vector for each matrix."""
    step.mark(SpecFreedom.ORDER, result=result)
    step.mark(SpecFreedom.OPEN, np.broadcast_to(is_open, row.shape), result)
    step.allow(np.broadcast_to(limit, row.shape), result)
    return step.finish(row, result=result)


def first_failure(step: Step, fails: Array, is_unsure: Array, result: int) -> Array:
    """LAPACK's `info`: the position, from 1, of each matrix's first failure, or 0."""
    step.mark(SpecFreedom.OPEN, is_unsure, result)
    return np.where(fails.any(-1), fails.argmax(-1) + 1, 0).astype(np.int32)


@dataclass(frozen=True)
class TriangularSystem:
    """A system `matrix @ x = b`, which stands for its transpose if the op has the matrix on the right."""

    matrix: Array
    b: Array
    is_lower: bool
    is_left: bool

    @staticmethod
    def of(a: Array, b: Array, *, left: bool, lower: bool, unit: bool, transpose: str) -> "TriangularSystem":
        a = np.tril(a, -unit) if lower else np.triu(a, int(unit))
        a = a + identity_like(a) if unit else a
        a = a.conj() if transpose == "ADJOINT" else a
        if (transpose != "NO_TRANSPOSE") == left:
            a, lower = a.swapaxes(-1, -2), not lower
        return TriangularSystem(a, b if left else b.swapaxes(-1, -2), lower, left)

    def oriented(self, x: Array) -> Array:
        return x if self.is_left else x.swapaxes(-1, -2)

    def solve(self, step: Step) -> Array:
        solve = solve_lower if self.is_lower else solve_upper
        x, limit = solve(self.matrix, self.b), None
        if step.model is not None:
            matrix = as_double(self.matrix)
            inverse = solve(matrix, identity_like(matrix))
            # XLA multiplies by the inverses of blocks, whose terms may cancel where substitution's do not.
            sizes = np.abs(x) + typical_product(inverse, self.b)
            limit = self.oriented(roundoffs(step, matrix.shape[-1]) * typical_product(inverse, matrix, sizes))
        return finish_matrices(step, self.oriented(x), limit)


def _triangular_solve(step: Step, a: Array, b: Array) -> Array:
    system = TriangularSystem.of(
        step.read(a, extended=True),
        step.read(b, extended=True),
        left=flag(step.op, "left_side"),
        lower=flag(step.op, "lower"),
        unit=flag(step.op, "unit_diagonal"),
        transpose=enum(step.op, "transpose_a"),
    )
    return system.solve(step)


def cholesky_factor(step: Step, a: Array, lower: bool) -> Array:
    """The finished Cholesky factor of `a`, which comes from `step.read`. Its other triangle is left open."""
    factor, limit = factorizations.cholesky(hermitian(a, lower)), None
    if step.model is not None:
        plain = as_double(factor)
        inverse = solve_lower(plain, identity_like(plain))
        moved = np.abs(plain) @ adjoint(np.abs(plain)) * roundoffs(step, a.shape[-1])
        relative = np.tril(typical_product(inverse, moved, adjoint(inverse)))
        limit = typical_product(plain, np.where(relative < 0.5, relative, np.inf))
    if not lower:
        factor, limit = adjoint(factor), None if limit is None else adjoint(limit)
    other = ~np.tri(a.shape[-1], dtype=bool)
    step.mark(SpecFreedom.OPEN, np.broadcast_to(other if lower else other.T, a.shape), 0)
    return finish_matrices(step, factor, limit)


def _cholesky(step: Step, a: Array) -> Array:
    return cholesky_factor(step, step.read(a, extended=True), flag(step.op, "lower"))


def _types(op: Op) -> list[TensorType]:
    """A `cholesky` has one operand, which is both `a` and `b` here."""
    a, b = op.operands[0].type, op.operands[-1].type
    expect(op, a.element.is_inexact and a.element is b.element, "floats or complex numbers of one type")
    expect(op, len(b.shape) >= 2, "matrices")
    size = b.shape[-2 if flag(op, "left_side") else -1]
    expect(op, a.shape == (*b.shape[:-2], size, size), f"square matrices of size {size}")
    return [b]


def _sample_cholesky(s: Sampler, kind: str, x: Value) -> Value:
    root = triangle(s, x)
    square = hermitian(root @ adjoint(root), lower=True)
    return s.emit(kind, [s.leaf(data.cast(square, x.type.element))], {"lower": not s.unusual()})


def _sample_triangular_solve(s: Sampler, kind: str, x: Value) -> Value:
    matrix, element = triangle(s, x), x.type.element
    is_right, is_upper, has_unit_diagonal = (s.unusual() for _ in range(3))
    transpose = s.rng.choice(("TRANSPOSE", "ADJOINT")) if s.unusual() else "NO_TRANSPOSE"
    a = s.leaf(data.cast(matrix.swapaxes(-1, -2) if is_upper else matrix, element))
    b = some(s, TensorType(with_sizes(matrix.shape, matrix.ndim - 1 - is_right, s.size()), element))
    flags = {"left_side": not is_right, "lower": not is_upper, "unit_diagonal": has_unit_diagonal}
    return s.emit(kind, [a, b], {**flags, "transpose_a": f"#stablehlo<transpose {transpose}>"})


_solving = partial(OpDef, role=Role.TRANSFORM, types=_types, least_rank=2)

OPS = [
    _solving("cholesky", INEXACT, _cholesky, sample=_sample_cholesky),
    _solving("triangular_solve", INEXACT, _triangular_solve, sample=_sample_triangular_solve),
]
