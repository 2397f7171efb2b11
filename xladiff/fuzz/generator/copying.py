"""Which values an op reads from outside, and copies of ops that read others."""

import dataclasses
from collections.abc import Iterable

from xladiff.graph.ir import Block, Op, Value


def reads(op: Op) -> list[Value]:
    """The operands, and what the regions capture, each once and in order."""
    if not op.regions:
        return list(dict.fromkeys(op.operands))
    captured = [value for region in op.regions for value in captures(region)]
    return list(dict.fromkeys([*op.operands, *captured]))


def captures(block: Block) -> list[Value]:
    own = {*block.arguments, *(result for op in block.ops for result in op.results)}
    used = [value for op in block.ops for value in reads(op)] + list(block.returns)
    return [value for value in dict.fromkeys(used) if value not in own]


def copy_op(op: Op, renamed: dict[Value, Value]) -> Op:
    """The copy defines new values, which are added to `renamed`."""
    operands = tuple(renamed[value] for value in op.operands)
    regions = tuple(copy_block(region, renamed) for region in op.regions)
    return dataclasses.replace(op, operands=operands, regions=regions, results=_fresh(op.results, renamed))


def copy_block(block: Block, renamed: dict[Value, Value]) -> Block:
    arguments = _fresh(block.arguments, renamed)
    ops = tuple(copy_op(op, renamed) for op in block.ops)
    return Block(arguments, ops, tuple(renamed[value] for value in block.returns))


def _fresh(values: tuple[Value, ...], renamed: dict[Value, Value]) -> tuple[Value, ...]:
    renamed.update((value, Value(value.type)) for value in values)
    return tuple(renamed[value] for value in values)


def live_ops(ops: list[Op], returns: Iterable[Value]) -> tuple[Op, ...]:
    needed, kept = set(returns), []
    for op in reversed(ops):
        if not needed.isdisjoint(op.results):
            needed.update(reads(op))
            kept.append(op)
    return tuple(reversed(kept))
