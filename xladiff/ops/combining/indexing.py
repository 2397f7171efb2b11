"""The indices of a gather or a scatter: their type, and the places that they stand for."""

import numpy as np

from xladiff.base import Array
from xladiff.ir import IndexDimensions, Op, Shape, Value, flag, with_sizes
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.op_def import expect, expect_axes
from xladiff.ops.step import Step

# Indices are clipped to this, which is beyond any dimension and yet cannot overflow when an offset is added.
_FAR = 1 << 48


def batch_shape(op: Op, indices: Value) -> Shape:
    """The shape of the indices without their vector axis. Raises `IllTyped` if they do not fit the op."""
    layout, whole, shape = IndexDimensions.of(op), op.operands[0].type.shape, indices.type.shape
    expect(op, indices.type.element.is_integer, "integer indices")
    components = shape[layout.vector] if layout.vector < len(shape) else 1
    expect(op, components == len(layout.indexed), "a component of an index for each indexed axis")
    expect_axes(op, [*layout.indexed, *layout.operand_batching], len(whole))
    expect(op, len(layout.window) == len(layout.spanned(len(whole))), "a window axis for each axis it keeps")
    is_paired = [whole[at] for at in layout.operand_batching] == [shape[at] for at in layout.index_batching]
    expect(op, is_paired, "batching axes of equal sizes")
    return with_sizes(shape, layout.vector)


def index_vectors(layout: IndexDimensions, indices: Array) -> Array:
    """The indices as i64, with the index vector last."""
    wide = np.clip(indices.astype(np.float64), -_FAR, _FAR).astype(np.int64)
    return wide[..., np.newaxis] if layout.vector == indices.ndim else np.moveaxis(wide, layout.vector, -1)


def coordinates_of(
    layout: IndexDimensions, vectors: Array, rank: int, slices: Shape
) -> list[tuple[Array, Array]]:
    """For each dimension of the operand, a start and an offset that broadcast to the slices' shape."""
    counts = np.indices(slices, sparse=True)
    batch = [dimension for dimension in range(len(slices)) if dimension not in layout.window]
    aligned = [1 if dimension in layout.window else size for dimension, size in enumerate(slices)]
    starts, offsets = [np.array(0)] * rank, [np.array(0)] * rank
    for component, dimension in enumerate(layout.indexed):
        starts[dimension] = vectors[..., component].reshape(aligned)
    for dimension, source in zip(layout.operand_batching, layout.index_batching, strict=True):
        offsets[dimension] = counts[batch[source - (source > layout.vector)]]
    for dimension, source in zip(layout.spanned(rank), layout.window, strict=True):
        offsets[dimension] = counts[source]
    return list(zip(starts, offsets, strict=True))


def check_sorted(step: Step, vectors: Array) -> None:
    """Leave the result open if the op promises sorted indices, and they are not.

    The promise holds within each batch, since jax's vmap keeps it when it adds a batching axis.
    """
    if flag(step.op, "indices_are_sorted") and vectors.size:
        layout = IndexDimensions.of(step.op)
        batching = [axis - (axis > layout.vector) for axis in layout.index_batching]
        batches = np.moveaxis(vectors, batching, range(len(batching)))
        rows = batches.reshape(*batches.shape[: len(batching)], -1, vectors.shape[-1])
        order = np.lexsort([rows[..., component] for component in np.argsort(layout.indexed)[::-1]])
        if (order != np.arange(order.shape[-1])).any():
            step.mark(SpecFreedom.OPEN)
