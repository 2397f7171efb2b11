"""The state of a translation from a partitioned program to ops on stacks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from xladiff.base import Array, Unsupported
from xladiff.ir import GSPMD_KEY, Block, Graph, Op, Value, captured, copied, uses
from xladiff.ops import communication_in
from xladiff.sharding.unsharding.by_row import by_row
from xladiff.sharding.unsharding.claims import Claim, first_broken
from xladiff.sharding.unsharding.stack_builder import StackBuilder
from xladiff.sharding.unsharding.stacks import Stack, aligned, common_rows


class Translation(ABC):
    def __init__(self, graph: Graph, keeps_values: bool = False) -> None:
        self.graph, self._keeps_values = graph, keeps_values
        self.build = StackBuilder()
        self.stacks: dict[Value, Stack] = {}
        self.functions: dict[str, Block] = {}
        self.tilings: dict[Value, str] = {}  # GSPMD's sharding of a value, where it has one
        self.manual_axes: tuple[str, ...] = ()
        self.claims: list[Claim] = []
        # This is empty unless claims are checked. Then it holds the code of the first claim broken so far.
        self.broken: list[Value] = []
        self.communicates = communication_in(graph)

    def run(self, block: Block, arguments: Sequence[Stack]) -> list[Stack]:
        """Translate a block and return its results. This reuses its values, so a second run needs a copy."""
        origin = self.build.origin
        self.stacks.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            self.build.origin = op
            self.stacks.update(zip(op.results, self._op(op, self._look_up(op.operands)), strict=True))
            if self._keeps_values and block is self.graph.main:
                for result in op.results:
                    self._keep(result)
            if GSPMD_KEY in op.attributes and len(op.results) == 1:
                self.tilings[op.result] = op.attributes[GSPMD_KEY]
        self.build.origin = origin
        return self._look_up(block.returns)

    def claim(self, claim: Claim, value: Value, rows: Array) -> None:
        """Record a claim about a stack, and test it if claims are checked."""
        if self.broken:
            code = first_broken(self.build, len(self.claims), claim, value, rows)
            self.broken = [self.build.emit("minimum", [*self.broken, code])]
        self.claims.append(claim)

    def each_row(self, op: Op) -> list[Stack]:
        """Translate an op by running it on each row in turn."""
        used = tuple(dict.fromkeys(uses(op)))
        operands, block = self._look_up(used), Block(used, (op,), op.results)
        rows = common_rows(stack.rows for stack in operands)

        def compute(values: Sequence[Value]) -> list[Value]:
            return [stack.value for stack in self.run(copied(block), list(map(Stack, values)))]

        if rows is None:
            return list(map(Stack, compute([aligned(self.build, stack, None) for stack in operands])))
        results = by_row(self.build, compute, operands, [result.type for result in op.results], rows)
        return [Stack(result, rows) for result in results]

    def combine(self, region: Block, left: Value, right: Value) -> Value:
        """Apply a region of scalars to each pair of elements, by treating each pair as one device's."""
        op = self.build.origin
        assert op is not None
        if any(stack.rows is not None for stack in self._look_up(captured(op))):
            raise Unsupported(f"the region of {op.name} uses a value that differs between devices")
        if not left.type.size:
            return left
        rows = np.arange(left.type.size)
        pair = [Stack(self.build.reshape(side, rows.shape), rows) for side in (left, right)]
        (result,) = self.run(copied(region), pair)
        return self.build.reshape(aligned(self.build, result, rows), left.type.shape)

    def _keep(self, value: Value) -> None:
        """Define the original value of main, so that callers can still look it up."""
        stack = self.stacks[value]
        if stack.rows is None and stack.value is not value:
            self.stacks[value] = Stack(self.build.add(Op("stablehlo.reshape", (stack.value,), (value,)))[0])

    def _look_up(self, values: Sequence[Value]) -> list[Stack]:
        return [self.stacks[value] for value in values]

    @abstractmethod
    def _op(self, op: Op, operands: Sequence[Stack]) -> Sequence[Stack]:
        """Add the ops that stand for this one, and return the stacks of its results."""
