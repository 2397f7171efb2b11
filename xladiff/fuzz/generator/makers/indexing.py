"""gather and scatter, over all of their dimension numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base.values.types import Array, TensorType
from xladiff.fuzz.generator import data
from xladiff.fuzz.generator.builder import Builder
from xladiff.fuzz.generator.makers.reductions import companion
from xladiff.fuzz.generator.makers.regions import any_monoid, combiner
from xladiff.fuzz.generator.operands import some, stated
from xladiff.ir.attributes import i64, i64_array
from xladiff.ir.dimensions import IndexDimensions
from xladiff.ir.graph import Value
from xladiff.oracle.regrouping import Rejected


@dataclass(frozen=True)
class _Access:
    """Which slices of an operand are read or written."""

    whole: tuple[int, ...]
    sizes: list[int]
    indexed: list[int]
    batch: list[int]  # the shape of the indices, less the index vector
    vector: int | None  # where the index vector lies, unless it is implicit
    slices: tuple[int, ...]  # the shape of a gather's result, or of a scatter's updates
    numbers: IndexDimensions


def _draw_access(b: Builder, whole: tuple[int, ...]) -> _Access:
    rng, axes = b.rng, b.rng.shuffled(range(len(whole)))
    if 0 in whole:
        raise Rejected
    batching = [axes.pop()] if len(axes) > 1 and b.odd() else []
    indexed = axes[: 0 if rng.chance(b.style.oddity / 2) else rng.choice((1, 1, 1, 2, len(axes)))]
    if not b.odd():
        indexed.sort()
    sizes = [1] * len(whole)
    for axis in axes:
        usual = 1 if axis in indexed else whole[axis]
        sizes[axis] = usual if rng.chance(0.65) else rng.choice((whole[axis], rng.between(1, whole[axis])))
    collapsed = [axis for axis in sorted(axes) if sizes[axis] == 1 and rng.chance(0.65)]
    batch = [rng.choice((1, 2, 3, 4, b.size())) for _ in range(rng.choice((0, 1, 1, 1, 1, 2)))]
    batched_at = [rng.between(0, len(batch)) for _ in batching]
    for at, axis in zip(batched_at, batching, strict=True):
        batch.insert(at, whole[axis])
    place = rng.between(0, len(batch)) if b.odd() else len(batch)
    vector = None if len(indexed) == 1 and place == len(batch) and rng.chance(0.3) else place
    spans = [size for axis, size in enumerate(sizes) if axis not in collapsed + batching]
    window, slices = _interleave(b, batch, spans)
    batched_at = [at + (at >= place) for at in batched_at]
    numbers = IndexDimensions(window, collapsed, batching, batched_at, indexed, place)
    return _Access(whole, sizes, indexed, batch, vector, slices, numbers)


def _interleave(b: Builder, batch: list[int], spans: list[int]) -> tuple[list[int], tuple[int, ...]]:
    rank = len(batch) + len(spans)
    window = sorted(b.rng.shuffled(range(rank))[: len(spans)]) if b.odd() else list(range(len(batch), rank))
    outer, inner = iter(batch), iter(spans)
    slices = tuple(next(inner if axis in window else outer) for axis in range(rank))
    if math.prod(slices) > b.style.most_elements:
        raise Rejected
    return window, slices


def _any_vectors(b: Builder, access: _Access) -> Array:
    type = TensorType((math.prod(access.batch),), b.style.index_element)
    vectors = np.empty((type.size, len(access.indexed)), type.element.dtype)
    for component, axis in enumerate(access.indexed):
        vectors[:, component] = data.starts(b.rng, b.style, type, access.whole[axis] - access.sizes[axis])
    return vectors


def _apart_vectors(b: Builder, access: _Access) -> Array:
    """Windows that do not overlap. Those for which there is no room lie wholly outside."""
    count = math.prod(access.batch)
    grid = [access.whole[axis] // access.sizes[axis] for axis in access.indexed]
    cells = np.argsort(b.rng.words(max(math.prod(grid), count)), kind="stable")[:count]
    vectors = np.empty((count, len(grid)), np.int64)
    for component, axis in enumerate(access.indexed):
        vectors[:, component] = cells % grid[component] * access.sizes[axis]
        cells = cells // grid[component]
    vectors[:, :1] += cells[:, np.newaxis] * max(access.whole, default=0)
    return vectors.astype(b.style.index_element.dtype)


def _indices(b: Builder, access: _Access, vectors: Array) -> tuple[Value, dict[str, str]]:
    """The operand, and what can be promised of it."""
    promises = {}
    if vectors.size and b.rng.chance(0.2):
        vectors = vectors[np.lexsort(vectors.T[::-1])]
        if len(access.batch) <= 1 and not access.numbers.operand_batching and b.rng.chance(0.7):
            promises["indices_are_sorted"] = "true"
    if access.vector is None:
        array = vectors.reshape(access.batch)
    else:
        array = np.moveaxis(vectors.reshape(*access.batch, len(access.indexed)), -1, access.vector).copy()
    computed = [
        value for value in b.pool if value.type.shape == array.shape and value.type.element.is_integer
    ]
    if computed and b.rng.chance(0.3):
        return b.rng.choice(computed), {}
    return b.leaf(array), promises


def gather(b: Builder, kind: str, x: Value) -> Value:
    access = _draw_access(b, x.type.shape)
    indices, attributes = _indices(b, access, _any_vectors(b, access))
    attributes |= access.numbers.attributes(kind)
    operands = [x, indices]
    if kind == "gather":
        attributes["slice_sizes"] = i64_array(access.sizes)
    else:
        operands.append(stated(b, access.sizes))
    return b.emit_all(kind, operands, [TensorType(access.slices, x.type.element)], attributes)[0]


def scatter(b: Builder, kind: str, x: Value) -> Sequence[Value]:
    access = _draw_access(b, x.type.shape)
    inputs = [x, companion(b, x)] if b.rng.chance(0.25) else [x]
    elements = [each.type.element for each in inputs]
    overwrites = b.rng.chance(0.45)
    kinds = ["second" if overwrites and not b.odd() else any_monoid(b, element) for element in elements]
    is_apart = overwrites or b.rng.chance(0.2)
    indices, attributes = _indices(b, access, (_apart_vectors if is_apart else _any_vectors)(b, access))
    if is_apart and b.rng.chance(0.5) and _is_in_range(access, b.array(indices)):
        attributes["unique_indices"] = "true"
    attributes |= access.numbers.attributes(kind)
    updates = [some(b, TensorType(access.slices, element)) for element in elements]
    types = [each.type for each in inputs]
    return b.emit_all(kind, [*inputs, indices, *updates], types, attributes, [combiner(b, kinds, elements)])


def _is_in_range(access: _Access, indices: Array) -> bool:
    """The reference checks a promise of uniqueness only for the updates that land."""
    last = [access.whole[axis] - access.sizes[axis] for axis in access.indexed]
    vectors = indices[..., np.newaxis] if access.vector is None else np.moveaxis(indices, access.vector, -1)
    places = vectors.astype(np.float64)
    return bool(((places >= 0) & (places <= last)).all())


def index_select(b: Builder, kind: str, x: Value) -> Value:
    shape, axis = x.type.shape, b.rng.between(0, len(x.type.shape) - 1)
    if 0 in shape:
        raise Rejected
    type = TensorType((b.size(),), b.style.index_element)
    indices = b.leaf(data.drawn(b.rng, type, 0, shape[axis] - 1))
    return b.emit(
        kind, [x, indices], shape[:axis] + type.shape + shape[axis + 1 :], dim=i64(axis), batch_dims=i64(0)
    )
