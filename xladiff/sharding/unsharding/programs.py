"""Unsharding a whole program."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base.errors import UnequalDevices
from xladiff.base.values.types import Array
from xladiff.ir.editing import pruned
from xladiff.ir.graph import Graph, Value
from xladiff.ir.shardings import GSPMD_KEY
from xladiff.ops.annotations import is_annotation, is_per_device, without_shardings
from xladiff.sharding.unsharding import boundaries, manual
from xladiff.sharding.unsharding.claims import ALL_HOLD, Claim
from xladiff.sharding.unsharding.op_rules import OpTranslation
from xladiff.sharding.unsharding.stacks import Stack, aligned, as_stack, stacked_value
from xladiff.sharding.unsharding.translation import Translation


@dataclass(frozen=True)
class Unsharding:
    graph: Graph
    claims: tuple[Claim, ...]  # if they are checked, the graph has one more output, for `checked`

    def checked(self, outputs: Sequence[Array]) -> Sequence[Array]:
        """The program's own outputs. Raises `UnequalDevices` if a claim is broken."""
        if not self.claims or len(outputs) != len(self.graph.main.returns):
            return outputs
        code = int(outputs[-1].flat[0])
        if code == ALL_HOLD:
            return outputs[:-1]
        number, device = divmod(code, len(self.claims[0].peers))
        is_known = 0 <= number < len(self.claims)
        raise UnequalDevices(
            self.claims[number].broken_by(device) if is_known else "the devices disagree",
            "the program is at fault: a psum or an all_gather may be missing",
        )


def unsharded(graph: Graph) -> Graph:
    """With replicas, inputs and outputs get a leading axis. Where copies should agree, the first counts.

    Without replicas, main keeps its values: an annotation there becomes a `reshape` to the same shape.
    """
    is_plain = graph.devices == 1 and not any(is_per_device(op) or is_annotation(op) for op in graph.walk())
    return graph if is_plain else _translated(OpTranslation(graph, keeps_values=True), check=False).graph


def checked_unsharding(graph: Graph) -> Unsharding:
    """The program also finds out whether the copies agree, where that is not certain."""
    plain = _translated(OpTranslation(graph), check=False)
    return _translated(OpTranslation(graph), check=True) if plain.claims else plain


def on_stacks(graph: Graph, rows: Array, manual_axes: tuple[str, ...]) -> Graph:
    """For a main that stands inside manual regions. It takes and gives stacks, with a row for each device."""
    to = OpTranslation(graph)
    to.manual_axes = manual_axes
    arguments = [Stack(stacked_value(value, rows), rows) for value in graph.main.arguments]

    def fill() -> list[Value]:
        given = [as_stack(to.build, stack.value, rows) for stack in arguments]
        return [aligned(to.build, stack, rows) for stack in to.run(graph.main, given)]

    return pruned(Graph(to.build.region([stack.value for stack in arguments], fill), to.functions))


def _translated(to: Translation, check: bool) -> Unsharding:
    graph, signature = to.graph, to.graph.signature
    rows = np.arange(graph.devices) // graph.partitions if graph.replicas > 1 else None
    arguments = [Stack(stacked_value(value, rows), rows) for value in graph.main.arguments]
    for value, given in zip(signature.arguments, signature.argument_attributes, strict=True):
        to.tilings |= {value: given[GSPMD_KEY]} if GSPMD_KEY in given else {}

    def fill() -> list[Value]:
        to.broken = [to.build.index(ALL_HOLD)] if check else []
        outputs = [
            manual.leave(to, stack, boundaries.of_output(graph, stack.type), stack.type, (None, index))
            for index, stack in enumerate(to.run(graph.main, arguments))
        ]
        return [*(aligned(to.build, stack, rows) for stack in outputs), *to.broken]

    main = to.build.region([stack.value for stack in arguments], fill)
    whole = Graph(main, to.functions)
    if rows is None:
        results = [*map(without_shardings, signature.result_attributes), *[{}] * check]
        whole = whole.with_signature(list(map(without_shardings, signature.argument_attributes)), results)
    return Unsharding(pruned(whole), tuple(to.claims))
