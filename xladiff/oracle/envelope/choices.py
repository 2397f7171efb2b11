"""Ops that choose among the elements of their operands by comparing floats: argmax, sort and top_k.

Such a choice is a position along one axis. So every run can be made to follow one run's choice, and a
backend's own choice can be followed where it is too close to call.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array
from xladiff.ir import Op, main_axis
from xladiff.ops import (
    Step,
    differing,
    in_common_dtype,
    monoids,
    region_may_round,
    sort_order,
    terms_of,
    top_order,
    widen,
)
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.evaluation.op_evaluator import compute


def is_choice(op: Op) -> bool:
    has_floats = any(value.type.element.kind == "float" for value in op.operands)
    if not has_floats or not all(value.type.size for value in op.operands + op.results):
        return False
    if op.kind != "reduce":
        return op.kind in ("sort", "chlo.top_k")
    keeps_types = all(x.type.element == y.type.element for x, y in zip(op.operands, op.results, strict=False))
    return keeps_types and monoids(op.regions[0]) is None and not region_may_round(op.regions[0])


def index_result(op: Op) -> int | None:
    return next((at for at, value in enumerate(op.results) if value.type.element.is_integer), None)


def candidates(op: Op, operands: Sequence[Array]) -> list[Array]:
    """For each result, the values that it is chosen from, laid out along the last axis."""
    if op.kind == "reduce":
        count = len(op.results)
        columns = [np.moveaxis(terms_of(op, x), 0, -1) for x in operands[:count]]
        initial = [np.broadcast_to(x, (*op.results[0].type.shape, 1)) for x in operands[count:]]
        return [np.concatenate(in_common_dtype(pair), axis=-1) for pair in zip(columns, initial, strict=True)]
    if op.kind == "sort":
        return [np.moveaxis(x, main_axis(op), -1) for x in operands]
    places = np.arange(operands[0].shape[-1]).astype(op.results[1].type.element.dtype)
    return [operands[0], np.broadcast_to(places, operands[0].shape)]


def as_positions(op: Op, result: Array) -> Array:
    """An array of a result's shape, with the axis of the choice last."""
    return result[..., np.newaxis] if op.kind == "reduce" else np.moveaxis(result, main_axis(op), -1)


def positions_of(step: Step, operands: Sequence[Array]) -> Array | None:
    """The positions that the op picks. None for a reduction whose results are not one of its terms."""
    op = step.op
    if op.kind != "reduce":
        order = sort_order(step, operands) if op.kind == "sort" else top_order(step, operands[0])
        return as_positions(op, order)
    columns = candidates(op, operands)
    chosen = [np.broadcast_to(as_positions(op, each), columns[0].shape) for each in compute(step, operands)]
    is_chosen = ~differing(columns, chosen)
    return np.asarray(is_chosen.argmax(axis=-1, keepdims=True)) if is_chosen.any(axis=-1).all() else None


def chosen_at(op: Op, operands: Sequence[Array], positions: Array) -> list[Array]:
    picked = (np.take_along_axis(column, positions, -1) for column in candidates(op, operands))
    return [each[..., 0] if op.kind == "reduce" else np.moveaxis(each, -1, main_axis(op)) for each in picked]


@dataclass(frozen=True)
class ForcedChoices:
    """The indices that a backend chose, by the labels that an evaluation gives to the results of choices."""

    labels: Array  # sorted
    indices: Array

    def for_result(self, first: int, shape: tuple[int, ...]) -> Array | None:
        """The indices of the result whose labels start at `first`, with -1 where one is not known."""
        forced = np.full(shape, -1, np.int64)
        start, stop = np.searchsorted(self.labels, [first, first + forced.size])
        forced.reshape(-1)[self.labels[start:stop] - first] = self.indices[start:stop]
        return forced if stop > start else None


def with_forced(
    op: Op, precise: Sequence[Array], noisy: Sequence[Sequence[Array]], positions: Array, forced: Array
) -> tuple[Array, bool]:
    """Applies to `positions` each forced choice that rounding could give, and says if none was refused."""
    columns, forced, at = candidates(op, precise), as_positions(op, forced), index_result(op)
    assert at is not None
    length, indices = columns[0].shape[-1], columns[at].astype(np.int64)
    is_changed = (forced >= 0) & (forced != np.take_along_axis(indices, positions, -1))
    if not is_changed.any():
        return positions, True
    wanted = np.where(is_changed, np.minimum(forced, length - 1), positions)
    is_valid = ~is_changed | (np.take_along_axis(indices, wanted, -1) == forced)
    if wanted.shape[-1] > 1:  # a row of a sort or a top_k must not pick one position twice
        for row in map(tuple, np.argwhere(is_changed.any(axis=-1))):
            is_known = forced[row] >= 0
            rest = positions[row][~np.isin(positions[row], wanted[row][is_known])]
            wanted[row][~is_known] = rest[: np.count_nonzero(~is_known)]
            is_valid[row] &= len(np.unique(wanted[row])) == len(wanted[row])

    def gap(operands: Sequence[Array]) -> Array:
        keys = candidates(op, operands)[key]
        theirs, ours = (widen(np.take_along_axis(keys, places, -1)) for places in (wanted, positions))
        return np.asarray(theirs - ours)

    key = next(at for at, value in enumerate(op.results) if value.type.element.kind == "float")
    exact = gap(precise)
    spread = np.sqrt(np.mean([np.square(gap(operands) - exact) for operands in noisy], axis=0))
    is_close = (np.abs(exact) <= CALIBRATION.deviations * spread) & (spread > 0) & (key == 0)
    rows = (is_valid & (is_close | (wanted == positions))).all(axis=-1, keepdims=True)
    return np.where(rows, wanted, positions), bool(rows.all())
