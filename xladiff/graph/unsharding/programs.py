"""Unsharding a whole program."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from xladiff.graph.annotations import is_annotation, is_per_device, without_shardings
from xladiff.graph.editing import pruned
from xladiff.graph.ir import Graph, Value
from xladiff.graph.shardings import GSPMD_KEY
from xladiff.graph.unsharding import boundaries, manual
from xladiff.graph.unsharding.claims import ALL_HOLD, Claim
from xladiff.graph.unsharding.stacks import Stack, aligned, stand_in
from xladiff.graph.unsharding.translation import Translation


@dataclass(frozen=True)
class Unsharding:
    graph: Graph
    # For each value that is whole, the one that holds it now: itself, unless partitioning made it.
    counterparts: Mapping[Value, Value]
    claims: tuple[Claim, ...]  # if they are checked, the graph has one more output, for `disagreement`

    def disagreement(self, code: int) -> str | None:
        if code == ALL_HOLD:
            return None
        number, device = divmod(code, len(self.claims[0].peers))
        return (
            self.claims[number].broken_by(device)
            if 0 <= number < len(self.claims)
            else "the devices disagree"
        )


def unsharded(graph: Graph) -> Graph:
    """With replicas, inputs and outputs get a leading axis. Where copies should agree, the first counts."""
    is_plain = graph.devices == 1 and not any(is_per_device(op) or is_annotation(op) for op in graph.walk())
    return graph if is_plain else unsharding(graph).graph


def unsharding(graph: Graph, check: bool = False) -> Unsharding:
    """With `check`, the program also finds out whether the copies agree, where that is not certain."""
    plain = _translated(graph, check=False)
    return _translated(graph, check=True) if check and plain.claims else plain


def _translated(graph: Graph, check: bool) -> Unsharding:
    to, signature = Translation(graph), graph.signature
    rows = np.arange(graph.devices) // graph.partitions if graph.replicas > 1 else None
    arguments = [Stack(stand_in(value, rows), rows) for value in graph.main.arguments]
    for value, given in zip(signature.arguments, signature.argument_attributes, strict=True):
        to.tilings |= {value: given[GSPMD_KEY]} if GSPMD_KEY in given else {}

    def fill() -> list[Value]:
        to.broken = [to.build.index(ALL_HOLD)] if check else []
        outputs = [
            manual.leave(to, stack, boundaries.of_output(graph, stack.type), stack.type, (None, index))
            for index, stack in enumerate(to.run(graph.main, arguments))
        ]
        return [*(aligned(to.build, stack, rows) for stack in outputs), *to.broken]

    main = to.build.block([stack.value for stack in arguments], fill)
    whole = Graph(main, to.functions)
    if rows is None:
        results = [*map(without_shardings, signature.result_attributes), *[{}] * check]
        whole = whole.with_signature(list(map(without_shardings, signature.argument_attributes)), results)
    counterparts = {value: stack.value for value, stack in to.stacks.items() if stack.rows is None}
    return Unsharding(pruned(whole), counterparts, tuple(to.claims))
