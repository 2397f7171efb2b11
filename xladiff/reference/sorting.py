"""sort, under any comparator."""

from collections.abc import Iterator, Sequence

import numpy as np

from xladiff.graph.attributes import flag, integer
from xladiff.reference.combiners import same_bits
from xladiff.reference.step import Liberty, Rule, Step
from xladiff.values.types import Array

_MOST_PAIRS = 1 << 20
_SAMPLE = 256


def _sort(step: Step, *operands: Array) -> list[Array]:
    if operands[0].size == 0:
        return list(operands)
    axis = integer(step.op, "dimension", -1)
    moved = [operand.swapaxes(axis, -1) for operand in operands]
    tables = [array.reshape(-1, array.shape[-1]) for array in moved]
    if tables[0].size * tables[0].shape[1] <= _MOST_PAIRS:
        tables = _permuted(tables, np.argsort(_ranks(step, tables), axis=1, kind="stable"))
    else:
        tables = _permuted(tables, _network_order(step, tables))
        _ranks(step, [table[:4, :: -(-table.shape[1] // _SAMPLE)] for table in tables])
    _check_neighbours(step, tables)
    return [table.reshape(moved[0].shape).swapaxes(axis, -1) for table in tables]


def _permuted(tables: Sequence[Array], order: Array) -> list[Array]:
    rows = np.arange(len(order))[:, np.newaxis]
    return [table[rows, order] for table in tables]


def _precedes(step: Step, first: Sequence[Array], second: Sequence[Array]) -> Array:
    arguments = [array for pair in zip(first, second, strict=True) for array in pair]
    return step.each(step.op.regions[0], arguments)[0]


def _ranks(step: Step, tables: Sequence[Array]) -> Array:
    """How many elements precede each. The comparator is a strict weak order only if it agrees with these."""
    length = tables[0].shape[1]
    down = [table[:, :, np.newaxis].repeat(length, axis=2) for table in tables]
    before = _precedes(step, down, [array.swapaxes(1, 2) for array in down])
    ranks: Array = before.sum(axis=1)
    if (before != (ranks[:, :, np.newaxis] < ranks[:, np.newaxis, :])).any():
        step.take(Liberty.OPEN)
    return ranks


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


def _check_neighbours(step: Step, tables: Sequence[Array]) -> None:
    earlier, later = [table[:, :-1] for table in tables], [table[:, 1:] for table in tables]
    if _precedes(step, later, earlier).any():
        step.take(Liberty.OPEN)
    elif not flag(step.op, "is_stable"):
        tied = ~_precedes(step, earlier, later)
        if not same_bits([table[tied] for table in earlier], [table[tied] for table in later]):
            step.take(Liberty.OPEN)


RULES: dict[str, Rule] = {"sort": _sort}
