"""The places that the indices of a gather or a scatter stand for."""

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ir.attributes import flag
from xladiff.ir.dimensions import IndexDimensions, Shape
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.step import Step

# Beyond any dimension, yet far from overflowing when an offset is added.
_FAR = 1 << 48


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
    if flag(step.op, "indices_are_sorted") and vectors.size:
        rows = vectors.reshape(-1, vectors.shape[-1])
        if (np.lexsort(rows.T[::-1]) != np.arange(len(rows))).any():
            step.mark(SpecFreedom.OPEN)
