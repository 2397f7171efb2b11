"""gather and scatter."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.attributes import flag, integer, integers
from xladiff.ir.dimensions import IndexDimensions, Shape
from xladiff.ir.graph import Block
from xladiff.ops.combining.accumulation import Groups, combine
from xladiff.ops.combining.combiners import differing, keeps_second, monoids, promoted
from xladiff.ops.combining.region_errors import allow_region_errors
from xladiff.ops.freedoms import Mask, SpecFreedom, union
from xladiff.ops.precision import alike
from xladiff.ops.step import Rule, Step
from xladiff.ops.structure.movement import numbers

# Beyond any dimension, yet far from overflowing when an offset is added.
_FAR = 1 << 48


def _vectors(layout: IndexDimensions, indices: Array) -> Array:
    """The indices as i64, with the index vector last."""
    wide = np.clip(indices.astype(np.float64), -_FAR, _FAR).astype(np.int64)
    return wide[..., np.newaxis] if layout.vector == indices.ndim else np.moveaxis(wide, layout.vector, -1)


def _coordinates(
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


def _check_sorted(step: Step, vectors: Array) -> None:
    if flag(step.op, "indices_are_sorted") and vectors.size:
        rows = vectors.reshape(-1, vectors.shape[-1])
        if (np.lexsort(rows.T[::-1]) != np.arange(len(rows))).any():
            step.take(SpecFreedom.OPEN)


def _gather(step: Step, x: Array, indices: Array, *stated: Array) -> Array:
    layout, shape = IndexDimensions.of(step.op), step.op.result.type.shape
    sizes = numbers(stated[0]) if stated else integers(step.op, "slice_sizes")
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    if 0 in sizes:
        step.take(SpecFreedom.OPEN)
        return np.zeros(shape, x.dtype)
    vectors = _vectors(layout, indices)
    _check_sorted(step, vectors)
    coordinates = _coordinates(layout, vectors, x.ndim, shape)
    fits = all(size <= whole for size, whole in zip(sizes, x.shape, strict=True))
    if (
        not fits
        or [sizes[d] for d in layout.spanned(x.ndim)] != [shape[d] for d in layout.window]
        or min(sizes, default=1) < 0
    ):
        raise Unsupported(f"the slice sizes of {step.op.name} do not fit its operand and its result")
    places = (
        np.clip(start, 0, whole - size) + offset
        for (start, offset), whole, size in zip(coordinates, x.shape, sizes, strict=True)
    )
    return np.broadcast_to(x[tuple(places)], shape)


def gathered_from_indices(step: Step, mask: Mask) -> Mask:
    """What each slice of a gather inherits from its own index vector."""
    layout, shape = IndexDimensions.of(step.op), step.op.result.type.shape
    by_slice = mask if layout.vector == mask.ndim else np.bitwise_or.reduce(mask, axis=layout.vector)
    aligned = [1 if dimension in layout.window else size for dimension, size in enumerate(shape)]
    return np.broadcast_to(np.reshape(by_slice, aligned), shape)


def _torch_index_select(step: Step, x: Array, indices: Array) -> Array:
    dimension, batch = integer(step.op, "dim") % x.ndim, integer(step.op, "batch_dims")
    places, size = indices.astype(np.float64), x.shape[dimension]
    if ((places < 0) | (places >= size)).any():
        step.take(SpecFreedom.OPEN)
    result = np.zeros(step.op.result.type.shape, x.dtype)
    for at in np.ndindex(x.shape[:batch]) if size else ():
        result[at] = np.take(x[at], np.clip(places[at], 0, size - 1).astype(np.int64), dimension - batch)
    return result


def _scatter(step: Step, *operands: Array) -> list[Array]:
    body, count = step.op.regions[0], len(operands) // 2
    inputs, updates = promoted(step, body, operands[:count]), promoted(step, body, operands[count + 1 :])
    flat, inside = scatter_targets(step, operands[count])
    targets = flat[inside]
    if flag(step.op, "unique_indices"):
        step.take(SpecFreedom.OPEN, _hits(targets, inputs[0].shape) > 1)
    return scatter_flat(step, body, inputs, targets, [update[inside] for update in updates])


def scatter_targets(step: Step, indices: Array) -> tuple[Array, Array]:
    """The flat place that each update goes to, and whether there is such a place."""
    layout = IndexDimensions.of(step.op)
    shape, slices = step.op.operands[0].type.shape, step.op.operands[-1].type.shape
    vectors = _vectors(layout, indices)
    _check_sorted(step, vectors)
    flat, inside = np.zeros(slices, np.int64), np.ones(slices, np.bool_)
    for (start, offset), whole in zip(_coordinates(layout, vectors, len(shape), slices), shape, strict=True):
        place = start + offset
        flat, inside = flat * whole + place, inside & (place >= 0) & (place < whole)
    flat, inside = np.asarray(flat), np.asarray(inside)
    # The spec drops the elements that fall outside, where XLA documents dropping their whole window.
    if not inside.all():
        of_cut_window = inside & ~inside.all(axis=tuple(layout.window), keepdims=True)
        step.take(SpecFreedom.LOOSER_IN_XLA, _hits(flat[of_cut_window], shape) > 0)
    return flat, inside


def _hits(targets: Array, shape: tuple[int, ...]) -> Array:
    return np.bincount(targets, minlength=math.prod(shape)).reshape(shape)


def scatter_flat(
    step: Step, body: Block, inputs: list[Array], targets: Array, updates: list[Array]
) -> list[Array]:
    """`targets` are flat places in the inputs."""
    shape = inputs[0].shape
    inputs, updates = map(list, zip(*map(alike, zip(inputs, updates, strict=True)), strict=True))
    results = [array.flatten() for array in inputs]
    order = np.argsort(targets, kind="stable")
    targets, updates = targets[order], [update[order] for update in updates]
    touched, first, counts = np.unique(targets, return_index=True, return_counts=True)
    inner = replace(step, masks={}, limits={})
    columns = _updated(inner, body, [result[touched] for result in results], updates, first, counts)

    def spread(into: Array, values: Array) -> Array:
        into, values = alike([into, values])
        into[touched] = values
        return into.reshape(shape)

    for at, mask in inner.masks.items():
        step.take_all(
            spread(
                np.zeros(results[0].size, mask.dtype), mask if mask.shape == touched.shape else union(mask)
            ),
            at,
        )
    for at, limit in inner.limits.items():
        step.allow(spread(np.zeros(results[0].size), limit), at)
    return list(map(spread, results, columns))


def _updated(
    step: Step, body: Block, old: list[Array], updates: list[Array], first: Array, counts: Array
) -> list[Array]:
    """For each touched place, its old value combined with its `counts` updates from `first` on."""
    if not len(first):
        return old
    if (kinds := monoids(body)) is not None:
        starts = first + np.arange(len(first))

        def groups(array: Array, update: Array) -> Groups:
            terms = np.insert(update, first, array)

            def totals(ufunc: np.ufunc, of: Callable[[Array], Array]) -> Array:
                return np.asarray(ufunc.reduceat(of(terms), starts))

            return Groups(totals, counts + 1, [terms])

        return [
            combine(step, kind, groups(old[at], updates[at]), body.returns[at].type.element, at)
            for at, kind in enumerate(kinds)
        ]
    last = first + counts - 1
    if keeps_second(body):
        rivals = differing(updates, [np.repeat(update[last], counts) for update in updates])
        step.take(SpecFreedom.OPEN, np.logical_or.reduceat(rivals, first))
        return [update[last] for update in updates]
    step.take(SpecFreedom.OPEN, counts > 1)
    results = _updated_in_turn(step, body, old, updates, first, counts)
    allow_region_errors(step, body, results, lambda s: _updated_in_turn(s, body, old, updates, first, counts))
    return results


def _updated_in_turn(
    step: Step, body: Block, old: list[Array], updates: list[Array], first: Array, counts: Array
) -> list[Array]:
    old = [array.copy() for array in old]
    for turn in range(counts.max()):
        now = counts > turn
        combined = step.each(
            body, [array[now] for array in old] + [each[first[now] + turn] for each in updates]
        )
        for at, new in enumerate(combined):
            old[at], new = alike([old[at], new])
            old[at][now] = new
    return old


RULES: dict[str, Rule] = {
    "dynamic_gather": _gather,
    "gather": _gather,
    "scatter": _scatter,
    "torch_index_select": _torch_index_select,
}
