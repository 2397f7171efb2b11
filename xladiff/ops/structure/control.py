"""Control flow, which the evaluation runs itself, and collectives, which are taken out before it starts."""

import numpy as np

from xladiff.base.values.types import TensorType
from xladiff.ir.graph import Op, Value
from xladiff.ops.definition import ANY, INTEGER, OpDef, Role, expect
from xladiff.ops.sampling.operands import partner
from xladiff.ops.sampling.sampler import Sampler


def _operand_types(op: Op) -> list[TensorType]:
    return [value.type for value in op.operands]


def _loop_types(op: Op) -> list[TensorType]:
    state, (condition, body) = _operand_types(op), op.regions
    for values in (condition.arguments, body.arguments, body.returns):
        expect(op, [value.type for value in values] == state, "regions that take and give its state")
    return state


def _branch_types(op: Op) -> list[TensorType]:
    first, *others = ([value.type for value in region.returns] for region in op.regions)
    expect(op, all(types == first for types in others), "branches that return the same types")
    return first


def carried_along(s: Sampler, x: Value) -> list[Value]:
    """`x` and a few more values, for an op that takes any."""
    count = s.rng.choice((0, 0, 1, 2))
    return [x, *(partner(s, x) if s.rng.chance(0.6) else s.rng.choice(s.pool or [x]) for _ in range(count))]


_COLLECTIVES = """all_gather all_reduce all_to_all collective_broadcast collective_permute cross-replica-sum
reduce_scatter"""

OPS = [
    OpDef("while", role=Role.CONTROL, is_loop=True, types=_loop_types),
    OpDef("if", role=Role.CONTROL, is_branch=True, types=_branch_types),
    OpDef("case", role=Role.CONTROL, is_branch=True, types=_branch_types),
    OpDef("func.call", role=Role.CONTROL),
    OpDef("composite", role=Role.CONTROL),
    OpDef(
        "optimization_barrier",
        ANY,
        lambda step, *operands: list(operands),
        role=Role.COPYING,
        types=_operand_types,
        sample=lambda s, kind, x: s.emit_all(kind, carried_along(s, x))[::-1],
        propagate_masks=lambda step, operands, masks: list(masks),
        rounds=False,
    ),
    *(OpDef(kind, role=Role.COLLECTIVE) for kind in _COLLECTIVES.split()),
    OpDef("partition_id", INTEGER, lambda step: np.uint32(0), role=Role.COLLECTIVE, element_names=("ui32",)),
    OpDef("replica_id", INTEGER, lambda step: np.uint32(0), role=Role.COLLECTIVE, element_names=("ui32",)),
]
