"""Smaller tensors, with their data cropped to fit."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from xladiff.base import DYNAMIC, Array, TensorType, XladiffError
from xladiff.ir import Op, Value, integers, retyped, with_attributes
from xladiff.model import Testcase
from xladiff.ops import definition
from xladiff.oracle import index_of_max
from xladiff.triage.shrinking.search import Search, greedy

_SIZE_ATTRIBUTES = ("limit_indices", "slice_sizes", "window_dimensions")


@dataclass(frozen=True)
class _Crop:
    """Every dimension of size `old` gets the size `new`, and keeps the elements from `start` on."""

    old: int
    new: int
    start: int

    def shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(self.new if size == self.old else size for size in shape)

    def array(self, array: Array) -> Array:
        window = slice(self.start, self.start + self.new)
        return array[(*(window if size == self.old else slice(None) for size in array.shape), ...)]

    def op(self, op: Op) -> Op:
        sizes = {name: self.shape(integers(op, name)) for name in _SIZE_ATTRIBUTES if name in op.attributes}
        literal = None if op.literal is None else self.array(op.literal)
        return replace(with_attributes(op, sizes), literal=literal)


@greedy
def shrink_shapes(search: Search) -> Iterator[Testcase]:
    """Shrink the largest size first, by preference to a window around the first wrong element."""
    testcase, mask = search.testcase, search.best.symptom.mask
    values = [*testcase.main.arguments, *(value for op in testcase.graph.walk() for value in op.results)]
    wrong_at = {} if mask is None else dict(zip(mask.shape, index_of_max(mask), strict=True))
    for old in sorted({size for value in values for size in value.type.shape if size > 1}, reverse=True):
        sizes = dict.fromkeys([1, 2, old // 2, old * 3 // 4, old * 7 // 8])
        for new in (size for size in sizes if 0 < size < old):
            for start in dict.fromkeys([min(wrong_at.get(old, 0), old - new), 0]):
                if cropped := _cropped(search, _Crop(old, new, start)):
                    yield cropped


def _cropped(search: Search, crop: _Crop) -> Testcase | None:
    """None if the cropped program is not valid."""
    testcase, runner = search.testcase, search.runner
    inputs = tuple(map(crop.array, testcase.inputs))

    def with_dynamic(values: set[Value]) -> Testcase:
        def new_type(value: Value) -> TensorType:
            shape = (DYNAMIC,) * len(value.type.shape) if value in values else crop.shape(value.type.shape)
            return TensorType(shape, value.type.element)

        return Testcase(retyped(testcase.graph, new_type, crop.op), inputs)

    static = with_dynamic(set())
    if all(definition(op).is_elementwise for op in testcase.main.ops):
        return static
    with contextlib.suppress(XladiffError):
        runner.load(static)
        return static
    # Where sizes follow from others, as after a pad, MLIR's shape inference works them out.
    inferable = {value for op in testcase.main.ops if not _states_shapes(op) for value in op.results}
    with contextlib.suppress(XladiffError):
        return runner.testcase(runner.load(with_dynamic(inferable)), inputs)
    return None


def _states_shapes(op: Op) -> bool:
    """Whether the op's operands do not fix the shapes of its results."""
    return definition(op).is_control or op.kind in ("broadcast_in_dim", "constant", "iota", "reshape")
