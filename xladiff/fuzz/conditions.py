"""What is unusual about a program: the words that tell two faults of one op apart.

The shrinker tries to take each of these away, so those of a reduced case are the ones that its fault needs.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from xladiff.base import Array, Element, Unsupported
from xladiff.ir import CONSTRAINT, Graph, IndexDimensions, Op, integers, shardings_of
from xladiff.model import Testcase, features_of, placements_of
from xladiff.ops import definition
from xladiff.oracle import evaluate
from xladiff.sharding import unsharded

_LARGE = 1024


def conditions_of(testcase: Testcase) -> frozenset[str]:
    """Words such as `unsigned` for the whole program, and such as `pad:cropped` for one kind of op."""
    ops = list(testcase.graph.walk())
    types = {value.type for op in ops if op.literal is None for value in (*op.operands, *op.results)}
    types |= {value.type for value in testcase.main.returns}
    words = {f"{op.kind}:{word}" for op in ops for word in words_for_op(op)}
    words |= {word for type in types for word in _of_element(type.element)}
    words |= {"large" for type in types if type.size >= _LARGE} | {"empty" for type in types if not type.size}
    constants = {op.result for op in ops if op.literal is not None}
    words |= {"folded" for op in ops if op.operands and constants.issuperset(op.operands)}
    words |= {f"{kind}:out-of-range" for kind in _kinds_indexing_out_of_range(testcase)}
    return frozenset(words.union(_of_placement(testcase.graph)))


def _of_placement(graph: Graph) -> Iterator[str]:
    yield from placements_of(graph)
    for op in (op for op in graph.walk() if op.kind == CONSTRAINT):
        (sharding,) = shardings_of(op)
        counts = map(sharding.mesh_in(graph).count, sharding.dimensions)
        if any(size % count for size, count in zip(op.result.type.shape, counts, strict=True)):
            yield "uneven"


def _of_element(element: Element) -> Iterator[str]:
    if element.kind == "uint":
        yield "unsigned"
    if element.kind == "complex":
        yield "complex"
    if element.is_integer and element.bits < 8:
        yield "sub-byte"
    if element.kind == "float" and element.bits != 32:
        yield {64: "f64", 16: "half"}.get(element.bits, "f8")


def words_for_op(op: Op) -> Iterator[str]:
    """A word for each thing that is unusual about the op's attributes and types."""
    yield from features_of(op)
    if definition(op).is_contraction and op.result.type.element is not op.operands[0].type.element:
        yield "widening"
    if definition(op).is_combining and op.regions and len(op.results) > 1:
        yield "variadic"
    if op.kind in ("add", "clamp", "multiply") and op.result.type.element.kind == "bool":
        yield "boolean"


def _kinds_indexing_out_of_range(testcase: Testcase) -> set[str]:
    kinds: set[str] = set()

    def watch(
        op: Op, operands: Sequence[Array], compute: Callable[[Sequence[Array]], Sequence[Array]]
    ) -> Sequence[Array]:
        if indexes_out_of_range(op, operands):
            kinds.add(op.kind)
        return compute(operands)

    indexing = {"dynamic_slice", "dynamic_update_slice", "gather", "scatter"}
    with contextlib.suppress(Unsupported):
        if any(op.kind in indexing for op in testcase.graph.walk()):
            evaluate(unsharded(testcase.graph), testcase.inputs, intercept=watch)
    return kinds


def indexes_out_of_range(op: Op, operands: Sequence[Array]) -> bool:
    return any(((start < 0) | (start > last)).any() for start, last in _starts(op, operands))


def _starts(op: Op, operands: Sequence[Array]) -> Iterator[tuple[Array, int]]:
    """For each indexed dimension, its start indices and the greatest that is in range."""
    if op.kind in ("dynamic_slice", "dynamic_update_slice"):
        whole = operands[0].shape
        part = op.result.type.shape if op.kind == "dynamic_slice" else operands[1].shape
        for start, size, taken in zip(operands[len(operands) - len(whole) :], whole, part, strict=True):
            yield start.astype(np.float64), size - taken
    elif op.kind in ("gather", "scatter"):
        numbers, indices = IndexDimensions.of(op), operands[len(op.results)].astype(np.float64)
        vector, whole = numbers.vector, operands[0].shape
        sizes = integers(op, "slice_sizes", [1] * len(whole))
        for component, axis in enumerate(numbers.indexed):
            starts = np.asarray(indices.take(component, vector)) if vector < indices.ndim else indices
            yield starts, whole[axis] - sizes[axis]
