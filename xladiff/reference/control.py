"""Loops, branches and calls."""

import numpy as np

from xladiff.graph.attributes import callee
from xladiff.reference.step import Rule, Step
from xladiff.values.types import Array


def _while(step: Step, *initial: Array) -> list[Array]:
    condition, body = step.op.regions
    state = list(initial)
    while step.run(condition, state)[0]:
        state = step.run(body, state)
    return state


def _case(step: Step, index: Array) -> list[Array]:
    branches = step.op.regions
    return step.run(branches[int(index) if 0 <= index < len(branches) else -1], [])


def _call(step: Step, *arguments: Array) -> list[Array]:
    return step.call(callee(step.op) or "", arguments)


RULES: dict[str, Rule] = {
    "case": _case,
    "composite": _call,
    "func.call": _call,
    "if": lambda step, predicate: step.run(step.op.regions[0 if predicate else 1], []),
    "map": lambda step, *operands: step.each(step.op.regions[0], operands),
    "optimization_barrier": lambda step, *operands: list(operands),
    "partition_id": lambda step: np.uint32(0),
    "replica_id": lambda step: np.uint32(0),
    "while": _while,
}
