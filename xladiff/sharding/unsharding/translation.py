"""The ops of a partitioned program, one by one, as ops on stacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir import attributes
from xladiff.ir.attributes import call_target
from xladiff.ir.editing import captured, uses
from xladiff.ir.graph import Block, Graph, Op, Value
from xladiff.ir.shardings import GSPMD_KEY, MANUAL
from xladiff.ops.annotations import (
    communication_in,
    is_annotation,
    is_boundary_call,
    without_shardings,
)
from xladiff.ops.registry import definition
from xladiff.sharding.unsharding import control, manual
from xladiff.sharding.unsharding.batching import batched
from xladiff.sharding.unsharding.building import StackBuilder
from xladiff.sharding.unsharding.by_row import by_row
from xladiff.sharding.unsharding.claims import Claim, first_broken
from xladiff.sharding.unsharding.collectives import collective
from xladiff.sharding.unsharding.stacks import Stack, aligned, joint, stand_in


class Translation:
    def __init__(self, graph: Graph, keeps_values: bool = False) -> None:
        self.graph, self._keeps_values = graph, keeps_values
        self.build = StackBuilder()
        self.stacks: dict[Value, Stack] = {}
        self.functions: dict[str, Block] = {}
        self.tilings: dict[Value, str] = {}  # GSPMD's sharding of a value, where it has one
        self.manual_axes: tuple[str, ...] = ()
        self.claims: list[Claim] = []
        self.broken: list[Value] = []  # if claims are checked, the one value that tells the first broken one
        self.communicates = communication_in(graph)

    def run(self, block: Block, arguments: Sequence[Stack]) -> list[Stack]:
        """Add the block's ops. Their results are reused, so a block that is needed twice must be copied."""
        origin = self.build.origin
        self.stacks.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            self.build.origin = op
            self.stacks.update(zip(op.results, self._op(op, self._look_up(op.operands)), strict=True))
            for result in op.results if self._keeps_values and block is self.graph.main else ():
                self._keep(result)
            if GSPMD_KEY in op.attributes and len(op.results) == 1:
                self.tilings[op.result] = op.attributes[GSPMD_KEY]
        self.build.origin = origin
        return self._look_up(block.returns)

    def claim(self, claim: Claim, value: Value, rows: Array) -> None:
        self.claims.append(claim)
        self.broken = [
            self.build.emit(
                "minimum", [so_far, first_broken(self.build, len(self.claims) - 1, claim, value, rows)]
            )
            for so_far in self.broken
        ]

    def each_row(self, op: Op) -> list[Stack]:
        used = tuple(dict.fromkeys(uses(op)))
        operands, block = self._look_up(used), Block(used, (op,), op.results)
        rows = joint(stack.rows for stack in operands)

        def compute(values: Sequence[Value]) -> list[Value]:
            return [stack.value for stack in self.run(control.copied(block), list(map(Stack, values)))]

        if rows is None:
            return list(map(Stack, compute([aligned(self.build, stack, None) for stack in operands])))
        results = by_row(self.build, compute, operands, [result.type for result in op.results], rows)
        return [Stack(result, rows) for result in results]

    def combine(self, region: Block, left: Value, right: Value) -> Value:
        """A region of scalars on each pair of elements, which are here as if each were a device's."""
        op = self.build.origin
        assert op is not None
        if any(stack.rows is not None for stack in self._look_up(captured(op))):
            raise Unsupported(f"the region of {op.name} uses a value that differs between devices")
        if not left.type.size:
            return left
        rows = np.arange(left.type.size)
        pair = [Stack(self.build.reshape(side, rows.shape), rows) for side in (left, right)]
        (result,) = self.run(control.copied(region), pair)
        return self.build.reshape(aligned(self.build, result, rows), left.type.shape)

    def _keep(self, value: Value) -> None:
        stack = self.stacks[value]
        if stack.rows is None and stack.value is not value:
            self.stacks[value] = Stack(self.build.add(Op("stablehlo.reshape", (stack.value,), (value,)))[0])

    def _look_up(self, values: Sequence[Value]) -> list[Stack]:
        return [self.stacks[value] for value in values]

    def _op(self, op: Op, operands: Sequence[Stack]) -> Sequence[Stack]:
        if is_annotation(op):
            return operands[: len(op.results)]
        if op.name == MANUAL:
            return manual.manual_computation(self, op, operands)
        if op.name.startswith("sdy.") and op.regions:
            return self.run(op.regions[0], operands)
        if is_boundary_call(op):
            return manual.boundary_call(self, op, operands)
        if "has_dynamic_root" in op.attributes:
            raise Unsupported(f"{op.name} with has_dynamic_root cannot be unsharded")
        if definition(op).is_collective:
            return collective(self.build, self.graph, op, operands, self.combine)
        if any("replica_groups" in name + text for name, text in op.attributes.items()):
            raise Unsupported(f"{call_target(op) or op.name} is a collective that the spec does not define")
        if not self.communicates(op) and all(stack.rows is None for stack in self._look_up(uses(op))):
            self.build.ops.append(self._plain(op, [stack.value for stack in operands]))
            return list(map(Stack, op.results))
        return self._on_stacks(op, operands)

    def _on_stacks(self, op: Op, operands: Sequence[Stack]) -> Sequence[Stack]:
        if op.kind == "while":
            return control.loop(self, op, operands)
        if op.kind in ("if", "case"):
            return control.branch(self, op, operands[0])
        if op.kind == "optimization_barrier":
            results = [Stack(Value(stack.value.type), stack.rows) for stack in operands]
            self.build.like(op, [stack.value for stack in operands], [stack.value for stack in results])
            return results
        if name := attributes.callee(op):
            return self._call(op, control.copied(self.graph.functions[name]), operands)
        if self.communicates(op):
            raise Unsupported(f"a region of {op.name} has a collective in it")
        rows = joint(stack.rows for stack in operands)
        if rows is not None and all(stack.rows is None for stack in self._look_up(captured(op))):
            values = batched(self.build, self._plain(op, op.operands), operands, rows)
            if values is not None:
                return [Stack(value, rows) for value in values]
        return self.each_row(op)

    def _call(self, op: Op, body: Block, operands: Sequence[Stack]) -> Sequence[Stack]:
        """A composite of CHLO means the function that it names, so it stays one. All else is inlined."""
        rows = joint(stack.rows for stack in operands)
        if (
            not op.attributes.get("name", "").startswith('"chlo.')
            or self.communicates(op)
            or "ragged" in op.attributes["name"]
        ):
            return self.run(body, operands)
        build, inner = self.build, [Stack(stand_in(value, rows), rows) for value in body.arguments]
        name = f"{attributes.callee(op)}.stacked.{len(self.functions)}"
        self.functions[name] = body  # which holds the name while the body is translated
        outer, self.broken = self.broken, []
        self.functions[name] = build.region(
            [stack.value for stack in inner],
            lambda: [aligned(build, stack, rows) for stack in self.run(body, inner)],
        )
        self.broken = outer
        given = {"decomposition": attributes.symbol(name)}
        values = [aligned(build, stack, rows) for stack in operands]
        results = build.like(op, values, [stand_in(result, rows) for result in op.results], given)
        return [Stack(result, rows) for result in results]

    def _plain(self, op: Op, operands: Sequence[Value]) -> Op:
        """The op without its annotations. It is the same object if it had none."""
        for name in (attributes.callee(op), *attributes.symbols(op, "called_computations")):
            if name is not None and name not in self.functions:
                self.functions[name] = self._plain_block(self.graph.functions[name])
        name = op.name if op.literal is None else "stablehlo.constant"
        new = (
            name,
            tuple(operands),
            without_shardings(op.attributes),
            tuple(map(self._plain_block, op.regions)),
        )
        if new == (op.name, op.operands, op.attributes, op.regions):
            return op
        return replace(op, name=new[0], operands=new[1], attributes=new[2], regions=new[3])

    def _plain_block(self, block: Block) -> Block:
        arguments = list(map(Stack, block.arguments))
        new = self.build.region(
            block.arguments, lambda: [stack.value for stack in self.run(block, arguments)]
        )
        return block if (new.ops, new.returns) == (block.ops, block.returns) else new
