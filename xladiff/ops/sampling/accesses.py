"""Drawing the dimension numbers and the indices of a gather or a scatter."""

import math
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.ir import IndexDimensions, Shape, Value
from xladiff.ops.sampling import data
from xladiff.ops.sampling.sampler import Rejected, Sampler


@dataclass(frozen=True)
class Access:
    """Which slices of an operand are read or written."""

    layout: IndexDimensions
    operand_shape: Shape
    sizes: list[int]  # of one slice, along each axis of the operand
    batch: list[int]  # the shape of the indices, without the axis of the index vector
    slices: Shape  # the shape of a gather's result, or of a scatter's updates
    has_vector_axis: bool  # the indices may leave it out if each vector has one component

    @property
    def _last_starts(self) -> list[int]:
        return [self.operand_shape[axis] - self.sizes[axis] for axis in self.layout.indexed]

    def any_vectors(self, s: Sampler) -> Array:
        """Index vectors, a row for each slice."""
        type = TensorType((math.prod(self.batch),), s.style.index_element)
        vectors = np.empty((type.size, len(self.layout.indexed)), type.element.dtype)
        for component, last in enumerate(self._last_starts):
            vectors[:, component] = data.starts(s.rng, s.style, type, last)
        return vectors

    def apart_vectors(self, s: Sampler) -> Array:
        """Index vectors of slices that do not overlap. A slice with no room left lies wholly out of range."""
        count = math.prod(self.batch)
        grid = [self.operand_shape[axis] // self.sizes[axis] for axis in self.layout.indexed]
        cells = np.argsort(s.rng.words(max(math.prod(grid), count)), kind="stable")[:count]
        vectors = np.empty((count, len(grid)), np.int64)
        for component, axis in enumerate(self.layout.indexed):
            vectors[:, component] = cells % grid[component] * self.sizes[axis]
            cells = cells // grid[component]
        vectors[:, :1] += cells[:, np.newaxis] * max(self.operand_shape, default=0)
        return vectors.astype(s.style.index_element.dtype)

    def indices(self, s: Sampler, vectors: Array) -> tuple[Value, dict[str, str]]:
        """The indices operand for these vectors, and the attributes that hold for it."""
        promises = {}
        if vectors.size and s.rng.chance(0.2):
            vectors = vectors[np.lexsort(vectors.T[np.argsort(self.layout.indexed)[::-1]])]
            if len(self.batch) <= 1 and not self.layout.operand_batching and s.rng.chance(0.7):
                promises["indices_are_sorted"] = "true"
        array = vectors.reshape(*self.batch, len(self.layout.indexed))
        array = np.moveaxis(array, -1, self.layout.vector).copy() if self.has_vector_axis else array[..., 0]
        computed = [x for x in s.pool if x.type.shape == array.shape and x.type.element.is_integer]
        if computed and s.rng.chance(0.3):
            return s.rng.choice(computed), {}
        return s.leaf(array), promises

    def is_in_range(self, indices: Array) -> bool:
        vectors = np.moveaxis(indices, self.layout.vector, -1) if self.has_vector_axis else indices[..., None]
        places = vectors.astype(np.float64)
        return bool(((places >= 0) & (places <= self._last_starts)).all())


def draw_access(s: Sampler, whole: Shape) -> Access:
    """Random dimension numbers and slice sizes for an operand of the shape `whole`."""
    rng, axes = s.rng, s.rng.shuffled(range(len(whole)))
    if 0 in whole:
        raise Rejected
    batching = [axes.pop()] if len(axes) > 1 and s.unusual() else []
    indexed = axes[: 0 if rng.chance(s.style.unusual / 2) else rng.choice((1, 1, 1, 2, len(axes)))]
    if not s.unusual():
        indexed.sort()
    sizes = [1] * len(whole)
    for axis in axes:
        usual = 1 if axis in indexed else whole[axis]
        sizes[axis] = usual if rng.chance(0.65) else rng.choice((whole[axis], rng.between(1, whole[axis])))
    collapsed = [axis for axis in sorted(axes) if sizes[axis] == 1 and rng.chance(0.65)]
    batch = [rng.choice((1, 2, 3, 4, s.size())) for _ in range(rng.choice((0, 1, 1, 1, 1, 2)))]
    batched_at = [rng.between(0, len(batch)) for _ in batching]
    for at, axis in zip(batched_at, batching, strict=True):
        batch.insert(at, whole[axis])
    place = rng.between(0, len(batch)) if s.unusual() else len(batch)
    is_implicit = len(indexed) == 1 and place == len(batch) and rng.chance(0.3)
    spans = [size for axis, size in enumerate(sizes) if axis not in collapsed + batching]
    rank = len(batch) + len(spans)
    window = sorted(rng.shuffled(range(rank))[: len(spans)]) if s.unusual() else range(len(batch), rank)
    batched_at = [at + (at >= place) for at in batched_at]
    layout = IndexDimensions(window, collapsed, batching, batched_at, indexed, place)
    if math.prod(batch + spans) > s.style.most_elements:
        raise Rejected
    return Access(layout, whole, sizes, batch, layout.slices_shape(batch, spans), not is_implicit)
