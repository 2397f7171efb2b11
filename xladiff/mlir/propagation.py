"""The shardings that the compiler gives to values which the program leaves open."""

from dataclasses import replace

from xladiff.ir import (
    GSPMD_KEY,
    KEY,
    Attributes,
    Graph,
    Op,
    Value,
    shardings_of,
    to_text,
    with_attributes,
    with_blocks,
)
from xladiff.mlir import bindings
from xladiff.mlir.graphs import to_graph
from xladiff.ops import definition, is_annotation
from xladiff.sharding import replicated

_TAG = "xladiff.op"


def propagated(graph: Graph) -> list[Attributes]:
    """The sharding attributes of main's arguments, then of each result of its ops; empty where unknown."""
    return _by_shardy(graph) if graph.meshes else _along_elementwise_ops(graph)


def _by_shardy(graph: Graph) -> list[Attributes]:
    # The pass adds and moves ops, so each gets a tag by which it is found again.
    ops = tuple(with_attributes(op, {_TAG: f'"{at}"'}) for at, op in enumerate(graph.main.ops))
    text = to_text(with_blocks(graph, replace(graph.main, ops=ops), graph.functions))
    with bindings.parsed(text.encode()) as module:
        bindings.run_passes(module, "sdy-propagation-pipeline")
        done = to_graph(module)
    tagged = {op.attributes[_TAG]: op for op in done.main.ops if _TAG in op.attributes}
    arguments = zip(graph.main.arguments, done.signature.argument_attributes, strict=True)
    found = [{KEY: given[KEY]} if KEY in given else replicated(graph, value) for value, given in arguments]
    for op in ops:
        found += _of_results(graph, op if is_annotation(op) else tagged.get(op.attributes[_TAG], op))
    return found


def _of_results(graph: Graph, op: Op) -> list[Attributes]:
    keys = [key for key in (KEY, "sharding", "out_shardings", "out_sharding") if key in op.attributes]
    shardings = shardings_of(op, keys[0]) if keys else ()
    if len(shardings) != len(op.results):
        return [replicated(graph, value) for value in op.results]
    return [{KEY: replace(sharding, open=()).attribute} for sharding in shardings]


def _along_elementwise_ops(graph: Graph) -> list[Attributes]:
    """Stands in for GSPMD's own propagation, which runs only inside XLA."""
    known: dict[Value, Attributes] = {
        value: {GSPMD_KEY: given[GSPMD_KEY]} if GSPMD_KEY in given else {}
        for value, given in zip(graph.main.arguments, graph.signature.argument_attributes, strict=True)
    }
    for op in graph.main.ops:
        sharding: Attributes = {}
        if GSPMD_KEY in op.attributes and len(op.results) == 1:
            sharding = {GSPMD_KEY: op.attributes[GSPMD_KEY]}
        elif definition(op).is_elementwise:
            of_operands = (known[value] for value in op.operands if value.type.shape == op.result.type.shape)
            sharding = next(filter(None, of_operands), {})
        known |= dict.fromkeys(op.results, sharding)
    return list(known.values())
