"""Which elements of an op's results depend on which elements of its operands."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array
from xladiff.ops import NONE, Mask, Role, Step, compact, definition, joined, union
from xladiff.oracle.evaluation.op_evaluator import compute, own_masks


def result_masks(
    step: Step, operands: Sequence[Array], masks: Sequence[Mask], outer: Sequence[Mask]
) -> list[Mask]:
    """For each result, the freedoms that the op marked and those of the elements that it depends on."""
    own = own_masks(step)
    if all(mask is NONE for mask in (*masks, *outer)):
        return list(map(compact, own))
    found = _inherited(step, operands, masks)
    inherited = found if isinstance(found, list) else [found] * len(own)
    return [compact(joined([*pair, *map(union, outer)])) for pair in zip(own, inherited, strict=True)]


def is_copy(step: Step) -> bool:
    """Whether each element of the result is one of an operand, with the same value."""
    return (
        definition(step.op).role in (Role.REARRANGING, Role.COPYING)
        and not definition(step.op).is_discontinuous
    )


def copied_labels(step: Step, operands: Sequence[Array], labels: Sequence[Array]) -> list[Array]:
    """Run a copying op on labels in the place of its data, to see where each element goes."""
    count = definition(step.op).operands or len(operands)
    data = [np.broadcast_to(label, x.shape) for label, x in zip(labels[:count], operands, strict=False)]
    return compute(replace(step, masks={}), [*data, *operands[count:]])


def _inherited(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask | list[Mask]:
    """The freedoms that come from the operands: one mask for all results, or one for each."""
    found = definition(step.op)
    if found.is_elementwise and not found.propagate_masks:
        return joined(masks)
    if found.role is Role.CREATING or not any(value.type.size for value in step.op.results):
        return NONE
    if found.propagate_masks:
        return found.propagate_masks(replace(step, masks={}), operands, masks)
    if not is_copy(step):
        return joined(map(union, masks))
    count = found.operands or len(operands)
    (data,) = masks[:1] if count == 1 and not masks[0].ndim else copied_labels(step, operands, masks)
    return joined([data, *map(union, masks[count:])])
