"""Plainer data: i32 and f32 where the fault needs no other type, and simpler numbers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xladiff.base import Array, Element, TensorType
from xladiff.ir import Op, Value, retyped, with_op_replaced
from xladiff.model import Testcase, plain_element, unusual_elements
from xladiff.oracle import Cause
from xladiff.triage.shrinking.search import FEW_OPS, Search, greedy

_ELEMENTS_TRIED = 6
_MOST_PIECES = 4


@greedy
def plain_types(search: Search) -> Iterator[Testcase]:
    """Replace an element type by i32 or f32. Rounding differences depend on the type, so they keep it."""
    testcase = search.testcase
    if len(testcase.main.ops) <= FEW_OPS and search.best.symptom.cause in (
        None,
        Cause.MISCOMPILE,
        Cause.CRASH,
    ):
        yield from (_with_plain_type(testcase, element) for element in unusual_elements(testcase.graph))


def _with_plain_type(testcase: Testcase, unusual: Element) -> Testcase:
    plain = plain_element(unusual)

    def new_type(value: Value) -> TensorType:
        return replace(value.type, element=plain) if value.type.element is unusual else value.type

    def cast(array: Array) -> Array:
        if array.dtype != unusual.dtype:
            return array
        with np.errstate(all="ignore"):
            if not unusual.is_integer:
                return array.astype(plain.dtype)
            # The limits of a type are the initial values of reductions, and stay limits.
            wide, (low, high) = array.astype(np.float64), unusual.limits
            wide = np.select([(wide == low) & (wide < 0), wide == high], plain.limits, wide)
            return np.asarray(np.clip(wide, *plain.limits)).astype(plain.dtype)

    def adjust(op: Op) -> Op:
        # A comparison's SIGNED or UNSIGNED follows from the type where it is not stated.
        kept = {name: text for name, text in op.attributes.items() if "SIGNED>" not in text}
        return replace(op, attributes=kept, literal=None if op.literal is None else cast(op.literal))

    return Testcase(retyped(testcase.graph, new_type, adjust), tuple(map(cast, testcase.inputs)))


@greedy
def splat_inputs(search: Search) -> Iterator[Testcase]:
    """Fill all inputs of one shape with the numbers that they have at one position."""
    inputs, mask = search.testcase.inputs, search.best.symptom.mask
    if len(search.testcase.main.ops) > FEW_OPS:
        return
    for shape in dict.fromkeys(array.shape for array in inputs if array.size > 1):
        first = next(array for array in inputs if array.shape == shape)
        positions = np.flatnonzero(mask if mask is not None and mask.shape == shape else first)
        for at in positions[:: max(1, len(positions) // _ELEMENTS_TRIED)][:_ELEMENTS_TRIED]:
            splats = (np.full_like(x, x.flat[at]) if x.shape == shape else x for x in inputs)
            yield replace(search.testcase, inputs=tuple(splats))


def simplify_inputs(search: Search) -> None:
    """Give one input after another plain numbers, or else zeros in a part of it."""
    for at in range(len(search.testcase.inputs)):
        while search.attempt(_with_plainer_input(search.testcase, at)):
            pass


def _with_plainer_input(testcase: Testcase, at: int) -> Iterator[Testcase]:
    before, array, after = testcase.inputs[:at], testcase.inputs[at], testcase.inputs[at + 1 :]
    for plain in _plain_arrays(array):
        yield replace(testcase, inputs=(*before, plain, *after))
    if array.size > 1:
        for piece in np.array_split(np.arange(array.size), _MOST_PIECES):
            partly_zero = np.array(array, order="C")
            partly_zero.reshape(-1)[piece] = np.zeros((), array.dtype)
            yield replace(testcase, inputs=(*before, partly_zero, *after))


@greedy
def simplify_constants(search: Search) -> Iterator[Testcase]:
    """Give a constant plain numbers. Each try is a compile, so a constant changes only as a whole."""
    graph = search.testcase.graph
    for op in graph.walk():
        if op.literal is not None:
            for plain in _plain_arrays(op.literal):
                edited = with_op_replaced(graph, op, [replace(op, literal=plain)], op.results)
                yield Testcase(edited, search.testcase.inputs)


def _plain_arrays(like: Array) -> Iterator[Array]:
    yield np.zeros(like.shape, like.dtype)
    yield np.ones(like.shape, like.dtype)
    yield counting(TensorType.of(like))


def counting(type: TensorType) -> Array:
    """An array of the numbers 1 to 7, over and over."""
    return np.resize(np.arange(1, 8), type.shape).astype(type.element.dtype)
