"""sort, under any comparator, and top_k."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from xladiff.base import Array, Element, TensorType, Unsupported, bits_of, element_named
from xladiff.ir import TOTAL_ORDER, Block, Op, Value, direction, flag, integer, main_axis, symbol, symbols
from xladiff.ops.builder import Builder, scalars
from xladiff.ops.combining.combiners import differing, expect_one_shape
from xladiff.ops.combining.region_errors import allow_region_errors
from xladiff.ops.elementwise.comparisons import has_unsigned_nan, total_order
from xladiff.ops.freedoms import Mask, SpecFreedom, joined, union
from xladiff.ops.integer_types import native
from xladiff.ops.library_calls import backend_setting
from xladiff.ops.op_def import ANY, REAL, OpDef, Role, expect
from xladiff.ops.precision import flushed, is_long_double, widen
from xladiff.ops.sampling.operands import BOOL, companion, positions
from xladiff.ops.sampling.regions import precedes
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.step import Step, special_values

_MOST_PAIRS = 1 << 20  # up to this, the comparator is run on every pair of a row
_SAMPLE = 256  # beyond that, its consistency is checked on the pairs among this many elements
_MOST_PAIRS_TO_DRAW = 300_000


def _sort(step: Step, *operands: Array) -> list[Array]:
    order = sort_order(step, operands)
    results = [np.take_along_axis(operand, order, main_axis(step.op)) for operand in operands]
    allow_region_errors(step, step.op.regions[0], results, lambda again: _sort(again, *operands))
    return results


def sort_order(step: Step, operands: Sequence[Array]) -> Array:
    """For each element of the results, its place along the sorted axis of the operands."""
    if operands[0].size == 0:
        return np.zeros(operands[0].shape, np.intp)
    axis = main_axis(step.op)
    moved = [operand.swapaxes(axis, -1) for operand in operands]
    tables = [array.reshape(-1, array.shape[-1]) for array in moved]
    if tables[0].size * tables[0].shape[1] <= _MOST_PAIRS:
        ranks, is_inconsistent = _ranks(step, tables)
        order = np.argsort(ranks, axis=1, kind="stable")
    else:
        order = _network_order(step, tables)
        sample = _permuted([table[:4] for table in tables], order[:4, :: -(-order.shape[1] // _SAMPLE)])
        is_inconsistent = np.asarray(_ranks(step, sample)[1].any(keepdims=True))
    is_open = is_inconsistent[:, np.newaxis] | _open_places(step, _permuted(tables, order))
    step.mark(SpecFreedom.OPEN, is_open.reshape(moved[0].shape).swapaxes(axis, -1))
    return order.reshape(moved[0].shape).swapaxes(axis, -1)


def _top_k(step: Step, x: Array) -> list[Array]:
    order = top_order(step, x)
    return [np.take_along_axis(x, order, -1), order.astype(step.op.results[1].type.element.dtype)]


def top_order(step: Step, x: Array) -> Array:
    """The indices that a top_k picks. Ties keep their order, though only a stable op requires that."""
    element, count = step.op.operands[0].type.element, step.op.results[0].type.shape[-1]
    if element.kind == "float":
        keys = total_order(x.astype(np.float64) if is_long_double(x) else x)
        if step.track_freedoms:
            step.mark_all(union(special_values(widen(x), element)))
    else:
        keys = native(x)
    if _is_off(step.op, "largest"):
        keys = ~keys
    order = x.shape[-1] - 1 - np.argsort(keys[..., ::-1], axis=-1, kind="stable")[..., ::-1]
    if element.kind == "float" and element.bits < 32:
        is_open = _has_unordered_nans(x, element)[..., np.newaxis]
        step.mark(SpecFreedom.OPEN, np.broadcast_to(is_open, step.op.results[0].type.shape))
    if _is_off(step.op, "is_stable") and x.size:
        (ranked,) = _as_compared(step, [np.take_along_axis(x, order, -1)])
        tied = ranked[..., :-1] == ranked[..., 1:]
        tied |= ~differing([ranked[..., :-1]], [ranked[..., 1:]])
        step.mark(SpecFreedom.OPEN, _in_mixed_runs(tied, tied)[..., :count], 1)
    return np.asarray(order[..., :count])


def _is_off(op: Op, name: str) -> bool:
    """Whether an attribute is false. A composite or a custom call keeps it within a dictionary."""
    return op.attributes.get(name) == "false" or f"{name} = false" in "".join(op.attributes.values())


def _has_unordered_nans(x: Array, element: Element) -> Array:
    """The rows with a NaN that has no place in the order, or with two that a wider type makes the same."""
    is_nan = np.isnan(widen(x))
    if has_unsigned_nan(element) or x.dtype != element.dtype:
        return np.asarray(is_nan.any(-1) & has_unsigned_nan(element))
    payloads = np.where(is_nan, bits_of(x) & ((1 << element.bits - 1) - 1), 0)
    return np.asarray((is_nan & (payloads != payloads.max(-1, keepdims=True, initial=0))).any(-1))


def _permuted(tables: Sequence[Array], order: Array) -> list[Array]:
    rows = np.arange(len(order))[:, np.newaxis]
    return [table[rows, order] for table in tables]


def _precedes(step: Step, first: Sequence[Array], second: Sequence[Array]) -> Array:
    arguments = [array for pair in zip(first, second, strict=True) for array in pair]
    return step.run_region(step.op.regions[0], arguments)[0]


def _ranks(step: Step, tables: Sequence[Array]) -> tuple[Array, Array]:
    """How many elements precede each one, and the rows in which the comparator is no strict weak order."""
    length = tables[0].shape[1]
    down = [table[:, :, np.newaxis].repeat(length, axis=2) for table in tables]
    before = _precedes(step, down, [array.swapaxes(1, 2) for array in down])
    ranks: Array = before.sum(axis=1)
    return ranks, (before != (ranks[:, :, np.newaxis] < ranks[:, np.newaxis, :])).any(axis=(1, 2))


def _network_order(step: Step, tables: Sequence[Array]) -> Array:
    """The stable order of each row, found by a sorting network that runs the comparator on whole arrays."""
    order = np.indices(tables[0].shape)[1]
    for low, high in _merge_exchanges(order.shape[1]):
        a, b = order[:, low], order[:, high]
        first, second = _permuted(tables, np.minimum(a, b)), _permuted(tables, np.maximum(a, b))
        # Asking whether the later element precedes the earlier one keeps ties as they were.
        swap = _precedes(step, second, first) == (a < b)
        order[:, low], order[:, high] = np.where(swap, b, a), np.where(swap, a, b)
    return np.asarray(order)


def _merge_exchanges(length: int) -> Iterator[tuple[Array, Array]]:
    """The rounds of Batcher's sorting network (Knuth, algorithm 5.2.2M)."""
    top = bit = 1 << max((length - 1).bit_length() - 1, 0)
    while bit:
        reach, wanted, distance = top, 0, bit
        while distance:
            low = np.flatnonzero(np.arange(length - distance) & bit == wanted)
            yield low, low + distance
            reach, wanted, distance = reach // 2, bit, reach - bit
        bit //= 2


def _open_places(step: Step, tables: Sequence[Array]) -> Array:
    """The elements of sorted rows whose place the comparator does not fix."""
    earlier, later = [table[:, :-1] for table in tables], [table[:, 1:] for table in tables]
    is_open = np.broadcast_to(_precedes(step, later, earlier).any(axis=1, keepdims=True), tables[0].shape)
    if flag(step.op, "is_stable"):
        return is_open
    keys = _as_compared(step, tables)
    tied = ~_precedes(step, [key[:, :-1] for key in keys], [key[:, 1:] for key in keys])
    return np.asarray(is_open | _in_mixed_runs(tied, differing(earlier, later)))


def _as_compared(step: Step, tables: Sequence[Array]) -> Sequence[Array]:
    """The keys as the backend compares them: where it flushes, subnormals tie with zero."""
    if not step.precise or (step.model is not None and not step.model.flushes):
        return tables
    return [flushed(table, value.type.element) for table, value in zip(tables, step.op.operands, strict=True)]


def _in_mixed_runs(tied: Array, differs: Array) -> Array:
    """The elements in a run of ties whose bits differ. Both masks compare each element with the next."""
    starts = np.concatenate([np.ones((*tied.shape[:-1], 1), bool), ~tied], -1)
    runs = np.cumsum(starts).reshape(starts.shape)
    return np.isin(runs, runs[..., 1:][tied & differs])


def _propagate_masks(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask:
    mask = joined(masks)
    if not mask.ndim:
        return mask
    by_row = np.bitwise_or.reduce(mask, axis=main_axis(step.op), keepdims=True)
    return np.broadcast_to(by_row, step.op.results[0].type.shape)


def _sort_types(op: Op) -> list[TensorType]:
    comparator = op.regions[0]
    pairs = [TensorType((), value.type.element) for value in op.operands for _ in range(2)]
    expect(
        op, [value.type for value in comparator.arguments] == pairs, "a comparator with a pair of each input"
    )
    expect_one_shape(op, op.operands)
    return [value.type for value in op.operands]


def _top_k_types(op: Op) -> list[TensorType]:
    type, count = op.operands[0].type, integer(op, "k")
    expect(op, count <= type.shape[-1], f"{count} elements in a row")
    return [
        TensorType((*type.shape[:-1], count), element) for element in (type.element, element_named("i32"))
    ]


def _approximate_top(op: Op) -> Block:
    """Anywhere but on a TPU, ApproxTopK gives the first elements of an unstable sort."""
    if backend_setting(op, "is_fallback") != "true":
        raise Unsupported("the reference cannot evaluate ApproxTopK, whose result on a TPU is not defined")
    arguments = [Value(value.type) for value in op.operands]
    build, comparator, columns = Builder(), Builder(), arguments[: len(op.results)]
    pairs = scalars(column.type.element for column in columns for _ in range(2))
    callee = {"callee": symbol(symbols(op, "called_computations")[0])}
    region = comparator.block(pairs, [comparator.emit("func.call", pairs, callee, element=BOOL)])
    ordered = build.emit_all(
        "sort", columns, {"dimension": int(backend_setting(op, "reduction_dim"))}, [region]
    )
    return build.block(arguments, [build.slice(x, *map(range, op.results[0].type.shape)) for x in ordered])


def _sample_sort(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    axis, inputs = s.axis(x), [x]
    if x.type.size * x.type.shape[axis] > _MOST_PAIRS_TO_DRAW:
        raise Rejected
    for _ in range(s.rng.choice((0, 0, 1, 1, 2))):
        inputs.append(positions(s, x, axis) if s.rng.chance(0.4) else companion(s, x))
    region, arguments = Builder(), scalars(each.type.element for each in inputs for _ in range(2))
    keys = 2 if len(inputs) > 1 and inputs[1].type.element.kind != "complex" and s.rng.chance(0.3) else 1
    ways = [s.rng.choice(("LT", "GT")) for _ in range(keys)]
    first, second = [arguments[::2], arguments[1::2]][:: -1 if s.unusual() else 1]
    if keys == 1 and x.type.element.kind == "float" and s.rng.chance(0.5):
        order = {"comparison_direction": direction(ways[0]), "compare_type": TOTAL_ORDER}
        comes_first = region.emit("compare", [first[0], second[0]], order)
    else:
        comes_first = precedes(region, ways, first, second)
    is_stable = len(inputs) > keys or s.rng.chance(0.5)
    attributes = {"dimension": axis - len(x.type.shape) * s.rng.chance(0.005), "is_stable": is_stable}
    return s.emit_all(kind, inputs, attributes, [region.block(arguments, [comes_first])])


def _sample_top_k(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    length = x.type.shape[-1]
    return s.emit_all(kind, [x], {"k": length if s.unusual() else min(s.size(), length)})[::-1]


_ordering = partial(
    OpDef,
    role=Role.COMBINING,
    propagate_masks=_propagate_masks,
    least_rank=1,
    is_discontinuous=True,
    rounds=False,
)

OPS = [
    _ordering(
        "sort",
        ANY,
        _sort,
        types=_sort_types,
        sample=_sample_sort,
        cost=lambda op: (size := op.results[0].type.size) * math.log2(size + 1),
    ),
    _ordering("chlo.top_k", REAL, _top_k, types=_top_k_types, sample=_sample_top_k, operands=1),
    OpDef("@ApproxTopK", role=Role.OTHER, expansion=_approximate_top),
]
