"""sort, under any comparator, and top_k."""

from collections.abc import Iterator, Sequence

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ir.attributes import flag, integer
from xladiff.ir.graph import Op
from xladiff.ops.combining.combiners import differing
from xladiff.ops.elementwise.comparisons import total_order
from xladiff.ops.elementwise.integers import native
from xladiff.ops.freedoms import NONE, SpecFreedom, union
from xladiff.ops.precision import is_long, widen
from xladiff.ops.step import Rule, Step, special_values

_MOST_PAIRS = 1 << 20
_SAMPLE = 256


def axis_of(op: Op) -> int:
    return integer(op, "dimension", -1) if op.kind == "sort" else -1


def _sort(step: Step, *operands: Array) -> list[Array]:
    order = sort_order(step, operands)
    return [np.take_along_axis(operand, order, axis_of(step.op)) for operand in operands]


def sort_order(step: Step, operands: Sequence[Array]) -> Array:
    """For each element of the results, its place along the sorted axis of the operands."""
    if operands[0].size == 0:
        return np.zeros(operands[0].shape, np.intp)
    axis = axis_of(step.op)
    moved = [operand.swapaxes(axis, -1) for operand in operands]
    tables = [array.reshape(-1, array.shape[-1]) for array in moved]
    if tables[0].size * tables[0].shape[1] <= _MOST_PAIRS:
        ranks, is_erratic = _ranks(step, tables)
        order = np.argsort(ranks, axis=1, kind="stable")
    else:
        order = _network_order(step, tables)
        sample = _permuted([table[:4] for table in tables], order[:4, :: -(-order.shape[1] // _SAMPLE)])
        is_erratic = np.asarray(_ranks(step, sample)[1].any(keepdims=True))
    is_open = is_erratic[:, np.newaxis] | _unsettled(step, _permuted(tables, order))
    step.take(SpecFreedom.OPEN, is_open.reshape(moved[0].shape).swapaxes(axis, -1))
    return order.reshape(moved[0].shape).swapaxes(axis, -1)


def _top_k(step: Step, x: Array) -> list[Array]:
    order = top_order(step, x)
    return [np.take_along_axis(x, order, -1), order.astype(step.op.results[1].type.element.dtype)]


def top_order(step: Step, x: Array) -> Array:
    """Of equal elements the first comes first."""
    if step.op.operands[0].type.element.kind != "float":
        keys = native(x)
    else:
        keys = total_order(x.astype(np.float64) if is_long(x) else x)
        step.take_all(
            union(special_values(widen(x), step.op.operands[0].type.element)) if step.noting else NONE
        )
    descending = x.shape[-1] - 1 - np.argsort(keys[..., ::-1], axis=-1, kind="stable")[..., ::-1]
    return np.asarray(descending[..., : step.op.results[0].type.shape[-1]])


def _permuted(tables: Sequence[Array], order: Array) -> list[Array]:
    rows = np.arange(len(order))[:, np.newaxis]
    return [table[rows, order] for table in tables]


def _precedes(step: Step, first: Sequence[Array], second: Sequence[Array]) -> Array:
    arguments = [array for pair in zip(first, second, strict=True) for array in pair]
    return step.each(step.op.regions[0], arguments)[0]


def _ranks(step: Step, tables: Sequence[Array]) -> tuple[Array, Array]:
    """How many elements precede each, and the rows in which the comparator is no strict weak order."""
    length = tables[0].shape[1]
    down = [table[:, :, np.newaxis].repeat(length, axis=2) for table in tables]
    before = _precedes(step, down, [array.swapaxes(1, 2) for array in down])
    ranks: Array = before.sum(axis=1)
    return ranks, (before != (ranks[:, :, np.newaxis] < ranks[:, np.newaxis, :])).any(axis=(1, 2))


def _network_order(step: Step, tables: Sequence[Array]) -> Array:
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


def _unsettled(step: Step, tables: Sequence[Array]) -> Array:
    """The elements of sorted rows whose place the comparator does not fix."""
    earlier, later = [table[:, :-1] for table in tables], [table[:, 1:] for table in tables]
    is_open = np.broadcast_to(_precedes(step, later, earlier).any(axis=1, keepdims=True), tables[0].shape)
    if flag(step.op, "is_stable"):
        return is_open
    tied = ~_precedes(step, earlier, later)
    runs = np.cumsum(np.pad(~tied, ((0, 0), (1, 0)), constant_values=True)).reshape(tables[0].shape)
    return np.asarray(is_open | np.isin(runs, runs[:, 1:][tied & differing(earlier, later)]))


RULES: dict[str, Rule] = {"chlo.top_k": _top_k, "sort": _sort}
