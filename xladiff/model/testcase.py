"""A graph with its inputs: the unit that the fuzzer makes, the shrinker edits, and `explain` runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xladiff.base import Array, bits_of
from xladiff.ir import Block, Graph, Op, Value, count_ops, is_splat, pruned, to_text, uses
from xladiff.model.features import count_features
from xladiff.sharding import sharding_weight


@dataclass(frozen=True, eq=False)
class Testcase:
    __test__ = False  # keeps pytest from collecting this class

    graph: Graph
    inputs: tuple[Array, ...]

    @property
    def main(self) -> Block:
        return self.graph.main

    @cached_property
    def text(self) -> str:
        return to_text(self.graph)

    @cached_property
    def size(self) -> tuple[int, ...]:
        """A key that orders cases by simplicity. Each step of a search lowers it, so every search ends."""
        ops = list(self.graph.walk())
        values = [*self.main.arguments, *(value for op in ops for value in op.results)]
        data = [*self.inputs, *(op.literal for op in ops if op.literal is not None)]
        return (
            len(self.graph.functions),
            count_ops(self.graph),
            len(self.main.returns),
            len(values),
            self.graph.devices,
            sharding_weight(self.graph),
            count_features(self.graph),
            sum(value.type.size for value in values),
            sum(map(_complexity, data)),
        )

    @staticmethod
    def of_ops(
        graph: Graph, ops: Sequence[Op], returns: Sequence[Value], known: Mapping[Value, Array]
    ) -> "Testcase":
        """A case whose main is some of the graph's ops. `known` gives their inputs, as in `rebuilt`."""
        bare = Testcase(replace(graph, main=Block((), (), ()), signatures={}), ())
        return bare.rebuilt(ops, returns, known)

    def rebuilt(
        self, ops: Sequence[Op], returns: Sequence[Value], known: Mapping[Value, Array]
    ) -> "Testcase":
        """The case with another main. Values that its ops lack become arguments, from `known` or zeros."""
        graph = pruned(replace(self.graph, main=Block(self.main.arguments, tuple(ops), tuple(returns))))
        made = {value for op in graph.main.ops for value in op.results}
        needed = (*(value for op in graph.main.ops for value in uses(op)), *returns)
        given = dict(zip(self.main.arguments, self.inputs, strict=True))
        wanted = dict.fromkeys(value for value in needed if value not in made)
        arguments = (*(value for value in given if value in wanted), *(v for v in wanted if v not in given))
        inputs = tuple(
            given[value] if value in given else self._value_of(value, known) for value in arguments
        )
        return Testcase(replace(graph, main=replace(graph.main, arguments=arguments)), inputs)

    def _value_of(self, value: Value, known: Mapping[Value, Array]) -> Array:
        shape = self.graph.replica_axis + value.type.shape
        return known[value] if value in known else np.zeros(shape, value.type.element.dtype)


def _complexity(array: Array) -> int:
    """0 for a zero, 1 for a one, 2 for a small whole number and 4 for anything else, summed."""
    sample = array.flat[: 1 << 16]
    sample = sample[:1] if is_splat(sample) else sample  # a splat counts as one number
    with np.errstate(all="ignore"):
        wide = sample.astype(np.complex128)
        plain = (wide == np.round(wide.real)) & (np.abs(wide) <= 99)
    nonzero = bits_of(sample).reshape(sample.size, -1).any(axis=1) if sample.size else plain
    return int(np.where(plain, 1 + (wide != 1), 4)[nonzero].sum())
