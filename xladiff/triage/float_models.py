"""What compilers do to floats, each as a model that the reference can run.

A model that gives the backend's very bits, where strict evaluation does not, is the proof of a cause.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from xladiff.graph.attributes import fields
from xladiff.graph.editing import retyped
from xladiff.graph.ir import Op, Value
from xladiff.graph.ops import CONTRACTIONS, CONTROL, COPYING, REARRANGING
from xladiff.graph.testcase import Testcase
from xladiff.reference import Intercept, Liberty
from xladiff.reference.contractions import grouped
from xladiff.reference.precision import format_of, narrow, product_error, sum_error, to_odd, widen
from xladiff.triage.causes import Cause
from xladiff.triage.runner import Compute, Runner
from xladiff.values.types import Array, Element, TensorType, element_named, element_of

_LONGEST_CHAIN = 4096


@dataclass(frozen=True)
class Habit:
    cause: Cause
    description: str  # completes "evaluation with ..."
    outputs: Callable[[], Sequence[Array]]


def habits_for(runner: Runner, testcase: Testcase, liberties: frozenset[Liberty]) -> Iterator[Habit]:
    """Those that could bear on the testcase, the most specific first."""

    def through(habit: Intercept) -> Callable[[], Sequence[Array]]:
        return lambda: runner.truth(testcase, habit).outputs

    ops = list(testcase.graph.walk())
    kinds = {op.kind for op in ops}
    widths = {
        value.type.element.bits for op in ops for value in op.results if value.type.element.kind == "float"
    }
    if Liberty.SUBNORMAL in liberties:
        for operands, results in ((True, True), (False, True), (True, False)):
            yield Habit(
                Cause.SUBNORMAL_FLUSH,
                "subnormals flushed to zero",
                through(partial(_flush, operands, results)),
            )
    if any(bits < 32 for bits in widths):
        wider = partial(recast, runner, testcase, lambda element: element.bits < 32, "f32")
        yield Habit(Cause.EXCESS_PRECISION, "the narrow floats kept in f32 between ops", wider)
    if "multiply" in kinds and kinds & {"add", "subtract"}:
        for side in (0, 1):
            yield Habit(Cause.FMA, "each multiply and add rounded once", through(_Contraction(side)))
    if "divide" in kinds:
        yield Habit(
            Cause.RECIPROCAL, "each division as a product with a rounded reciprocal", through(_reciprocal)
        )
    converts = [op for op in ops if op.kind == "convert"]
    narrowed = {op.result for op in converts if op.operands[0].type.element.bits == 64}
    if any(op.operands[0] in narrowed and op.result.type.element.bits == 64 for op in converts):
        yield Habit(
            Cause.EXCESS_PRECISION, "no rounding to f32 on the way", partial(in_double, runner, testcase)
        )
    if 64 in widths:
        demoted = partial(recast, runner, testcase, lambda element: element.bits == 64, "f32")
        yield Habit(Cause.REDUCED_PRECISION, "f64 computed as f32", demoted)
    if kinds & CONTRACTIONS:
        for name, digits in (("TF32", 11), ("bf16", 8)):
            yield Habit(
                Cause.REDUCED_PRECISION, f"the factors rounded to {name}", through(partial(_coarse, digits))
            )
    if "dot_general" in kinds:
        yield Habit(Cause.FMA, "each product of the dot added in with one rounding", through(_fused_dot))


def _flush(
    operands_too: bool, results_too: bool, op: Op, operands: Sequence[Array], compute: Compute
) -> Sequence[Array]:
    if op.kind in COPYING | CONTROL | {"abs", "negate"}:
        return compute(operands)
    results = compute(list(map(_flushed, operands)) if operands_too else operands)
    return list(map(_flushed, results)) if results_too else results


def _flushed(array: Array) -> Array:
    element = element_of(array.dtype)
    if element.kind == "complex":
        return np.stack([_flushed(array.real), _flushed(array.imag)], axis=-1).view(array.dtype)[..., 0]
    if element.kind != "float":
        return array
    wide = widen(array)
    return np.where(np.abs(wide) < format_of(element).least_normal, narrow(wide * 0, element), array)


def fused(a: Array, b: Array, c: Array) -> Array:
    """a * b + c with one rounding, by way of rounding to odd (Boldo and Melquiond)."""
    element, (x, y, z) = element_of(c.dtype), map(widen, (a, b, c))
    product = x * y
    total = product + z
    if element.bits < 64:
        return narrow(to_odd(total, sum_error(product, z, total)), element)
    low, lost = sum_error(product, z, total), product_error(x, y)
    result = total + to_odd(low + lost, sum_error(low, lost, low + lost))
    near_overflow = (x.astype(np.longdouble) * y + z).astype(np.float64)
    return np.where(np.isfinite(result), result, near_overflow)


class _Contraction:
    """Remembers the factors of each product. In a sum of two products, `side` is the one fused."""

    def __init__(self, side: int) -> None:
        self._side = side
        self._factors: dict[Value, tuple[Array, Array]] = {}

    def __call__(self, op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
        if len(op.results) != 1 or op.result.type.element.kind != "float":
            return compute(operands)
        products = [index for index, value in enumerate(op.operands) if value in self._factors]
        if op.kind == "multiply":
            self._factors[op.result] = operands[0], operands[1]
        elif products and op.kind in REARRANGING | {"negate"}:
            a, b = self._factors[op.operands[0]]
            self._factors[op.result] = compute([a])[0], b if op.kind == "negate" else compute([b])[0]
        elif products and op.kind in ("add", "subtract"):
            at = self._side if self._side in products else products[0]
            (a, b), c = self._factors[op.operands[at]], operands[1 - at]
            if op.kind == "subtract":
                a, c = (a, -c) if at == 0 else (-a, c)
            return [fused(a, b, c)]
        return compute(operands)


def _fused_dot(op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
    if op.kind != "dot_general" or op.result.type.element.kind != "float":
        return compute(operands)
    numbers, type = fields(op, "dot_dimension_numbers"), op.result.type
    lhs, rhs = (
        grouped(
            array,
            numbers.get(f"{side}_batching_dimensions", ()),
            numbers.get(f"{side}_contracting_dimensions", ()),
        )
        for side, array in zip(("lhs", "rhs"), operands, strict=True)
    )
    if not 1 < lhs.shape[2] <= _LONGEST_CHAIN or type.size * lhs.shape[2] > _LONGEST_CHAIN**2:
        return compute(operands)
    total = np.zeros((*lhs.shape[:2], rhs.shape[1]), type.element.dtype)
    for term in range(lhs.shape[2]):
        total = fused(lhs[:, :, None, term], rhs[:, None, :, term], total)
    return [total.reshape(type.shape)]


def _reciprocal(op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
    if op.kind != "divide" or op.result.type.element.kind != "float":
        return compute(operands)
    (inverse,) = compute([np.ones_like(operands[1]), operands[1]])
    return [narrow(widen(operands[0]) * widen(inverse), op.result.type.element)]


def _coarse(digits: int, op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
    def shortened(array: Array) -> Array:
        fraction, exponent = np.frexp(array)
        return np.asarray(np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits))

    coarse = op.kind in CONTRACTIONS and all(array.dtype == np.float32 for array in operands)
    return compute(list(map(shortened, operands)) if coarse else operands)


def in_double(runner: Runner, testcase: Testcase) -> list[Array]:
    return recast(runner, testcase, lambda element: element.bits < 64, "f64")


def recast(runner: Runner, testcase: Testcase, which: Callable[[Element], bool], target: str) -> list[Array]:
    """The outputs with some float types computed as another, and rounded back only at the end."""

    def element_for(element: Element) -> Element:
        return element_named(target) if element.kind == "float" and which(element) else element

    def cast(array: Array, element: Element) -> Array:
        return array if array.dtype == element.dtype else narrow(widen(array), element)

    def fix(op: Op) -> Op:
        return op if op.literal is None else replace(op, literal=cast(op.literal, op.result.type.element))

    graph = retyped(
        testcase.graph, lambda value: TensorType(value.type.shape, element_for(value.type.element)), fix
    )
    inputs = tuple(cast(array, element_for(element_of(array.dtype))) for array in testcase.inputs)
    outputs = runner.truth(Testcase(graph, inputs)).outputs
    return [
        cast(array, value.type.element) for array, value in zip(outputs, testcase.main.returns, strict=True)
    ]
