"""Unsharding a whole program."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, UnequalDevices
from xladiff.ir import GSPMD_KEY, Graph, Value, pruned
from xladiff.ops import is_annotation, is_per_device, without_shardings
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
    """The program for one device. Where copies should agree, that of the first device is taken.

    With replicas, inputs and outputs get a leading axis. Without them, main keeps its values: an annotation
    there becomes a `reshape` to the same shape.
    """
    is_plain = graph.devices == 1 and not any(is_per_device(op) or is_annotation(op) for op in graph.walk())
    return graph if is_plain else _translated(OpTranslation(graph, keeps_values=True), check=False).graph


def checked_unsharding(graph: Graph) -> Unsharding:
    """The program for one device, which also checks that the copies agree wherever that is not proved."""
    plain = _translated(OpTranslation(graph), check=False)
    return _translated(OpTranslation(graph), check=True) if plain.claims else plain


def on_stacks(graph: Graph, rows: Array, manual_axes: tuple[str, ...]) -> Graph:
    """Unshard a main that was taken from inside manual regions. It takes and returns stacks of `rows`."""
    state = OpTranslation(graph)
    state.manual_axes = manual_axes
    arguments = [Stack(stacked_value(value, rows), rows) for value in graph.main.arguments]

    def fill() -> list[Value]:
        given = [as_stack(state.build, stack.value, rows) for stack in arguments]
        return [aligned(state.build, stack, rows) for stack in state.run(graph.main, given)]

    return pruned(Graph(state.build.region([stack.value for stack in arguments], fill), state.functions))


def _translated(state: Translation, check: bool) -> Unsharding:
    graph, signature = state.graph, state.graph.signature
    rows = np.arange(graph.devices) // graph.partitions if graph.replicas > 1 else None
    arguments = [Stack(stacked_value(value, rows), rows) for value in graph.main.arguments]
    for value, given in zip(signature.arguments, signature.argument_attributes, strict=True):
        if GSPMD_KEY in given:
            state.tilings[value] = given[GSPMD_KEY]

    def fill() -> list[Value]:
        state.broken = [state.build.index(ALL_HOLD)] if check else []
        outputs = [
            manual.leave(state, stack, boundaries.of_output(graph, stack.type), stack.type, (None, index))
            for index, stack in enumerate(state.run(graph.main, arguments))
        ]
        return [*(aligned(state.build, stack, rows) for stack in outputs), *state.broken]

    main = state.build.region([stack.value for stack in arguments], fill)
    whole = Graph(main, state.functions)
    if rows is None:
        results = [*map(without_shardings, signature.result_attributes), *({} for _ in state.broken)]
        whole = whole.with_signature(list(map(without_shardings, signature.argument_attributes)), results)
    return Unsharding(pruned(whole), tuple(state.claims))
