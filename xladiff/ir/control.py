"""Which region a branch runs, and how often a loop is likely to run."""

from collections.abc import Mapping

from xladiff.base import Array
from xladiff.ir.graph import Block, Op, Value


def taken_branch(op: Op, selector: Array) -> Block:
    """The region that an `if` or a `case` runs. An index out of range selects the last."""
    index = int(not selector) if op.kind == "if" else int(selector)
    return op.regions[index if 0 <= index < len(op.regions) else -1]


def counted_trips(loop: Op, constants: Mapping[Value, Array]) -> int:
    """Guess a loop's trip count as the largest integer constant that its condition compares with, or 0."""
    condition = loop.regions[0]
    initial = dict(zip(condition.arguments, loop.operands, strict=True))
    compared = (initial.get(v, v) for op in condition.ops if op.kind == "compare" for v in op.operands)
    bounds = [v for v in compared if v in constants and v.type.element.is_integer and not v.type.shape]
    return max((abs(int(constants[bound])) for bound in bounds), default=0)
