"""Plainer ops: without the strides, padding, dilation, batching and layouts that the fault does not need."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import (
    CONSTRAINT,
    Attribute,
    IndexDimensions,
    Op,
    Shape,
    Value,
    i1_array,
    integers,
    window_counts,
    window_of,
    with_attributes,
    with_sizes,
)
from xladiff.model import ATTRIBUTE_FEATURES, PLACEMENTS, Testcase, placements_of
from xladiff.ops import IllTyped, as_stated, definition
from xladiff.triage.shrinking.search import FEW_OPS, Search, greedy
from xladiff.triage.shrinking.values import counting

_MOST_GROWTH = 16  # of a result, when its op loses a stride or a crop


@greedy
def plain_attributes(search: Search) -> Iterator[Testcase]:
    """Take one unusual feature away from the signature or from an op."""
    yield from _plainly_placed(search.testcase)
    ops = search.testcase.main.ops
    if len(ops) > FEW_OPS:
        return
    for op in ops:
        yield from filter(None, (_with_op(search, op, plainer) for plainer in _plainer(op)))
        is_batched = op.kind in ("gather", "scatter") and IndexDimensions.of(op).operand_batching
        if is_batched and all(value in search.best.known for value in op.operands):
            yield from _unbatched(search, op)
            yield _batch_as_index(search, op)


def _plainly_placed(testcase: Testcase) -> Iterator[Testcase]:
    """The testcase without its donations, and without its layouts."""
    signature = testcase.graph.signature
    for word in dict.fromkeys(placements_of(testcase.graph)):
        arguments, results = (
            [{name: text for name, text in each.items() if PLACEMENTS.get(name) != word} for each in side]
            for side in (signature.argument_attributes, signature.result_attributes)
        )
        yield replace(testcase, graph=testcase.graph.with_signature(arguments, results))


def _plainer(op: Op) -> Iterator[Op]:
    """The op without a feature such as strides: on all its axes, and then on each alone."""
    for feature in ATTRIBUTE_FEATURES:
        for name in feature.attributes:
            numbers = integers(op, name)
            present = tuple(at for at, number in enumerate(numbers) if feature.is_present(number))
            if not present:
                continue
            for chosen in dict.fromkeys([present, *((at,) for at in present)]):
                plain = [feature.plain if at in chosen else number for at, number in enumerate(numbers)]
                yield with_attributes(op, {name: _as_attribute(name, plain)})


def _as_attribute(name: str, numbers: Sequence[int]) -> Attribute:
    if name == "window_reversal":
        return i1_array(numbers)
    return np.array(numbers, np.int64).reshape(-1, 2) if name == "padding" else numbers


def _with_op(search: Search, old: Op, new: Op) -> Testcase | None:
    """The testcase with `new` for `old`, and new shapes after it. None if those cannot be inferred."""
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
    """A `select_and_scatter` with a source of this shape. The data of a new source goes into `known`."""
    x, source, initial = op.operands
    if shape != source.type.shape:
        source = Value(TensorType(shape, source.type.element))
        known[source] = counting(source.type)
    return replace(op, operands=(x, source, initial))


def _result_shape(op: Op) -> Shape | None:
    """The shape that the op's operands give its result, or for `select_and_scatter` its source."""
    found, shape = definition(op), op.operands[0].type.shape
    if op.kind == "select_and_scatter":
        return window_counts(window_of(op), shape)
    if found.types is as_stated or found.static_form:
        return shape if op.kind == CONSTRAINT else None
    try:
        return found.types(op)[0].shape
    except (IllTyped, Unsupported):
        return None


def _unbatched(search: Search, op: Op) -> Iterator[Testcase]:
    """The op alone, on one element of its first batching dimension."""
    count, numbers = len(op.results), IndexDimensions.of(op)
    window, _, batching, index_batching, _, vector = numbers
    slices = op.results[0] if op.kind == "gather" else op.operands[-1]
    # The batching dimension, as an axis of the operand, of the indices and of the slices.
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
    op = with_attributes(op, kept.attributes(op.kind))
    if op.kind == "gather":
        op = with_attributes(op, {"slice_sizes": with_sizes(integers(op, "slice_sizes"), of_operand)})
    # The axis to cut in each operand: the inputs, the indices, and for a scatter its updates.
    axes = [of_operand] * count + [of_indices] + [of_slices] * (len(op.operands) - count - 1)
    of_results = of_slices if op.kind == "gather" else of_operand
    results = tuple(_without_axis(value, of_results) for value in op.results)
    operands = [search.best.known[value] for value in op.operands]
    for at in range(min(op.operands[0].type.shape[of_operand], 4)):
        arrays = [np.asarray(whole.take(at, axis)) for whole, axis in zip(operands, axes, strict=True)]
        known = {Value(TensorType.of(array)): array for array in arrays}
        alone = replace(op, operands=tuple(known), results=results)
        yield search.testcase.rebuilt([alone], results, known)


def _batch_as_index(search: Search, op: Op) -> Testcase:
    """The same op, with the places along its batching dimensions spelled out in the indices."""
    window, collapsed, batching, index_batching, indexed, vector = IndexDimensions.of(op)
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
    return search.testcase.rebuilt([alone], op.results, {**search.best.known, value: longer})


def _without_axis(value: Value, axis: int) -> Value:
    return Value(replace(value.type, shape=value.type.shape[:axis] + value.type.shape[axis + 1 :]))
