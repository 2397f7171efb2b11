"""reduce, reduce_window and select_and_scatter."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xladiff.errors import Unsupported
from xladiff.graph.attributes import integers
from xladiff.graph.ir import Block, Op
from xladiff.reference.accumulation import check_terms
from xladiff.reference.combiners import is_orderly_choice, monoids, promoted, same_bits
from xladiff.reference.indexing import scatter_flat
from xladiff.reference.movement import pad
from xladiff.reference.step import Liberty, Rule, Step
from xladiff.values.types import Array

_MOST_WINDOW_ELEMENTS = 1 << 27
_MOST_TERMS_IN_TURN = 256


def _split(step: Step, operands: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """The inputs and the initial values."""
    body, count = step.op.regions[0], len(operands) // 2
    return promoted(step, body, operands[:count]), promoted(step, body, operands[count:])


def _reduce(step: Step, *operands: Array) -> list[Array]:
    inputs, initial = _split(step, operands)
    gone, shape = sorted(integers(step.op, "dimensions")), inputs[0].shape
    order = gone + [dimension for dimension in range(len(shape)) if dimension not in gone]
    table = math.prod(shape[dimension] for dimension in gone), step.op.results[0].type.size
    return _fold(step, [array.transpose(order).reshape(table) for array in inputs], initial)


def _reduce_window(step: Step, *operands: Array) -> list[Array]:
    inputs, initial = _split(step, operands)
    shape = step.op.results[0].type.shape
    columns = [_windows(step.op, array, fill, shape) for array, fill in zip(inputs, initial, strict=True)]
    return _fold(step, columns, initial)


def _windows(op: Op, x: Array, fill: Array, shape: tuple[int, ...]) -> Array:
    """A table with a row for each place in the window, and a column for each place of the window."""
    sizes, ones = integers(op, "window_dimensions"), [1] * x.ndim
    table = math.prod(sizes), math.prod(shape)
    if math.prod(table) > _MOST_WINDOW_ELEMENTS:
        raise Unsupported(f"the windows of {op.name} hold more elements than the reference takes")
    padding = integers(op, "padding", [0, 0] * x.ndim)
    gaps = [dilation - 1 for dilation in integers(op, "base_dilations", ones)]
    padded = pad(x, fill, padding[::2], padding[1::2], gaps)
    steps = integers(op, "window_dilations", ones) + integers(op, "window_strides", ones)
    strides = [step * stride for step, stride in zip(steps, padded.strides * 2, strict=True)]
    # as_strided cannot describe the types of ml_dtypes.
    view = as_strided(padded.view(f"V{x.itemsize}"), sizes + shape, strides, writeable=False)
    return view.reshape(table).view(x.dtype)


def _fold(step: Step, columns: list[Array], initial: list[Array]) -> list[Array]:
    """Combine the rows. A compiler may do so in any order, and mix in any number of initial values."""
    body = step.op.regions[0]
    rows, width = columns[0].shape
    seeds = [value.reshape(1).repeat(width) for value in initial]
    if rows == 0 or width == 0:
        results = seeds
        is_fixed = same_bits(step.probe(body, seeds + seeds), seeds)
    elif _is_orderless(step, body, columns, initial):
        bare = _fold_as_tree(step, body, columns)
        results = step.each(body, seeds + bare)
        is_fixed = same_bits(results, bare)
    else:
        results = _fold_in_turn(step, body, columns, seeds)
        is_fixed = False
    if not is_fixed:
        step.take(Liberty.OPEN)
    return [result.reshape(step.op.results[0].type.shape) for result in results]


def _is_orderless(step: Step, body: Block, columns: list[Array], initial: list[Array]) -> bool:
    kinds = monoids(body)
    if kinds is None:
        terms = [np.append(column, value) for column, value in zip(columns, initial, strict=True)]
        return is_orderly_choice(step, body, terms)
    for kind, column in zip(kinds, columns, strict=True):
        check_terms(step, kind, column, lambda terms: terms.sum(axis=0))
    return True


def _fold_as_tree(step: Step, body: Block, columns: list[Array]) -> list[Array]:
    while (rows := len(columns[0])) > 1:
        pairs = [column[: rows - 1 : 2] for column in columns] + [column[1::2] for column in columns]
        merged = step.each(body, pairs)
        if rows % 2:
            merged = [np.concatenate([head, all[-1:]]) for head, all in zip(merged, columns, strict=True)]
        columns = merged
    return [column[0] for column in columns]


def _fold_in_turn(step: Step, body: Block, columns: list[Array], state: list[Array]) -> list[Array]:
    if len(columns[0]) > _MOST_TERMS_IN_TURN:
        return step.each(body, state + _fold_as_tree(step, body, columns))
    for row in zip(*columns, strict=True):
        state = step.each(body, [*state, *row])
    return state


def _select_and_scatter(step: Step, x: Array, source: Array, initial: Array) -> Array:
    body = step.op.regions[1]
    (source,), (initial,) = promoted(step, body, [source]), promoted(step, body, [initial])
    places = _windows(step.op, np.arange(x.size).reshape(x.shape), np.array(-1), source.shape)
    targets = _select(step, x.reshape(-1), places) if x.size else places[0]
    updates, blank = source.reshape(-1)[targets >= 0], initial.reshape(1).repeat(x.size)
    terms = np.append(updates, initial)
    is_identity = same_bits(step.probe(body, [np.broadcast_to(initial, terms.shape), terms]), [terms])
    if (targets < 0).any() or not is_identity or monoids(body) is None:
        step.take(Liberty.OPEN)
    return scatter_flat(step, body, [blank], targets[targets >= 0], [updates])[0].reshape(x.shape)


def _select(step: Step, x: Array, places: Array) -> Array:
    """The chosen place of each window, or -1 if it is all padding. Only an outright winner is certain."""
    prefers, chosen = step.op.regions[0], places[0]
    for rival in places[1:]:
        (stays,) = step.each(prefers, [x[chosen], x[rival]])
        chosen = np.where((rival < 0) | ((chosen >= 0) & stays), chosen, rival)
    beaten = (places >= 0) & (places != chosen)
    winners, losers = x[np.broadcast_to(chosen, places.shape)[beaten]], x[places[beaten]]
    if not step.probe(prefers, [winners, losers])[0].all() or step.probe(prefers, [losers, winners])[0].any():
        step.take(Liberty.OPEN)
    return np.asarray(chosen)


RULES: dict[str, Rule] = {
    "reduce": _reduce,
    "reduce_window": _reduce_window,
    "select_and_scatter": _select_and_scatter,
}
