"""Evaluates one op in two ways: as a machine rounds it, and in far more precision than its type has."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from xladiff.base import Array, Element, TensorType, element_named
from xladiff.ir import Block, Graph, Op, Value, captured, computed_once, retyped
from xladiff.ops import (
    Role,
    Step,
    as_double,
    at_least_single,
    definition,
    flushed,
    format_of,
    is_flushable,
    is_long_double,
    is_quantizing,
    matrices_of,
    may_round,
    monoids,
    narrow,
    routine_of,
    scatter_targets,
    terms_of,
    widen,
)
from xladiff.oracle import Budget, OpEvaluator, compute

F32, F64 = element_named("f32"), element_named("f64")
_CHAIN = 32  # terms that XLA adds one after another, at each level of a reduction's tree
_MOST_TERMS_IN_TURN = 1 << 12  # a product with more terms than this in all goes to BLAS
_UFUNCS = {"add": np.add, "multiply": np.multiply}


@computed_once
def role_of(op: Op) -> Role:
    """The op's role. A call of a library routine, such as LAPACK's, counts as a transform."""
    return Role.TRANSFORM if routine_of(op) else definition(op).role


@computed_once
def monoid_of(op: Op) -> str | None:
    """`add`, `maximum` and so on, if the op's region is just one such op."""
    kinds = monoids(op.regions[-1]) if op.regions else None
    return kinds[0] if kinds and len(kinds) == 1 else None


class Arithmetic:
    def __init__(self, graph: Graph, budget: Budget) -> None:
        self._strict = OpEvaluator(graph.functions, budget=budget)
        self._precise = OpEvaluator(graph.functions, precise=True, budget=budget)
        self._random = np.random.default_rng(0)
        self.rounds = functools.cache(may_round)
        self.widened = functools.cache(_widened)

    def step(self, op: Op) -> Step:
        return self._precise.step(op, {})

    def precise(
        self, op: Op, operands: Sequence[Array], outer: Mapping[Value, Array], extended: bool
    ) -> list[Array]:
        """The op's results in long double, if `extended` or if the op is in f64, and else in f64."""
        extended = extended if self.rounds(op) else any(map(is_long_double, operands))
        step = self._precise.step(self.widened(op, F64) if extended else op, outer)
        if self.rounds(op) and not step.is_double:
            operands = [as_double(each) if is_long_double(each) else each for each in operands]
        return compute(step, operands)

    def rounded(self, op: Op, operands: Sequence[Array], outer: Mapping[Value, Array]) -> list[Array]:
        """The op's results as a machine gives them: sums and factorizations round on the way too."""
        step = self._strict.step(op, outer)
        if not self.rounds(op):
            return compute(step, operands)
        role, results = role_of(op), None
        if role is not Role.ELEMENTWISE and all(each.size for each in operands):
            if role is Role.CONTRACTION and all(v.type.element.is_inexact for v in op.operands[:2]):
                results = _contraction(op, operands)
            elif role is Role.TRANSFORM:
                results = self._backward_stable(step, operands)
            elif (ufunc := _UFUNCS.get(monoid_of(op) or "")) is not None:
                results = _accumulation(step, ufunc, operands)
        pairs = zip(results or compute(step, operands), op.results, strict=True)
        return [_flushed(array, value.type.element) for array, value in pairs]

    def _backward_stable(self, step: Step, operands: Sequence[Array]) -> list[Array]:
        """A good algorithm gives the exact result for operands that are off by one rounding."""
        elements = [value.type.element for value in step.op.operands]
        results = compute(step, list(map(self.jittered, operands, elements)))
        if all(value.type.element.is_inexact or not value.type.shape for value in step.op.results):
            return results
        # A tie between pivots is no loss of digits, so it must go the way that it goes without the noise.
        plain = compute(step, operands)
        is_tie = any(a.dtype.kind == "i" and (a != b).any() for a, b in zip(plain, results, strict=True))
        return plain if is_tie and all(np.isfinite(each).all() for each in results) else results

    def jittered(self, array: Array, element: Element) -> Array:
        """The array in a wider type, with each element moved by up to one rounding of `element`."""
        if not element.is_inexact:
            return array
        noise = np.asarray(self._random.uniform(-1, 1, array.shape) * format_of(element).roundoff)
        wide = array.astype(np.result_type(array, np.longdouble)) if element.part == F64 else widen(array)
        return np.asarray(wide * (1 + noise.astype(wide.real.dtype)))


def _widened(op: Op, wide: Element) -> Op:
    """The op with `wide` for each narrower float type, or the op itself if that would change its meaning."""

    def change(value: Value) -> TensorType:
        element = value.type.element
        if not element.is_inexact or element.part.bits >= wide.bits:
            return value.type
        return TensorType(value.type.shape, wide if element.kind == "float" else element_named("complex128"))

    is_closed = not captured(op) and all(
        inner.kind != "func.call" and inner.literal is None for each in op.regions for inner in each.walk()
    )
    if not is_closed or not op.operands or definition(op).reads_bits or quantizes(op):
        return op
    if all(change(value) == value.type for value in (*op.operands, *op.results)):
        return op
    return retyped(Graph(Block((), (op,), ())), change, lambda each: each).main.ops[0]


def quantizes(op: Op) -> bool:
    target = op.result.type.element if op.kind == "convert" else None
    return target is not None and target.is_inexact and is_quantizing(target)


def _contraction(op: Op, operands: Sequence[Array]) -> list[Array]:
    element, found = op.result.type.element, matrices_of(op, *operands)
    dtype = np.result_type(*(_accumulator(value.type.element) for value in (*op.operands[:2], op.result)))
    products = [_product(a.astype(dtype, copy=False), b.astype(dtype, copy=False)) for a, b in found.pairs]
    total = found.assemble(products)
    return [narrow(total if element.kind == "complex" else total.real, element)]


def _product(a: Array, b: Array) -> Array:
    """A small product adds its terms in turn, since the order of a BLAS differs between machines."""
    if a.size * b.shape[1] > _MOST_TERMS_IN_TURN or a.shape[2] > _CHAIN:
        return np.asarray(a @ b.swapaxes(1, 2))
    return np.asarray(np.add.accumulate(a[:, :, np.newaxis] * b[:, np.newaxis], axis=-1)[..., -1])


def _accumulator(element: Element) -> np.dtype[np.generic]:
    return element.dtype if element.kind == "complex" else at_least_single(element).dtype


def _accumulation(step: Step, ufunc: np.ufunc, operands: Sequence[Array]) -> list[Array] | None:
    """A reduction as a tree in its own type, or a scatter update by update. None for other ops."""
    op = step.op
    if operands[0].dtype != op.result.type.element.dtype:
        return None
    if op.kind == "scatter":
        targets, inside = scatter_targets(step, operands[1])
        result = operands[0].flatten()
        ufunc.at(result, targets[inside], operands[2][inside])
        return [result.reshape(operands[0].shape)]
    if op.kind != "reduce":
        return None
    terms = terms_of(op, operands[0])
    while len(terms) > 1:
        totals = terms[::_CHAIN].copy()
        for turn in range(1, min(_CHAIN, len(terms))):
            next_terms = terms[turn::_CHAIN]
            ufunc(totals[: len(next_terms)], next_terms, out=totals[: len(next_terms)])
        terms = totals
    return [np.asarray(ufunc(terms[0], operands[1]))]


def _flushed(array: Array, element: Element) -> Array:
    """XLA's CPU takes subnormals as zero, so a program cannot count on them."""
    if element.kind != "float" or not is_flushable(element):
        return array
    least = format_of(element).least_normal
    if array.size == 1:  # most of a long loop's values
        return flushed(array, element) if 0 < abs(array.item()) < least else array
    sizes = np.abs(array if element.is_native else array.astype(np.float32))
    return flushed(array, element) if np.count_nonzero(sizes[sizes < least]) else array
