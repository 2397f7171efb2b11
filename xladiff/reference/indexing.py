"""gather and scatter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.graph.attributes import fields, flag, integer, integers
from xladiff.graph.ir import Block
from xladiff.reference.accumulation import check_terms
from xladiff.reference.combiners import keeps_second, monoids, promoted, same_bits
from xladiff.reference.movement import numbers
from xladiff.reference.step import Liberty, Rule, Step
from xladiff.values.types import Array

# Beyond any dimension, yet far from overflowing when an offset is added.
_FAR = 1 << 48

GATHER_FIELDS = (
    "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims start_index_map"
)
SCATTER_FIELDS = (
    "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims "
    "scatter_dims_to_operand_dims"
)


@dataclass(frozen=True)
class _Layout:
    """The dimension numbers that both ops have. The slices are a gather's result or a scatter's updates."""

    window: tuple[int, ...]
    collapsed: tuple[int, ...]
    operand_batching: tuple[int, ...]
    index_batching: tuple[int, ...]
    indexed: tuple[int, ...]
    vector: int

    @staticmethod
    def read(step: Step, attribute: str, names: str) -> "_Layout":
        found = fields(step.op, attribute)
        window, collapsed, operand, index, indexed = (found.get(name, ()) for name in names.split())
        return _Layout(window, collapsed, operand, index, indexed, found.get("index_vector_dim", (0,))[0])

    def vectors(self, indices: Array) -> Array:
        """The indices as i64, with the index vector last."""
        wide = np.clip(indices.astype(np.float64), -_FAR, _FAR).astype(np.int64)
        return wide[..., np.newaxis] if self.vector == indices.ndim else np.moveaxis(wide, self.vector, -1)

    def coordinates(self, vectors: Array, rank: int, slices: Sequence[int]) -> list[tuple[Array, Array]]:
        """For each dimension of the operand, a start and an offset that broadcast to the slices' shape."""
        counts = np.indices(slices, sparse=True)
        batch = [dimension for dimension in range(len(slices)) if dimension not in self.window]
        aligned = [1 if dimension in self.window else size for dimension, size in enumerate(slices)]
        starts, offsets = [np.array(0)] * rank, [np.array(0)] * rank
        for component, dimension in enumerate(self.indexed):
            starts[dimension] = vectors[..., component].reshape(aligned)
        for dimension, source in zip(self.operand_batching, self.index_batching, strict=True):
            offsets[dimension] = counts[batch[source - (source > self.vector)]]
        spanned = [d for d in range(rank) if d not in self.collapsed + self.operand_batching]
        for dimension, source in zip(spanned, self.window, strict=True):
            offsets[dimension] = counts[source]
        return list(zip(starts, offsets, strict=True))


def _check_sorted(step: Step, vectors: Array) -> None:
    if flag(step.op, "indices_are_sorted") and vectors.size:
        rows = vectors.reshape(-1, vectors.shape[-1])
        if (np.lexsort(rows.T[::-1]) != np.arange(len(rows))).any():
            step.take(Liberty.OPEN)


def _gather(step: Step, x: Array, indices: Array, *stated: Array) -> Array:
    layout, shape = _Layout.read(step, "dimension_numbers", GATHER_FIELDS), step.op.result.type.shape
    sizes = numbers(stated[0]) if stated else integers(step.op, "slice_sizes")
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    if 0 in sizes:
        step.take(Liberty.OPEN)
        return np.zeros(shape, x.dtype)
    vectors = layout.vectors(indices)
    _check_sorted(step, vectors)
    flat = np.zeros(shape, np.int64)
    coordinates = layout.coordinates(vectors, x.ndim, shape)
    for (start, offset), whole, size in zip(coordinates, x.shape, sizes, strict=True):
        flat = flat * whole + np.minimum(np.maximum(start, 0), whole - size) + offset
    return np.asarray(x.reshape(-1)[flat])


def _torch_index_select(step: Step, x: Array, indices: Array) -> Array:
    dimension, batch = integer(step.op, "dim") % x.ndim, integer(step.op, "batch_dims")
    places, size = indices.astype(np.float64), x.shape[dimension]
    if ((places < 0) | (places >= size)).any():
        step.take(Liberty.OPEN)
    result = np.zeros(step.op.result.type.shape, x.dtype)
    for at in np.ndindex(x.shape[:batch]) if size else ():
        result[at] = np.take(x[at], np.clip(places[at], 0, size - 1).astype(np.int64), dimension - batch)
    return result


def _scatter(step: Step, *operands: Array) -> list[Array]:
    body, count = step.op.regions[0], len(operands) // 2
    inputs, updates = promoted(step, body, operands[:count]), promoted(step, body, operands[count + 1 :])
    shape = inputs[0].shape
    flat, inside = _targets(step, operands[count], shape, updates[0].shape)
    targets = flat[inside]
    if flag(step.op, "unique_indices") and len(np.unique(targets)) < len(targets):
        step.take(Liberty.OPEN)
    flattened = [array.reshape(-1) for array in inputs]
    results = scatter_flat(step, body, flattened, targets, [update[inside] for update in updates])
    return [result.reshape(shape) for result in results]


def _targets(step: Step, indices: Array, shape: Sequence[int], slices: Sequence[int]) -> tuple[Array, Array]:
    """The flat place that each update goes to, and whether there is such a place."""
    layout = _Layout.read(step, "scatter_dimension_numbers", SCATTER_FIELDS)
    vectors = layout.vectors(indices)
    _check_sorted(step, vectors)
    flat, inside = np.zeros(slices, np.int64), np.ones(slices, np.bool_)
    for (start, offset), whole in zip(layout.coordinates(vectors, len(shape), slices), shape, strict=True):
        place = start + offset
        flat, inside = flat * whole + place, inside & (place >= 0) & (place < whole)
    # The spec drops the elements that fall outside, where XLA documents dropping their whole window.
    if (inside.any(axis=layout.window) & ~inside.all(axis=layout.window)).any():
        step.take(Liberty.OPEN)
    return np.asarray(flat), np.asarray(inside)


def scatter_flat(
    step: Step, body: Block, inputs: list[Array], targets: Array, updates: list[Array]
) -> list[Array]:
    order = np.argsort(targets, kind="stable")
    targets, updates = targets[order], [update[order] for update in updates]
    if (targets[1:] == targets[:-1]).any():
        targets, updates = _merge_collisions(step, body, inputs, targets, updates)
    results, turns = [array.copy() for array in inputs], _turns(targets)
    for turn in range(turns.max(initial=-1) + 1):
        now = turns == turn
        places = targets[now]
        arguments = [result[places] for result in results] + [update[now] for update in updates]
        for result, combined in zip(results, step.each(body, arguments), strict=True):
            result[places] = combined
    return results


def _turns(targets: Array) -> Array:
    """For each of the sorted targets, how many before it are the same."""
    return np.arange(len(targets)) - np.searchsorted(targets, targets)


def _merge_collisions(
    step: Step, body: Block, inputs: list[Array], targets: Array, updates: list[Array]
) -> tuple[Array, list[Array]]:
    """Leave one update for each target, if the body allows it."""
    kinds = monoids(body)
    if kinds is not None:
        size = len(inputs[0])
        touched = np.unique(targets)
        groups = np.concatenate([touched, targets])
        for kind, array, update in zip(kinds, inputs, updates, strict=True):
            terms = np.concatenate([array[touched], update])
            check_terms(step, kind, terms, lambda weights: np.bincount(groups, weights, size))
        return _merge_in_pairs(step, body, targets, updates)
    if not keeps_second(body):
        step.take(Liberty.OPEN)
        return targets, updates
    last = np.searchsorted(targets, targets, side="right") - 1
    if not same_bits(updates, [update[last] for update in updates]):
        step.take(Liberty.OPEN)
    kept = np.unique(last)
    return targets[kept], [update[kept] for update in updates]


def _merge_in_pairs(
    step: Step, body: Block, targets: Array, updates: list[Array]
) -> tuple[Array, list[Array]]:
    while (odd := _turns(targets) % 2 == 1).any():
        second = np.flatnonzero(odd)
        pairs = [update[second - 1] for update in updates] + [update[second] for update in updates]
        for update, merged in zip(updates, step.each(body, pairs), strict=True):
            update[second - 1] = merged
        targets, updates = targets[~odd], [update[~odd] for update in updates]
    return targets, updates


RULES: dict[str, Rule] = {
    "dynamic_gather": _gather,
    "gather": _gather,
    "scatter": _scatter,
    "torch_index_select": _torch_index_select,
}
