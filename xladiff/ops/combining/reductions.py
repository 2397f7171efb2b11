"""reduce, reduce_window and map.

The spec lets a compiler group the terms as it likes and mix in any number of initial values, but keeps
the terms in order. XLA documents that it may also swap them.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.ir import Block, Op, Value, integers, window_attributes
from xladiff.ops.builder import AttributeValues, Builder, scalars
from xladiff.ops.combining import windows
from xladiff.ops.combining.accumulation import TermGroups, combine
from xladiff.ops.combining.combiners import (
    combined_types,
    differing,
    expect_one_shape,
    laws_of_choice,
    monoids,
    promoted,
    region_may_round,
)
from xladiff.ops.combining.region_errors import allow_region_errors
from xladiff.ops.freedoms import NONE, Mask, SpecFreedom, joined
from xladiff.ops.op_def import ANY, OpDef, Role, expect, expect_axes
from xladiff.ops.precision import in_common_dtype, widen
from xladiff.ops.sampling.operands import companion, partner, positions
from xladiff.ops.sampling.regions import any_monoid, best_of, combiner, identity
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.sampling.windows import draw_windows
from xladiff.ops.step import Step, as_double

_MOST_SEQUENTIAL_TERMS = 256
_MOST_TERMS_TO_REGROUP = 48


def _split(step: Step, operands: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """The inputs and the initial values, in the types of the body."""
    body, count = step.op.regions[0], len(operands) // 2
    pairs = zip(promoted(step, body, operands[:count]), promoted(step, body, operands[count:]), strict=True)
    inputs, initial = zip(*map(in_common_dtype, pairs), strict=True)
    return list(inputs), list(initial)


def terms_of(op: Op, x: Array) -> Array:
    """An input of a `reduce`, with its reduced axes merged into one leading axis."""
    reduced = sorted(integers(op, "dimensions"))
    order = reduced + [axis for axis in range(x.ndim) if axis not in reduced]
    return x.transpose(order).reshape(_count_terms(op), *op.results[0].type.shape)


def _count_terms(op: Op) -> int:
    return math.prod(op.operands[0].type.shape[axis] for axis in integers(op, "dimensions"))


def _reduce(step: Step, *operands: Array) -> list[Array]:
    inputs, initial = _split(step, operands)
    columns, kinds = [terms_of(step.op, array) for array in inputs], monoids(step.op.regions[0])
    if kinds is None or not columns[0].size:
        return _fold(step, columns, initial)
    return _combine(step, kinds, list(map(_rows, columns)), initial)


def _rows(terms: Array) -> TermGroups:
    def totals(ufunc: np.ufunc, of: Callable[[Array], Array]) -> Array:
        return np.asarray(ufunc.reduce(of(terms), axis=0, initial=None))  # NumPy's own +0 would hide a -0

    def peak() -> Array:
        return np.asarray(np.abs(np.cumsum(as_double(widen(terms)), axis=0)).max(axis=0))

    places = {np.unravel_index(at * (terms[0].size - 1) // 2, terms.shape[1:]) for at in range(3)}
    return TermGroups(totals, len(terms), [terms[:, *place] for place in places], peak)


def _reduce_window(step: Step, *operands: Array) -> list[Array]:
    inputs, initial = _split(step, operands)
    op, kinds = step.op, monoids(step.op.regions[0])
    result, pairs = op.results[0].type, zip(inputs, initial, strict=True)
    if kinds is None or not result.size:
        return _fold(step, [windows.table(op, x, fill, result.shape) for x, fill in pairs], initial)
    return _combine(step, kinds, [windows.groups(op, x, fill) for x, fill in pairs], initial)


def _combine(
    step: Step, kinds: Sequence[str], groups: Sequence[TermGroups], initial: list[Array]
) -> list[Array]:
    """Reduce with a monoid for each input. Where an initial value is no identity, the result is open."""
    body = step.op.regions[0]
    unseeded = [
        combine(step, kind, groups[at], body.returns[at].type.element, at) for at, kind in enumerate(kinds)
    ]
    seeds = [np.broadcast_to(value, unseeded[0].shape) for value in initial]
    results = step.probe_region(body, seeds + unseeded)
    if not any((before != after).any() for before, after in zip(unseeded, results, strict=True)):
        return results
    for at, (before, after) in enumerate(zip(unseeded, results, strict=True)):
        step.mark(SpecFreedom.OPEN, (before != after) & (before == before), at)
    return step.run_region(body, seeds + unseeded)


def _fold(step: Step, columns: list[Array], initial: list[Array]) -> list[Array]:
    """Reduce with any body, along the first axis of the columns, and mark what another order could change."""
    body, shape = step.op.regions[0], columns[0].shape[1:]
    seeds = [np.broadcast_to(value, shape) for value in initial]
    if not columns[0].size:
        step.mark(SpecFreedom.OPEN, differing(step.probe_region(body, seeds + seeds), seeds))
        return seeds
    laws = laws_of_choice(
        step, body, [np.append(c, value) for c, value in zip(columns, initial, strict=True)]
    )
    if laws is not None and laws.associative:
        unseeded = _fold_as_tree(step, body, columns)
        # An initial value that loses to the chosen term cannot win anywhere else.
        step.mark(
            SpecFreedom.OPEN, _depends_on_initial(step, body, [x[np.newaxis] for x in unseeded], initial)
        )
        if not laws.commutative:
            for at, is_changed in enumerate(_changed_by(step, body, unseeded, columns)):
                step.mark(SpecFreedom.LOOSER_IN_XLA, is_changed, at)
        return step.run_region(body, seeds + unseeded)
    results = _fold_sequentially(step, body, columns, seeds)
    if step.precise and region_may_round(body):
        step.mark(SpecFreedom.OPEN, _is_far(results, _fold_as_tree(step, body, columns)))
        backwards = _fold_as_tree(step, body, [column[::-1] for column in columns])
        step.mark(SpecFreedom.LOOSER_IN_XLA, _is_far(results, backwards))
        count = len(columns[0])
        # A long fold is evaluated as a tree, whose errors grow more slowly than a sequential fold's.
        gain = max(1, math.sqrt(count) / math.log2(count)) if count > _MOST_SEQUENTIAL_TERMS else 1
        allow_region_errors(step, body, results, lambda s: _fold_sequentially(s, body, columns, seeds), gain)
    elif len(columns[0]) > _MOST_TERMS_TO_REGROUP:
        step.mark(SpecFreedom.OPEN)
    else:
        is_open = _depends_on_grouping(step, body, columns, initial)
        step.mark(SpecFreedom.OPEN, is_open)
        step.mark(SpecFreedom.LOOSER_IN_XLA, ~is_open & (len(columns[0]) > 1))
    return results


def _is_far(first: Sequence[Array], second: Sequence[Array]) -> Array:
    """Where two orders differ even in high precision, which shows that the body is not associative."""
    near = [
        np.isclose(widen(a), widen(b), rtol=2.0**-30, atol=0, equal_nan=True)
        for a, b in zip(first, second, strict=True)
    ]
    return np.asarray(~np.all(near, axis=0))


def _changed_by(step: Step, body: Block, values: list[Array], others: list[Array]) -> list[Array]:
    """For each result, where combining a row of `values` with `others`, on either side, gives other bits."""
    both = np.broadcast_arrays(*values, *others)
    values, others = list(both[: len(values)]), list(both[len(values) :])
    before, after = step.probe_region(body, others + values), step.probe_region(body, values + others)
    changes = (differing(pair, [x, x]) for x, *pair in zip(values, before, after, strict=True))
    return [np.asarray(each.any(axis=0)) for each in changes]


def _depends_on_initial(step: Step, body: Block, columns: list[Array], initial: list[Array]) -> Array:
    """Where the initial value is no identity for some term."""
    return np.asarray(np.any(_changed_by(step, body, columns, initial), axis=0))


def _depends_on_grouping(step: Step, body: Block, columns: list[Array], initial: list[Array]) -> Array:
    """Where some stretch of terms changes with the place at which it is split, or with an initial value."""
    count = len(columns[0])
    stretches, is_open = {1: columns}, _depends_on_initial(step, body, columns, initial)

    def folded(length: int, split: int) -> list[Array]:
        """The value of every stretch of that length, from its first `split` terms and its others."""
        heads = [column[: count - length + 1] for column in stretches[split]]
        tails = [column[split:] for column in stretches[length - split]]
        return step.probe_region(body, heads + tails)

    for length in range(2, count + 1):
        first, *others = (folded(length, split) for split in range(1, length))
        for other in others:
            is_open = is_open | differing(first, other).any(axis=0)
        stretches[length], is_open = first, is_open | _depends_on_initial(step, body, first, initial)
        if is_open.all():
            break
    return np.asarray(is_open)


def _fold_as_tree(step: Step, body: Block, columns: list[Array]) -> list[Array]:
    while (rows := len(columns[0])) > 1:
        pairs = [column[: rows - 1 : 2] for column in columns] + [column[1::2] for column in columns]
        merged = step.run_region(body, pairs)
        if rows % 2:
            merged = [
                np.concatenate(in_common_dtype([head, column[-1:]]))
                for head, column in zip(merged, columns, strict=True)
            ]
        columns = merged
    return [column[0, ...] for column in columns]


def _fold_sequentially(step: Step, body: Block, columns: list[Array], state: list[Array]) -> list[Array]:
    """A long fold goes on as a tree after its first term, which still groups it unlike `_fold_as_tree`."""
    is_long = len(columns[0]) > _MOST_SEQUENTIAL_TERMS
    for row in range(1 if is_long else len(columns[0])):
        state = step.run_region(body, [*state, *(column[row, ...] for column in columns)])
    if is_long:
        return step.run_region(body, state + _fold_as_tree(step, body, [column[1:] for column in columns]))
    return state


def _map(step: Step, *operands: Array) -> list[Array]:
    body = step.op.regions[0]
    results = step.run_region(body, operands)
    allow_region_errors(step, body, results, lambda again: again.run_region(body, operands))
    return results


def _reduction_types(op: Op, shape: Sequence[int]) -> list[TensorType]:
    count = len(op.regions[0].returns)
    initial = [value.type for value in op.operands[count:]]
    scalar_types = [TensorType((), value.type.element) for value in op.operands[:count]]
    expect(op, initial == scalar_types, "a scalar initial value for each input")
    return combined_types(op, shape)


def _reduce_types(op: Op) -> list[TensorType]:
    shape, reduced = op.operands[0].type.shape, integers(op, "dimensions")
    expect_axes(op, reduced, len(shape))
    return _reduction_types(op, [size for axis, size in enumerate(shape) if axis not in reduced])


def _map_types(op: Op) -> list[TensorType]:
    body = op.regions[0]
    scalar_types = [TensorType((), value.type.element) for value in op.operands]
    expect(
        op, [value.type for value in body.arguments] == scalar_types, "a region with a scalar of each input"
    )
    expect_one_shape(op, op.operands)
    return [TensorType(op.operands[0].type.shape, value.type.element) for value in body.returns]


def _propagate_masks(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask:
    of_terms, of_initial = joined(masks[: len(masks) // 2]), joined(masks[len(masks) // 2 :])
    if of_terms.ndim and step.op.kind == "reduce":
        of_terms = np.asarray(np.bitwise_or.reduce(terms_of(step.op, of_terms), axis=0))
    elif of_terms.ndim:
        of_terms = windows.groups(step.op, of_terms, NONE).totals(np.bitwise_or, np.asarray)
    return joined([of_terms, of_initial])


def _terms_at(step: Step, operands: Sequence[Array], result: int, places: Array) -> list[Array]:
    op, x, initial = step.op, operands[result], operands[len(operands) // 2 + result]
    indices = [np.unravel_index(place, op.results[0].type.shape) for place in places]
    if op.kind == "reduce":
        table = terms_of(op, x)
        return [np.append(initial, table[:, *index]) for index in indices]
    return [np.append(initial, windows.window_at(op, x, initial, index)) for index in indices]


def _sample_fold(s: Sampler, kind: str, x: Value, axis: int, attributes: AttributeValues) -> Sequence[Value]:
    """Sample a reduction that has a monoid for each input, or that is an argmax or argmin along the axis."""
    if x.type.element.kind != "complex" and s.rng.chance(0.1):
        inputs, way = [x, positions(s, x, axis)], s.rng.choice(("GT", "LT"))
        kinds = ["maximum" if way == "GT" else "minimum", "minimum"]
        body = best_of([way, "LT"], [each.type.element for each in inputs])
    else:
        inputs = [x, companion(s, x)] if s.rng.chance(0.12) else [x]
        kinds = [any_monoid(s, each.type.element) for each in inputs]
        body = combiner(s, kinds, [each.type.element for each in inputs])
    place = s.argument if s.rng.chance(0.08) else s.constant
    initial = [place(identity(monoid, each.type.element)) for monoid, each in zip(kinds, inputs, strict=True)]
    return s.emit_all(kind, inputs + initial, attributes, [body])


def _sample_reduce(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    axes = s.rng.shuffled(range(len(x.type.shape)))
    gone = axes[: s.rng.choice((1, 1, 1, 1, 1, 2, 2, len(axes), 0 if s.unusual() else 1))]
    return _sample_fold(s, kind, x, axes[0], {"dimensions": gone if s.unusual() else sorted(gone)})


def _sample_reduce_window(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    return _sample_fold(s, kind, x, 0, window_attributes(draw_windows(s, x, may_dilate=True)))


def _sample_map(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    inputs = [x, *(partner(s, x) for _ in range(s.rng.between(1, 2)))]
    region, arguments = Builder(), scalars([x.type.element] * len(inputs))
    result, *others = s.rng.shuffled(arguments)
    for other in others:
        is_signed = x.type.element.kind in ("int", "float")
        step = "subtract" if is_signed and s.rng.chance(0.4) else any_monoid(s, x.type.element)
        result = region.emit(step, [result, other])
    return s.emit_all(
        kind, inputs, {"dimensions": range(len(x.type.shape))}, [region.block(arguments, [result])]
    )


_combining = partial(OpDef, role=Role.COMBINING, least_rank=1)

OPS = [
    _combining(
        "reduce",
        ANY,
        _reduce,
        types=_reduce_types,
        is_reduction=True,
        sample=_sample_reduce,
        propagate_masks=_propagate_masks,
        terms_at=_terms_at,
        terms=_count_terms,
    ),
    _combining(
        "reduce_window",
        ANY,
        _reduce_window,
        types=lambda op: _reduction_types(op, windows.windows_shape(op)),
        is_reduction=True,
        sample=_sample_reduce_window,
        propagate_masks=_propagate_masks,
        terms_at=_terms_at,
        terms=windows.window_size,
    ),
    _combining(
        "map",
        ANY,
        _map,
        types=_map_types,
        sample=_sample_map,
        propagate_masks=lambda step, operands, masks: joined(masks),
    ),
]
