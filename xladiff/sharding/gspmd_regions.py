"""Finding GSPMD's manual regions, which have no op: GSPMD only marks the values that enter and leave one."""

from collections.abc import Iterator
from dataclasses import replace

from xladiff.ir import GSPMD_KEY, Block, Graph, Op, Value, attributes, call_target, copied, uses, with_blocks
from xladiff.ops import FULL_TO_SHARD, SHARD_TO_FULL


def with_regions_as_calls(graph: Graph) -> Graph:
    """The graph with each manual region of main outlined as a call that takes and returns whole values."""
    functions = dict(graph.functions)

    def outlined(block: Block) -> Block:
        ops = [
            replace(op, regions=tuple(map(outlined, op.regions))) if op.regions else op for op in block.ops
        ]
        for span in reversed(list(_spans(ops))):
            inside, name = ops[span], f"manual.region.{len(functions)}"
            made = dict.fromkeys(value for op in inside for value in op.results)
            later = {*block.returns, *(value for op in ops[span.stop :] for value in uses(op))}
            operands = tuple(dict.fromkeys(v for op in inside for v in uses(op) if v not in made))
            results = tuple(value for value in made if value in later)
            functions[name] = copied(Block(operands, tuple(inside), results))
            call = Op("func.call", operands, results, {"callee": attributes.symbol(name)})
            ops[span] = [replace(call, line=inside[0].line, location=inside[0].location)]
        return replace(block, ops=tuple(ops))

    if not any(call_target(op) == SHARD_TO_FULL for op in graph.main.walk()):
        return graph
    return with_blocks(graph, outlined(graph.main), functions)


def _spans(ops: list[Op]) -> Iterator[slice]:
    """The ops of each region: from the annotation of its first operand, to the last op that reads a shard."""
    last_use = {value: at for at, op in enumerate(ops) for value in uses(op)}
    entering = {op.operands[0] for op in ops if call_target(op) == FULL_TO_SHARD}
    shards: set[Value] = set()
    start, end = None, 0
    for at, op in enumerate(ops):
        leaves = call_target(op) == SHARD_TO_FULL
        is_marked = GSPMD_KEY in op.attributes and (
            "manual" in op.attributes[GSPMD_KEY] or not entering.isdisjoint(op.results)
        )
        if is_marked or op.kind == "partition_id" or not shards.isdisjoint(uses(op)):
            start = at if start is None else start
            if not leaves:
                shards.update(op.results)
                end = max([end, *(last_use.get(value, at) for value in op.results)])
        if leaves and start is not None and at >= end:
            yield slice(start, at + 1)
            start = None
