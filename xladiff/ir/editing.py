"""Edits of graphs: rewriting, inlining and pruning. Every edit returns a new graph or block."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from xladiff.base import TensorType, Unsupported
from xladiff.ir import attributes
from xladiff.ir.graph import Attributes, Block, Graph, Op, Signature, Value, computed_once
from xladiff.ir.shardings import constraint_of

MAX_INLINED_OPS = 200_000

# Returns the ops that replace an op and the values that replace its results, or None to keep the op.
Rewrite = Callable[[Op], tuple[Sequence[Op], Sequence[Value]] | None]


@computed_once
def captured(op: Op) -> tuple[Value, ...]:
    """The values from outside that the op's regions use."""
    found: dict[Value, None] = {}
    for region in op.regions:
        inside = {*region.arguments, *(value for inner in region.ops for value in inner.results)}
        used = [*(value for inner in region.ops for value in uses(inner)), *region.returns]
        found |= {value: None for value in used if value not in inside}
    return tuple(found)


def producers_in(ops: Iterable[Op]) -> dict[Value, Op]:
    return {value: op for op in ops for value in op.results}


def uses(op: Op) -> Sequence[Value]:
    """The op's operands, and the values that its regions capture."""
    return (*op.operands, *captured(op)) if op.regions else op.operands


def rewritten(block: Block, rewrite: Rewrite, renamed: Mapping[Value, Value] | None = None) -> Block:
    """Apply `rewrite` to every op, inner ones first. An op that nothing touches stays the same object."""
    names = dict(renamed or {})

    def visit(block: Block) -> Block:
        ops: list[Op] = []
        for op in block.ops:
            operands = tuple(names.get(value, value) for value in op.operands)
            regions = tuple(map(visit, op.regions))
            if (operands, regions) != (op.operands, op.regions):
                op = replace(op, operands=operands, regions=regions)
            change = rewrite(op)
            ops += [op] if change is None else change[0]
            if change is not None:
                names.update(zip(op.results, change[1], strict=True))
        returns = tuple(names.get(value, value) for value in block.returns)
        same = (tuple(ops), returns) == (block.ops, block.returns)
        return block if same else Block(block.arguments, tuple(ops), returns)

    return visit(block)


def substituted(block: Block, renamed: Mapping[Value, Value]) -> Block:
    """The block with each use of a key of `renamed` replaced by its value."""
    return rewritten(block, lambda _: None, renamed)


def with_blocks(graph: Graph, main: Block, functions: Mapping[str, Block]) -> Graph:
    """The graph with edited functions, whose arguments and results keep their attributes by position."""
    blocks = {**functions, "main": main}
    signatures = {
        name: replace(old, arguments=blocks[name].arguments, returns=blocks[name].returns)
        for name, old in graph.signatures.items()
    }
    return replace(graph, main=main, functions=functions, signatures=signatures)


def rewritten_graph(graph: Graph, rewrite: Rewrite) -> Graph:
    """Apply `rewrite` to every op of every function."""
    functions = {name: rewritten(block, rewrite) for name, block in graph.functions.items()}
    return with_blocks(graph, rewritten(graph.main, rewrite), functions)


def with_op_replaced(graph: Graph, old: Op, ops: Sequence[Op], results: Sequence[Value]) -> Graph:
    """The graph with `ops` in the place of `old`, and `results` in the place of its results."""
    # An edit of its operands makes `old` another object, so it is recognized by its results.
    return rewritten_graph(graph, lambda op: (ops, results) if op.results == old.results else None)


def instantiated(
    block: Block, arguments: Sequence[Value], call: Op | None = None
) -> tuple[list[Op], list[Value]]:
    """Copy the block's ops to read `arguments`. Returns the copies, and the values that the block returns.

    If the block is inlined for a `call`, the copies take their scope from it.
    """
    names = dict(zip(block.arguments, arguments, strict=True))

    def fresh(values: Iterable[Value]) -> tuple[Value, ...]:
        made = {value: Value(value.type) for value in values}
        names.update(made)
        return tuple(made.values())

    def look_up(values: Iterable[Value]) -> tuple[Value, ...]:
        return tuple(names.get(value, value) for value in values)

    def copy(op: Op) -> Op:
        regions = tuple(
            Block(fresh(r.arguments), tuple(map(copy, r.ops)), look_up(r.returns)) for r in op.regions
        )
        op = replace(op, operands=look_up(op.operands), regions=regions, results=fresh(op.results))
        return op if call is None else _called_by(op, call)

    return list(map(copy, block.ops)), list(look_up(block.returns))


def copied(block: Block) -> Block:
    """A copy of the block that shares none of the values which it defines."""
    arguments = tuple(Value(value.type) for value in block.arguments)
    ops, returns = instantiated(block, arguments)
    return Block(arguments, tuple(ops), tuple(returns))


def _called_by(op: Op, call: Op) -> Op:
    """An inlined op, scoped below the call. An op of jax's own code takes the call's location too."""
    has_place = re.search(r":[0-9]+$", op.location or "")
    location = op.location if has_place else call.location or op.location
    return replace(op, location=location, scope="/".join(filter(None, (call.scope, op.scope))) or None)


def inlined(graph: Graph, keep: Callable[[Op], bool] | None = None) -> Graph:
    """The graph with each call and composite replaced by its function's ops, unless `keep` is true of it."""
    flat: dict[str, Block | None] = {}

    def inline(op: Op) -> tuple[list[Op], list[Value]] | None:
        name = attributes.callee(op)
        if name is None or (keep is not None and keep(op)):
            return None
        if name not in flat and name in graph.functions:
            flat[name] = None
            flat[name] = rewritten(graph.functions[name], inline)
        body = flat.get(name)
        if body is None or len(body.ops) > MAX_INLINED_OPS:
            raise Unsupported(f"@{name} calls itself, or is too large to inline")
        signature = graph.signatures.get(name) or Signature.plain(body)
        before, operands = _constrained(op.operands, signature.argument_attributes)
        ops, results = instantiated(body, operands, op)
        after, results = _constrained(results, signature.result_attributes)
        return [*before, *ops, *after], results

    return pruned(with_blocks(graph, rewritten(graph.main, inline), graph.functions))


def _constrained(values: Sequence[Value], given: Sequence[Attributes]) -> tuple[list[Op], list[Value]]:
    """The shardings of a function's arguments or results as ops, and the values that come out of them."""
    ops, constrained = [], []
    for value, value_attributes in zip(values, given, strict=True):
        op = constraint_of(value, value_attributes)
        if op is not None:
            ops.append(op)
        constrained.append(value if op is None else op.result)
    return ops, constrained


def pruned(graph: Graph) -> Graph:
    """The graph without the ops and functions that no output depends on."""
    main = _pruned_block(graph.main)
    functions: dict[str, Block] = {}
    pending = [main]
    while pending:
        for op in pending.pop().walk():
            for name in attributes.functions_named(op):
                if name in graph.functions and name not in functions:
                    functions[name] = _pruned_block(graph.functions[name])
                    pending.append(functions[name])
    return replace(graph, main=main, functions=functions)


def _pruned_block(block: Block) -> Block:
    live, kept = set(block.returns), []
    for op in reversed(block.ops):
        if not live.isdisjoint(op.results):
            regions = tuple(map(_pruned_block, op.regions))
            kept.append(op if regions == op.regions else replace(op, regions=regions))
            live.update(uses(kept[-1]))
        elif op.name == "sdy.sharding_group":
            kept.append(op)
    # A sharding group has no result. It stays as long as its operand does.
    ops = tuple(op for op in reversed(kept) if op.results or live.issuperset(op.operands))
    return block if ops == block.ops else Block(block.arguments, ops, block.returns)


def single_op_graph(op: Op, graph: Graph, constants: Mapping[Value, Op]) -> tuple[Graph, tuple[Value, ...]]:
    """A graph that runs only `op`, and the values to pass to it. Captured constants stay constants."""
    kept = [constants[value] for value in captured(op) if value in constants]
    outer = [value for value in captured(op) if value not in constants]
    operands = tuple(Value(value.type) for value in op.operands)
    main = Block((*operands, *outer), (*kept, replace(op, operands=operands)), op.results)
    private = {name: signature for name, signature in graph.signatures.items() if name != "main"}
    return pruned(replace(graph, main=main, signatures=private)), (*op.operands, *outer)


def count_ops(graph: Graph) -> int:
    return sum(1 for _ in graph.walk())


def retyped(graph: Graph, change: Callable[[Value], TensorType], fix: Callable[[Op], Op]) -> Graph:
    """Give every value the type that `change` returns. `fix` then adjusts each op's attributes or literal."""
    names: dict[Value, Value] = {}

    def renamed(values: Iterable[Value]) -> tuple[Value, ...]:
        return tuple(names.get(value) or names.setdefault(value, Value(change(value))) for value in values)

    def op_of(op: Op) -> Op:
        regions = tuple(map(block_of, op.regions))
        return fix(replace(op, operands=renamed(op.operands), results=renamed(op.results), regions=regions))

    def block_of(block: Block) -> Block:
        return Block(renamed(block.arguments), tuple(map(op_of, block.ops)), renamed(block.returns))

    functions = {name: block_of(block) for name, block in graph.functions.items()}
    return with_blocks(graph, block_of(graph.main), functions)


def backward_slice(block: Block, value: Value) -> tuple[Op, ...]:
    """The ops of the block that `value` depends on."""
    live, found = {value}, []
    for op in reversed(block.ops):
        if not live.isdisjoint(op.results):
            found.append(op)
            live.update(uses(op))
    return tuple(reversed(found))
