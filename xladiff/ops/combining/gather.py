"""gather, and the older op torch_index_select."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import IndexDimensions, Op, Shape, Value, integer, integers, with_sizes
from xladiff.ops.combining.indexing import batch_shape, check_sorted, coordinates_of, index_vectors
from xladiff.ops.freedoms import Mask, SpecFreedom, joined, union
from xladiff.ops.op_def import ANY, OpDef, Role, expect, expect_integers, shaped
from xladiff.ops.sampling.accesses import draw_access
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.step import Step
from xladiff.ops.structure.slicing import as_ints


def _gather(step: Step, x: Array, indices: Array, *dynamic: Array) -> Array:
    layout, shape = IndexDimensions.of(step.op), step.op.result.type.shape
    sizes = as_ints(dynamic[0]) if dynamic else integers(step.op, "slice_sizes")
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    if 0 in sizes:
        step.mark(SpecFreedom.OPEN)
        return np.zeros(shape, x.dtype)
    vectors = index_vectors(layout, indices)
    check_sorted(step, vectors)
    coordinates = coordinates_of(layout, vectors, x.ndim, shape)
    window = [sizes[axis] for axis in layout.spanned(x.ndim)]
    if not _fit(sizes, x.shape) or window != [shape[axis] for axis in layout.window]:
        raise Unsupported(f"the slice sizes of {step.op.name} do not fit its operand and its result")
    places = (
        np.clip(start, 0, whole - size) + offset
        for (start, offset), whole, size in zip(coordinates, x.shape, sizes, strict=True)
    )
    return np.broadcast_to(x[tuple(places)], shape)


def _fit(sizes: Sequence[int], shape: Shape) -> bool:
    return len(sizes) == len(shape) and all(
        0 <= size <= whole for size, whole in zip(sizes, shape, strict=True)
    )


def _propagate_masks(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask:
    """Each slice takes the mask of its elements, and that of its own index vector."""
    layout, shape = IndexDimensions.of(step.op), step.op.result.type.shape
    of_data, of_indices, *others = masks
    if of_data.ndim:
        of_data = _gather(step, of_data, *operands[1:])
    if of_indices.ndim:
        if layout.vector < of_indices.ndim:
            of_indices = np.bitwise_or.reduce(of_indices, axis=layout.vector)
        aligned = [1 if dimension in layout.window else size for dimension, size in enumerate(shape)]
        of_indices = np.broadcast_to(np.reshape(of_indices, aligned), shape)
    return joined([of_data, of_indices, *map(union, others)])


def _gathered_shape(op: Op) -> Shape:
    x, indices, *dynamic = op.operands
    layout, batch = IndexDimensions.of(op), batch_shape(op, indices)
    if dynamic:
        expect_integers(op, dynamic, [len(x.type.shape)])
        return op.result.type.shape
    sizes = integers(op, "slice_sizes")
    expect(op, _fit(sizes, x.type.shape), f"an operand in which slices of {list(sizes)} fit")
    return layout.slices_shape(batch, [sizes[axis] for axis in layout.spanned(len(sizes))])


def _index_select_shape(op: Op) -> Shape:
    x, indices = (value.type for value in op.operands)
    expect(op, indices.element.is_integer, "integer indices")
    axis = integer(op, "dim") % len(x.shape)
    return with_sizes(x.shape, axis, *indices.shape[integer(op, "batch_dims") :])


def _torch_index_select(step: Step, x: Array, indices: Array) -> Array:
    dimension, batch = integer(step.op, "dim") % x.ndim, indices.shape[: integer(step.op, "batch_dims")]
    places, size = indices.astype(np.float64), x.shape[dimension]
    if ((places < 0) | (places >= size)).any():
        step.mark(SpecFreedom.OPEN)
    result = np.zeros(step.op.result.type.shape, x.dtype)
    for at in np.ndindex(batch) if size else ():
        result[at] = np.take(x[at], np.clip(places[at], 0, size - 1).astype(np.int64), dimension - len(at))
    return result


def _sample_gather(s: Sampler, kind: str, x: Value) -> Value:
    access = draw_access(s, x.type.shape)
    indices, promises = access.indices(s, access.any_vectors(s))
    return s.emit_sized(
        kind, [x, indices], {"slice_sizes": access.sizes}, promises | access.layout.attributes(kind)
    )


def _sample_index_select(s: Sampler, kind: str, x: Value) -> Value:
    shape, axis = x.type.shape, s.axis(x)
    if 0 in shape:
        raise Rejected
    count = s.size()
    indices = s.between(TensorType((count,), s.style.index_element), 0, shape[axis] - 1)
    return s.emit(kind, [x, indices], {"dim": axis, "batch_dims": 0}, shape=with_sizes(shape, axis, count))


_lookup = partial(OpDef, role=Role.COPYING, operands=1, least_rank=1, rounds=False)
_gathering = partial(
    _lookup, types=shaped(_gathered_shape), sample=_sample_gather, propagate_masks=_propagate_masks
)

OPS = [
    _gathering("gather", ANY, _gather),
    _gathering("dynamic_gather", ANY, _gather, static_form="gather"),
    _lookup(
        "torch_index_select",
        ANY,
        _torch_index_select,
        types=shaped(_index_select_shape),
        sample=_sample_index_select,
    ),
]
