"""Plainer ops: without the strides, padding, dilation, batching and layouts that the fault does not need."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array, TensorType
from xladiff.ir.attributes import i1_array, i64_array, integers
from xladiff.ir.dimensions import IndexDimensions, Shape, window_counts, window_of
from xladiff.ir.graph import Op, Value
from xladiff.ir.literals import format_dense
from xladiff.ir.shardings import CONSTRAINT
from xladiff.model.features import ATTRIBUTE_FEATURES, PLACEMENTS, placements_of
from xladiff.model.testcase import Testcase
from xladiff.ops.definition import IllTyped, as_stated
from xladiff.ops.registry import definition
from xladiff.triage.shrinking.search import Search
from xladiff.triage.shrinking.values import counting

_MOST_OPS = 12
_MOST_GROWTH = 16


def plain_attributes(search: Search) -> None:
    def candidates(search: Search) -> Iterator[Testcase | None]:
        yield from _plainly_placed(search.testcase)
        ops = search.testcase.main.ops
        for op in ops if len(ops) <= _MOST_OPS else ():
            yield from (_with_op(search, op, plainer) for plainer in _plainer(op))
            if op.kind in ("gather", "scatter") and all(value in search.best.known for value in op.operands):
                yield from _unbatched(search, op)
                yield from _batch_as_index(search, op)

    search.exhaust(lambda search: filter(None, candidates(search)))


def _plainly_placed(testcase: Testcase) -> Iterator[Testcase]:
    """Without its donations, or without its layouts."""
    signature = testcase.graph.signature
    for word in dict.fromkeys(placements_of(testcase.graph)):
        arguments, results = (
            [{name: text for name, text in each.items() if PLACEMENTS.get(name) != word} for each in side]
            for side in (signature.argument_attributes, signature.result_attributes)
        )
        yield replace(testcase, graph=testcase.graph.with_signature(arguments, results))


def _plainer(op: Op) -> Iterator[Op]:
    for feature in ATTRIBUTE_FEATURES:
        for name in feature.attributes:
            numbers = integers(op, name)
            odd = [at for at, number in enumerate(numbers) if feature.is_present(number)]
            for chosen in dict.fromkeys(filter(None, [tuple(odd), *((at,) for at in odd)])):
                plain = [feature.plain if at in chosen else number for at, number in enumerate(numbers)]
                yield replace(op, attributes={**op.attributes, name: _spelled(name, plain)})


def _spelled(name: str, numbers: Sequence[int]) -> str:
    if name == "window_reversal":
        return i1_array(numbers)
    return (
        format_dense(np.array(numbers, np.int64).reshape(-1, 2)) if name == "padding" else i64_array(numbers)
    )


def _with_op(search: Search, old: Op, new: Op) -> Testcase | None:
    """The ops that follow take the new shapes, as far as theirs follow from their operands'."""
    main, known = search.testcase.main, dict(search.best.known)
    renamed: dict[Value, Value] = {}
    ops = []
    for op in main.ops:
        operands = tuple(renamed.get(value, value) for value in op.operands)
        if op is old or operands != op.operands:
            op = replace(new if op is old else op, operands=operands)
            shape = _result_shape(op)
            if shape is None or np.prod(shape) > _MOST_GROWTH * max(op.results[0].type.size, 1):
                return None
            if op.kind == "select_and_scatter":
                op, shape = _with_source(op, shape, known), operands[0].type.shape
            if shape != op.results[0].type.shape:
                renamed |= {value: Value(TensorType(shape, value.type.element)) for value in op.results}
            op = replace(op, results=tuple(renamed.get(value, value) for value in op.results))
        ops.append(op)
    return search.testcase.rebuilt(ops, [renamed.get(value, value) for value in main.returns], known)


def _with_source(op: Op, shape: Shape, known: dict[Value, Array]) -> Op:
    x, source, initial = op.operands
    if shape != source.type.shape:
        source = Value(TensorType(shape, source.type.element))
        known[source] = counting(source.type)
    return replace(op, operands=(x, source, initial))


def _result_shape(op: Op) -> Shape | None:
    """For select_and_scatter, that of its source."""
    found, shape = definition(op), op.operands[0].type.shape
    if op.kind == "select_and_scatter":
        return window_counts(window_of(op), shape)
    if found.types is as_stated:
        return shape if op.kind == CONSTRAINT else None
    try:
        return found.types(op)[0].shape
    except IllTyped:
        return None


def _unbatched(search: Search, op: Op) -> Iterator[Testcase]:
    """The op alone, on one element of its first batching dimension."""
    count, numbers = len(op.results), IndexDimensions.of(op)
    window, _, batching, index_batching, _, vector = numbers
    if not batching:
        return
    slices = op.results[0] if op.kind == "gather" else op.operands[-1]
    of_operand, of_indices = batching[0], index_batching[0]
    batch = [axis for axis in range(len(slices.type.shape)) if axis not in window]
    of_slices = batch[of_indices - (of_indices > vector)]

    def without(axes: Sequence[int], gone: int) -> list[int]:
        return [axis - (axis > gone) for axis in axes if axis != gone]

    kept = IndexDimensions(
        without(window, of_slices),
        without(numbers.collapsed, of_operand),
        without(batching, of_operand),
        without(index_batching, of_indices),
        without(numbers.indexed, of_operand),
        vector - (vector > of_indices),
    )
    attributes = {**op.attributes, **kept.attributes(op.kind)}
    if op.kind == "gather":
        attributes["slice_sizes"] = i64_array(np.delete(integers(op, "slice_sizes"), of_operand))
    axes = [of_operand] * count + [of_indices] + [of_slices] * (len(op.operands) - count - 1)
    results = tuple(
        _without_axis(value, of_slices if op.kind == "gather" else of_operand) for value in op.results
    )
    for at in range(min(op.operands[0].type.shape[of_operand], 4)):
        arrays = [
            np.asarray(search.best.known[x].take(at, axis)) for x, axis in zip(op.operands, axes, strict=True)
        ]
        known = {Value(TensorType.of(array)): array for array in arrays}
        alone = replace(op, operands=tuple(known), results=results, attributes=attributes)
        yield search.testcase.rebuilt([alone], results, known)


def _batch_as_index(search: Search, op: Op) -> Iterator[Testcase]:
    """The same op, with the places along its batching dimensions spelled out in the indices."""
    window, collapsed, batching, index_batching, indexed, vector = IndexDimensions.of(op)
    if not batching:
        return
    at = len(op.results)
    indices = search.best.known[op.operands[at]]
    indices = indices[..., np.newaxis] if vector == indices.ndim else indices
    places = np.indices((*indices.shape[:vector], 1, *indices.shape[vector + 1 :])).astype(indices.dtype)
    longer = np.concatenate([indices, *places[list(index_batching)]], vector)
    kept = IndexDimensions(window, sorted([*collapsed, *batching]), (), (), [*indexed, *batching], vector)
    attributes = {**op.attributes, **kept.attributes(op.kind)}
    attributes.pop("indices_are_sorted", None)
    value = Value(TensorType.of(longer))
    alone = replace(op, operands=(*op.operands[:at], value, *op.operands[at + 1 :]), attributes=attributes)
    yield search.testcase.rebuilt([alone], op.results, {**search.best.known, value: longer})


def _without_axis(value: Value, axis: int) -> Value:
    return Value(replace(value.type, shape=value.type.shape[:axis] + value.type.shape[axis + 1 :]))
