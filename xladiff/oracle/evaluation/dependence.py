"""Which elements of an op's results depend on which elements of its operands."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ops.combining import windows
from xladiff.ops.combining.combiners import keeps_second
from xladiff.ops.combining.indexing import gathered_from_indices, scatter_targets
from xladiff.ops.combining.reductions import terms_of
from xladiff.ops.combining.sorting import axis_of
from xladiff.ops.freedoms import NONE, Mask, compact, joined, union
from xladiff.ops.linalg.contractions import matrices
from xladiff.ops.linalg.products import either
from xladiff.ops.step import Step
from xladiff.ops.traits import TRAITS, Role
from xladiff.oracle.evaluation.calculator import compute, own_masks


def result_masks(
    step: Step, operands: Sequence[Array], masks: Sequence[Mask], outer: Sequence[Mask]
) -> list[Mask]:
    """The freedoms that the op took, with those of the elements that each of its results depends on."""
    own = own_masks(step)
    if all(mask is NONE for mask in (*masks, *outer)):
        return list(map(compact, own))
    inherited = _inherited(replace(step, masks={}), operands, masks)
    return [compact(joined([*pair, *map(union, outer)])) for pair in zip(own, inherited, strict=True)]


def is_copy(step: Step) -> bool:
    role = TRAITS[step.op.kind].role if step.op.kind in TRAITS else None
    return role in (Role.REARRANGING, Role.COPYING) and step.op.kind != "bitcast_convert"


def copied(step: Step, operands: Sequence[Array], labels: Sequence[Array]) -> list[Array]:
    """A label for each element of the data, taken where the op takes that element."""
    count = TRAITS[step.op.kind].operands or len(operands)
    data = [np.broadcast_to(label, x.shape) for label, x in zip(labels[:count], operands, strict=False)]
    return compute(replace(step, masks={}), [*data, *operands[count:]])


def _inherited(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> list[Mask]:
    op = step.op
    role = TRAITS[op.kind].role if op.kind in TRAITS else None
    if op.kind == "select":
        return [joined([masks[0], np.where(operands[0], masks[1], masks[2])])]
    if (
        role is Role.CREATING
        or not all(value.type.size for value in op.results)
        or op.kind == "optimization_barrier"
    ):
        return list(masks) if op.kind == "optimization_barrier" else [NONE] * len(op.results)
    if is_copy(step):
        return [_of_copy(step, operands, masks)]
    if (
        role is Role.ELEMENTWISE
        or op.kind == "map"
        or (op.kind == "bitcast_convert" and operands[0].shape == op.result.type.shape)
    ):
        return [joined(masks)] * len(op.results)
    if op.kind == "scatter":
        return [_of_scatter(step, operands, masks)] * len(op.results)
    found = _of_groups(step, operands, masks) if any(mask.ndim for mask in masks) else None
    return [joined(map(union, masks)) if found is None else found] * len(op.results)


def _of_copy(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask:
    count = TRAITS[step.op.kind].operands or len(operands)
    (data,) = masks[:1] if count == 1 and not masks[0].ndim else copied(step, operands, masks)
    if step.op.kind == "gather" and masks[1].ndim:
        return joined([data, gathered_from_indices(step, masks[1])])
    return joined([data, *map(union, masks[count:])])


def _of_scatter(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask:
    count = len(operands) // 2
    result = np.broadcast_to(joined(masks[:count]), operands[0].shape).copy()
    flat, inside = scatter_targets(step, operands[count])
    if keeps_second(step.op.regions[0]):
        result.reshape(-1)[flat[inside]] = 0
    np.bitwise_or.at(
        result.reshape(-1), flat[inside], np.broadcast_to(joined(masks[count + 1 :]), flat.shape)[inside]
    )
    return joined([result, union(masks[count])])


def _of_groups(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask | None:
    """For ops whose results each depend on a row, a window or the like."""
    op, shape = step.op, step.op.results[0].type.shape
    if op.kind in ("reduce", "reduce_window"):
        terms = np.broadcast_to(joined(masks[: len(masks) // 2]), operands[0].shape)
        initial = joined(masks[len(masks) // 2 :])
        if op.kind == "reduce":
            return np.asarray(np.bitwise_or.reduce(terms_of(op, terms), axis=0) | initial)
        return joined([windows.groups(op, terms, NONE).totals(np.bitwise_or, np.asarray), initial])
    if op.kind in ("sort", "chlo.top_k"):
        return np.broadcast_to(np.bitwise_or.reduce(joined(masks), axis=axis_of(op), keepdims=True), shape)
    if op.kind in TRAITS and TRAITS[op.kind].role is Role.CONTRACTION:
        found = matrices(
            op, *(np.broadcast_to(masks[at], operands[at].shape) for at in range(2)), *operands[2:]
        )
        return joined([found.assemble([either(*pair) for pair in found.pairs]), *map(union, masks[2:])])
    return None
