"""Evaluations that each imitate one thing that compilers do to floats.

An emulation that gives a backend's very bits, where strict evaluation does not, proves a cause.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from xladiff.base import Array, Element, TensorType, Unsupported, element_named, element_of
from xladiff.ir import Graph, Op, Value, retyped
from xladiff.ops import (
    BF16_DIGITS,
    TF32_DIGITS,
    FloatModel,
    definition,
    factor_digits,
    flushed,
    fused_multiply_add,
    narrow,
    shortened,
    widen,
)
from xladiff.oracle.causes import Cause
from xladiff.oracle.evaluation.evaluator import outputs_of
from xladiff.oracle.evaluation.op_evaluator import Compute, Intercept
from xladiff.oracle.orders import SumOrder, is_float_sum, sum_orders

Run = Callable[[Graph, Sequence[Array]], Sequence[Array]]


@dataclass(frozen=True)
class Emulation:
    cause: Cause
    description: str  # completes "evaluation with ..."
    run: Run

    @property
    def is_rounding(self) -> bool:
        """Whether every backend may do it."""
        return self.cause not in (Cause.REDUCED_PRECISION, Cause.SUBNORMAL_FLUSH)

    @property
    def evidence(self) -> str:
        return f"evaluation with {self.description} gives these very bits"

    def outputs(self, graph: Graph, inputs: Sequence[Array]) -> Sequence[Array] | None:
        try:
            with np.errstate(all="ignore"):
                return self.run(graph, inputs)
        except (Unsupported, ValueError):  # such as a bitcast of a type that was changed
            return None


def emulations_for(graph: Graph, devices: int = 1) -> Iterator[Emulation]:
    """The emulations that could change this graph's results, the most specific first."""
    ops = [op for op in graph.walk() if any(v.type.element.is_inexact for v in op.operands + op.results)]
    if not ops:
        return
    kinds = [op.kind for op in ops]
    widths = {v.type.element.bits for op in ops for v in op.results if v.type.element.kind == "float"}
    fused_sides = (0, 1) if {"add", "subtract"} & set(kinds) else ()
    fused = "each multiply and add rounded once"
    for sides in ((True, True), (False, True), (True, False)):
        yield _intercepted(Cause.SUBNORMAL_FLUSH, "subnormals flushed to zero", partial(_flush, *sides))
    if min(widths, default=32) < 32:
        wider = partial(_recast, lambda element: element.bits < 32, "f32")
        yield Emulation(Cause.EXCESS_PRECISION, "the narrow floats kept in f32 between ops", wider)
    if "multiply" in kinds:
        yield from (_intercepted(Cause.FMA, fused, _FusedMultiplyAdd(side)) for side in fused_sides)
    if "divide" in kinds:
        words = "each division as a product with a rounded reciprocal"
        yield _intercepted(Cause.RECIPROCAL, words, _reciprocal)
        for side in fused_sides:
            yield _intercepted(
                Cause.FMA, f"{words}, and {fused}", _FusedMultiplyAdd(side, divides_by_product=True)
            )
    for kind in ("add", "multiply"):
        if kinds.count(kind) > 1:
            words = f"the last two operands of each chain of {kind} taken first"
            yield _intercepted(Cause.REASSOCIATION, words, _Regrouping(kind))
    if widths >= {32, 64}:
        double = partial(_recast, lambda element: element.bits < 64, "f64")
        yield Emulation(Cause.EXCESS_PRECISION, "no rounding to f32 on the way", double)
    if 64 in widths:
        single = partial(_recast, lambda element: element.bits == 64, "f32")
        yield Emulation(Cause.REDUCED_PRECISION, "f64 computed as f32", single)
    if any(definition(op).is_contraction for op in ops):
        for name, digits in (("TF32", TF32_DIGITS), ("bf16", BF16_DIGITS)):
            words = f"the factors rounded to {name}"
            yield _intercepted(Cause.REDUCED_PRECISION, words, partial(_with_short_factors, digits, np.rint))
        yield with_truncated_factors(FloatModel(factor_digits=TF32_DIGITS))
    if any(map(is_float_sum, ops)):
        yield from (_in_order(order, "dot_general" in kinds) for order in sum_orders(devices))


def with_truncated_factors(model: FloatModel) -> Emulation:
    def truncating(op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
        if definition(op).is_contraction and factor_digits(op, model) == TF32_DIGITS:
            return _with_short_factors(TF32_DIGITS, np.trunc, op, operands, compute)
        return compute(operands)

    return _intercepted(Cause.REDUCED_PRECISION, "the factors cut off to TF32", truncating)


def _in_order(order: SumOrder, has_dots: bool) -> Emulation:
    if has_dots and order.parts == 1:
        return _intercepted(Cause.FMA, f"each product of a dot added in with one rounding{order}", order)
    return _intercepted(Cause.REASSOCIATION, f"the terms of each sum added in turn{order}", order)


def _intercepted(cause: Cause, description: str, intercept: Intercept) -> Emulation:
    return Emulation(cause, description, partial(outputs_of, intercept=intercept))


def _is_on_floats(op: Op) -> bool:
    return len(op.results) == 1 and op.result.type.element.kind == "float"


def _flush(
    operands_too: bool, results_too: bool, op: Op, operands: Sequence[Array], compute: Compute
) -> Sequence[Array]:
    def zeroed(arrays: Sequence[Array], is_wanted: bool) -> Sequence[Array]:
        return [flushed(x, element_of(x.dtype)) for x in arrays] if is_wanted else arrays

    if definition(op).only_copies or definition(op).is_control or op.kind in ("abs", "negate"):
        return compute(operands)
    return zeroed(compute(zeroed(operands, operands_too)), results_too)


class _FusedMultiplyAdd:
    """Remembers the factors of each product. In a sum of two products, `side` is the one fused."""

    def __init__(self, side: int, divides_by_product: bool = False) -> None:
        self._side, self._divides_by_product = side, divides_by_product
        self._factors: dict[Value, tuple[Array, Array]] = {}

    def __call__(self, op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
        if not _is_on_floats(op):
            return compute(operands)
        products = [index for index, value in enumerate(op.operands) if value in self._factors]
        if op.kind == "multiply":
            self._factors[op.result] = operands[0], operands[1]
        elif op.kind == "divide" and self._divides_by_product:
            self._factors[op.result] = operands[0], with_reciprocal(np.ones_like(operands[1]), operands[1])
            return [with_reciprocal(*operands)]
        elif products and (definition(op).is_rearranging or op.kind == "negate"):
            a, b = self._factors[op.operands[0]]
            self._factors[op.result] = compute([a])[0], b if op.kind == "negate" else compute([b])[0]
        elif products and op.kind in ("add", "subtract"):
            at = self._side if self._side in products else products[0]
            (a, b), c = self._factors[op.operands[at]], operands[1 - at]
            if op.kind == "subtract":
                a, c = (a, -c) if at == 0 else (-a, c)
            return [fused_multiply_add(a, b, c)]
        return compute(operands)


class _Regrouping:
    """Computes (x + a) + b as x + (a + b), as a compiler does when it folds constants."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._parts: dict[Value, Sequence[Array]] = {}

    def __call__(self, op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
        if op.kind != self._kind or not _is_on_floats(op):
            return compute(operands)
        if op.operands[0] in self._parts:
            first, second = self._parts[op.operands[0]]
            operands = [first, *compute([second, operands[1]])]
        self._parts[op.result] = operands
        return compute(operands)


def _reciprocal(op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
    if op.kind != "divide" or not _is_on_floats(op):
        return compute(operands)
    return [with_reciprocal(*operands)]


def with_reciprocal(dividend: Array, divisor: Array) -> Array:
    element = element_of(divisor.dtype)
    return narrow(widen(dividend) * widen(narrow(1 / widen(divisor), element)), element)


def _with_short_factors(
    digits: int, rounding: Callable[[Array], Array], op: Op, operands: Sequence[Array], compute: Compute
) -> Sequence[Array]:
    is_coarse = definition(op).is_contraction and all(array.dtype == np.float32 for array in operands)
    return compute([shortened(array, digits, rounding) for array in operands] if is_coarse else operands)


def _recast(
    which: Callable[[Element], bool], target: str, graph: Graph, inputs: Sequence[Array]
) -> list[Array]:
    """The outputs with some float types computed as another, and rounded back only at the end."""

    def element_for(element: Element) -> Element:
        return element_named(target) if element.kind == "float" and which(element) else element

    def cast(array: Array, element: Element) -> Array:
        return array if array.dtype == element.dtype else narrow(widen(array), element)

    def fix(op: Op) -> Op:
        return op if op.literal is None else replace(op, literal=cast(op.literal, op.result.type.element))

    other = retyped(graph, lambda value: TensorType(value.type.shape, element_for(value.type.element)), fix)
    outputs = outputs_of(other, [cast(array, element_for(element_of(array.dtype))) for array in inputs])
    return [cast(array, value.type.element) for array, value in zip(outputs, graph.main.returns, strict=True)]
