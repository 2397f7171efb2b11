"""scatter. select_and_scatter combines its updates with the same code."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array, TensorType, element_of
from xladiff.ir import Block, IndexDimensions, Op, Value, flag
from xladiff.ops.combining.accumulation import TermGroups, combine
from xladiff.ops.combining.combiners import (
    combined_types,
    differing,
    expect_one_shape,
    keeps_second,
    monoids,
    promoted,
)
from xladiff.ops.combining.indexing import batch_shape, check_sorted, coordinates_of, index_vectors
from xladiff.ops.combining.region_errors import allow_region_errors
from xladiff.ops.freedoms import Mask, SpecFreedom, joined, union
from xladiff.ops.op_def import ANY, OpDef, Role, expect, expect_axes
from xladiff.ops.precision import in_common_dtype, is_long_double, widen
from xladiff.ops.sampling.accesses import draw_access
from xladiff.ops.sampling.operands import companion, some
from xladiff.ops.sampling.regions import any_monoid, combiner
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Step


def _scatter(step: Step, *operands: Array) -> list[Array]:
    body, count = step.op.regions[0], len(operands) // 2
    inputs, updates = promoted(step, body, operands[:count]), promoted(step, body, operands[count + 1 :])
    flat, inside = scatter_targets(step, operands[count])
    targets = flat[inside]
    if flag(step.op, "unique_indices"):
        step.mark(SpecFreedom.OPEN, _hits(targets, inputs[0].shape) > 1)
    return scatter_flat(step, body, inputs, targets, [update[inside] for update in updates])


def scatter_targets(step: Step, indices: Array) -> tuple[Array, Array]:
    """The flat index in the operand that each update goes to, and whether it lies inside the operand."""
    layout = IndexDimensions.of(step.op)
    shape, slices = step.op.operands[0].type.shape, step.op.operands[-1].type.shape
    vectors = index_vectors(layout, indices)
    check_sorted(step, vectors)
    flat, inside = np.zeros(slices, np.int64), np.ones(slices, np.bool_)
    for (start, offset), whole in zip(
        coordinates_of(layout, vectors, len(shape), slices), shape, strict=True
    ):
        place = start + offset
        flat, inside = flat * whole + place, inside & (place >= 0) & (place < whole)
    flat, inside = np.asarray(flat), np.asarray(inside)
    # The spec drops the elements that fall outside, where XLA documents dropping their whole window.
    if not inside.all():
        of_cut_window = inside & ~inside.all(axis=tuple(layout.window), keepdims=True)
        step.mark(SpecFreedom.LOOSER_IN_XLA, _hits(flat[of_cut_window], shape) > 0)
    return flat, inside


def _terms_at(step: Step, operands: Sequence[Array], result: int, places: Array) -> list[Array]:
    count = len(operands) // 2
    flat, inside = scatter_targets(step, operands[count])
    old, updates = operands[result], operands[count + 1 + result]
    return [np.append(widen(old.flat[[place]]), widen(updates[inside & (flat == place)])) for place in places]


def _subtracts(body: Block) -> bool:
    return [(op.kind, op.operands, op.results) for op in body.ops] == [
        ("subtract", body.arguments, body.returns)
    ]


def _negated(x: Array) -> Array:
    is_integer = not is_long_double(x) and element_of(x.dtype).is_integer
    return np.negative(x if is_integer else widen(x))


def _hits(targets: Array, shape: tuple[int, ...]) -> Array:
    return np.bincount(targets, minlength=math.prod(shape)).reshape(shape)


def scatter_flat(
    step: Step, body: Block, inputs: list[Array], targets: Array, updates: list[Array]
) -> list[Array]:
    """Combine the updates into the inputs at the flat indices `targets`, and return the results."""
    shape = inputs[0].shape
    pairs = [in_common_dtype(pair) for pair in zip(inputs, updates, strict=True)]
    results = [array.flatten() for array, _ in pairs]
    order = np.argsort(targets, kind="stable")
    targets, updates = targets[order], [update[order] for _, update in pairs]
    touched, first, counts = np.unique(targets, return_index=True, return_counts=True)
    inner = replace(step, masks={}, limits={})
    columns = _updated(inner, body, [result[touched] for result in results], updates, first, counts)

    def spread(into: Array, values: Array) -> Array:
        into, values = in_common_dtype([into, values])
        into[touched] = values
        return into.reshape(shape)

    for at, mask in inner.masks.items():
        of_touched = mask if mask.shape == touched.shape else union(mask)
        step.mark_all(spread(np.zeros(results[0].size, mask.dtype), of_touched), at)
    for at, limit in inner.limits.items():
        step.allow(spread(np.zeros(results[0].size), limit), at)
    return list(map(spread, results, columns))


def _updated(
    step: Step, body: Block, old: list[Array], updates: list[Array], first: Array, counts: Array
) -> list[Array]:
    """Combine the old value at each touched place with its `counts` updates, which start at `first`."""
    if not len(first):
        return old
    kinds = monoids(body)
    if _subtracts(body) and counts.max() > 1:  # the same as adding the negated updates, in any order
        kinds, updates = ["add"], [_negated(updates[0])]
    if kinds is not None:
        starts = first + np.arange(len(first))

        def groups(array: Array, update: Array) -> TermGroups:
            terms = np.insert(update, first, array)

            def totals(ufunc: np.ufunc, of: Callable[[Array], Array]) -> Array:
                return np.asarray(ufunc.reduceat(of(terms), starts))

            return TermGroups(totals, counts + 1, [terms])

        return [
            combine(step, kind, groups(old[at], updates[at]), body.returns[at].type.element, at)
            for at, kind in enumerate(kinds)
        ]
    last = first + counts - 1
    if keeps_second(body):
        rivals = differing(updates, [np.repeat(update[last], counts) for update in updates])
        step.mark(SpecFreedom.OPEN, np.logical_or.reduceat(rivals, first))
        return [update[last] for update in updates]
    step.mark(SpecFreedom.OPEN, counts > 1)
    results = _updated_sequentially(step, body, old, updates, first, counts)
    allow_region_errors(
        step, body, results, lambda s: _updated_sequentially(s, body, old, updates, first, counts)
    )
    return results


def _updated_sequentially(
    step: Step, body: Block, old: list[Array], updates: list[Array], first: Array, counts: Array
) -> list[Array]:
    old = [array.copy() for array in old]
    for turn in range(counts.max()):
        now = counts > turn
        combined = step.run_region(
            body, [array[now] for array in old] + [update[first[now] + turn] for update in updates]
        )
        for at, new in enumerate(combined):
            old[at], new = in_common_dtype([old[at], new])
            old[at][now] = new
    return old


def _propagate_masks(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask:
    count = len(operands) // 2
    result = np.broadcast_to(joined(masks[:count]), operands[0].shape).copy()
    flat, inside = scatter_targets(step, operands[count])
    if keeps_second(step.op.regions[0]):
        result.reshape(-1)[flat[inside]] = 0
    of_updates = np.broadcast_to(joined(masks[count + 1 :]), flat.shape)[inside]
    np.bitwise_or.at(result.reshape(-1), flat[inside], of_updates)
    return joined([result, union(masks[count])])


def _types(op: Op) -> list[TensorType]:
    count, layout = len(op.operands) // 2, IndexDimensions.of(op)
    whole, slices = op.operands[0].type.shape, op.operands[-1].type.shape
    batch = batch_shape(op, op.operands[count])
    expect_one_shape(op, op.operands[count + 1 :])
    elements = [value.type.element for value in op.operands]
    expect(op, elements[:count] == elements[count + 1 :], "updates of the types of its inputs")
    expect_axes(op, layout.window, len(slices))
    spans = [slices[axis] for axis in layout.window]
    expect(op, slices == layout.slices_shape(batch, spans), "an update for each index")
    pairs = zip(spans, layout.spanned(len(whole)), strict=True)
    expect(op, all(span <= whole[axis] for span, axis in pairs), "updates that fit in its operand")
    return combined_types(op, whole)


def _terms(op: Op) -> int:
    window = IndexDimensions.of(op).window
    return math.prod(size for at, size in enumerate(op.operands[-1].type.shape) if at not in window)


def _sample(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    access = draw_access(s, x.type.shape)
    inputs = [x, companion(s, x)] if s.rng.chance(0.25) else [x]
    elements = [each.type.element for each in inputs]
    overwrites = s.rng.chance(0.45)
    kinds = ["second" if overwrites and not s.unusual() else any_monoid(s, element) for element in elements]
    is_apart = overwrites or s.rng.chance(0.2)
    indices, attributes = access.indices(s, access.apart_vectors(s) if is_apart else access.any_vectors(s))
    # The reference checks a promise of uniqueness only for the updates that are in range.
    if is_apart and s.rng.chance(0.5) and access.is_in_range(s.array(indices)):
        attributes["unique_indices"] = "true"
    attributes |= access.layout.attributes(kind)
    updates = [some(s, TensorType(access.slices, element)) for element in elements]
    return s.emit_all(kind, [*inputs, indices, *updates], attributes, [combiner(s, kinds, elements)])


OPS = [
    OpDef(
        "scatter",
        ANY,
        _scatter,
        role=Role.COMBINING,
        types=_types,
        sample=_sample,
        propagate_masks=_propagate_masks,
        terms=_terms,
        terms_at=_terms_at,
        cost=lambda op: max(value.type.size for value in op.operands),
        least_rank=1,
        is_reduction=True,
    )
]
