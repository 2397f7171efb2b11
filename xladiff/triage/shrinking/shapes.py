"""Smaller tensors: every dimension of one size takes another, and the data is cropped to fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base.errors import XladiffError
from xladiff.base.values.types import DYNAMIC, Array, TensorType
from xladiff.ir import attributes
from xladiff.ir.editing import retyped
from xladiff.ir.graph import Graph, Op, Value
from xladiff.model.testcase import Testcase
from xladiff.ops.registry import definition
from xladiff.triage.shrinking.search import Search

# Their operands do not fix the shape of their results.
_STATING_SHAPES = ("broadcast_in_dim", "constant", "iota", "reshape", "while", "if", "case", "func.call")
_SIZES = ("limit_indices", "slice_sizes", "window_dimensions")


@dataclass(frozen=True)
class _Crop:
    old: int
    new: int
    start: int

    def shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(self.new if size == self.old else size for size in shape)

    def array(self, array: Array) -> Array:
        window = (
            slice(self.start, self.start + self.new) if size == self.old else slice(None)
            for size in array.shape
        )
        return array[(*window, ...)]

    def op(self, op: Op) -> Op:
        sizes = {
            key: attributes.i64_array(self.shape(attributes.integers(op, key)))
            for key in _SIZES
            if key in op.attributes
        }
        literal = None if op.literal is None else self.array(op.literal)
        return replace(op, attributes={**op.attributes, **sizes}, literal=literal)


def shrink_shapes(search: Search) -> None:
    search.exhaust(lambda search: filter(None, (_cropped(search, crop) for crop in _crops(search))))


def _crops(search: Search) -> Iterator[_Crop]:
    main, mask = search.testcase.main, search.best.symptom.mask
    values = [*main.arguments, *(value for op in search.testcase.graph.walk() for value in op.results)]
    failing = (
        dict(zip(mask.shape, np.unravel_index(mask.argmax(), mask.shape), strict=True))
        if mask is not None
        else {}
    )
    for old in sorted({size for value in values for size in value.type.shape if size > 1}, reverse=True):
        for new in (
            size for size in dict.fromkeys([1, 2, old // 2, old * 3 // 4, old * 7 // 8]) if 0 < size < old
        ):
            for start in dict.fromkeys([min(int(failing.get(old, 0)), old - new), 0]):
                yield _Crop(old, new, start)


def _cropped(search: Search, crop: _Crop) -> Testcase | None:
    """Where sizes follow from others, as after a pad, MLIR's shape inference works them out."""
    testcase, runner = search.testcase, search.runner
    inputs = tuple(map(crop.array, testcase.inputs))
    derived = {v for op in testcase.main.ops if op.kind not in _STATING_SHAPES for v in op.results}

    def graph_with(unknown: set[Value]) -> Graph:
        def change(value: Value) -> TensorType:
            shape = (DYNAMIC,) * len(value.type.shape) if value in unknown else crop.shape(value.type.shape)
            return TensorType(shape, value.type.element)

        return retyped(testcase.graph, change, crop.op)

    plain = Testcase(graph_with(set()), inputs)
    if all(definition(op).is_elementwise for op in testcase.main.ops):
        return plain
    try:
        runner.load(plain)
        return plain
    except XladiffError:
        pass
    try:
        return Testcase(
            runner.session.reader(runner.backend).as_graph(
                runner.load(Testcase(graph_with(derived), inputs))
            ),
            inputs,
        )
    except XladiffError:
        return None
