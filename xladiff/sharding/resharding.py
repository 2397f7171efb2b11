"""Edits of a graph's shardings and meshes."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from xladiff.ir import (
    GSPMD_KEY,
    KEY,
    SHARDING_TEXT,
    Attributes,
    Graph,
    Mesh,
    Op,
    Sharding,
    Value,
    constraint_of,
    rewritten,
    rewritten_graph,
    with_blocks,
)
from xladiff.sharding.tilings import counts_in

# The sharding of each value, as the attributes with which an argument would have it.
Placement = Mapping[Value, Attributes]


def _all_attributes(graph: Graph) -> Iterator[Attributes]:
    for signature in graph.signatures.values():
        yield from (*signature.argument_attributes, *signature.result_attributes)
    yield from (op.attributes for op in graph.walk())


def shardings_in(graph: Graph) -> list[Sharding]:
    """Every Shardy sharding in the graph's signatures and ops."""
    texts = (
        text
        for given in _all_attributes(graph)
        for text in given.values()
        if text.startswith("#sdy.sharding")
    )
    return [sharding for text in texts for sharding in Sharding.parse_all(text)]


def tilings_in(graph: Graph) -> list[str]:
    """The text of each attribute with GSPMD's shardings."""
    return [given[GSPMD_KEY] for given in _all_attributes(graph) if GSPMD_KEY in given]


def is_split(given: Attributes) -> bool:
    """Whether the attributes of an argument or a result split it among devices."""
    shardings = Sharding.parse_all(given.get(KEY, ""))
    return any(any(sharding.dimensions) for sharding in shardings) or bool(
        counts_in(given.get(GSPMD_KEY, ""))
    )


def uses_gspmd(graph: Graph) -> bool:
    return not graph.meshes and bool(tilings_in(graph))


def sharding_weight(graph: Graph) -> int:
    """How complex the sharding is, for the shrinker: each mesh, sharding and axis counts one."""
    of_meshes = sum(1 + len(mesh.axes) + len(mesh.device_ids) for mesh in graph.meshes.values())
    of_gspmd = sum(
        1 + sum(count > 1 for counts in counts_in(text) for count in counts) for text in tilings_in(graph)
    )
    return (
        of_meshes + of_gspmd + sum(1 + sum(map(len, sharding.dimensions)) for sharding in shardings_in(graph))
    )


def resharded(graph: Graph, change: Callable[[int, Sharding], Sharding]) -> Graph:
    """The graph with each Shardy sharding passed through `change`, which also gets its running number."""
    numbers = itertools.count()

    def changed_text(found: re.Match[str]) -> str:
        old = Sharding.of_match(found)
        new = change(next(numbers), old)
        return found[0] if new == old else str(new)

    def changed(given: Attributes) -> Attributes:
        return {
            name: SHARDING_TEXT.sub(changed_text, text) if text.startswith("#sdy.sharding") else text
            for name, text in given.items()
        }

    return _with_attributes(graph, changed)


def with_tilings(graph: Graph, change: Callable[[int, str], str]) -> Graph:
    """As `resharded`, for the text of GSPMD's shardings."""
    numbers = itertools.count()

    def changed(given: Attributes) -> Attributes:
        return {**given, GSPMD_KEY: change(next(numbers), given[GSPMD_KEY])} if GSPMD_KEY in given else given

    return _with_attributes(graph, changed)


def _with_attributes(graph: Graph, changed: Callable[[Attributes], Attributes]) -> Graph:
    def rewrite(op: Op) -> tuple[list[Op], Sequence[Value]] | None:
        given = changed(op.attributes)
        return None if given == op.attributes else ([replace(op, attributes=given)], op.results)

    signatures = {
        name: replace(
            old,
            argument_attributes=tuple(map(changed, old.argument_attributes)),
            result_attributes=tuple(map(changed, old.result_attributes)),
        )
        for name, old in graph.signatures.items()
    }
    return rewritten_graph(replace(graph, signatures=signatures), rewrite)


def replicated(graph: Graph, value: Value) -> Attributes:
    """The attributes that put all of the value on every device, for the graph's partitioner."""
    names = [name for name, mesh in graph.meshes.items() if mesh.size == graph.partitions]
    inline = [sharding.mesh for sharding in shardings_in(graph) if isinstance(sharding.mesh, Mesh)]
    meshes: list[str | Mesh] = [*names, *inline]
    if not meshes:
        return {GSPMD_KEY: '"{replicated}"'}
    return {KEY: Sharding.whole(len(value.type.shape), meshes[0]).attribute}


def pinned(values: Sequence[Value], placement: Placement) -> tuple[list[Op], list[Value]]:
    """A constraint for each of the values that `placement` shards, and the values to use after them."""
    pins = {value: op for value in values if (op := constraint_of(value, placement.get(value, {})))}
    return list(pins.values()), [pins[value].result if value in pins else value for value in values]


def constrained(graph: Graph, placement: Placement) -> Graph:
    """The graph with a constraint right after each value of main that `placement` shards."""

    def rewrite(op: Op) -> tuple[list[Op], list[Value]]:
        pins, results = pinned(op.results, placement)
        return [op, *pins], results

    pins, arguments = pinned(graph.main.arguments, placement)
    main = rewritten(graph.main, rewrite, dict(zip(graph.main.arguments, arguments, strict=True)))
    return with_blocks(graph, replace(main, ops=(*pins, *main.ops)), graph.functions)
