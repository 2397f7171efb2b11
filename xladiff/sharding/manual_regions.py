"""Shardy's manual regions, and the values in them as stacks with a row for each shard of the mesh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xladiff.base.values.types import Array, TensorType
from xladiff.ir.graph import Block, Graph, Op, Value
from xladiff.ir.meshes import Mesh, parse_axes, whole_axis
from xladiff.ir.shardings import Sharding, per_value


@dataclass(frozen=True)
class ManualRegion:
    op: Op
    mesh: Mesh
    axes: tuple[str, ...]
    ins: tuple[Sharding, ...]
    outs: tuple[Sharding, ...]

    @staticmethod
    def of(op: Op, graph: Graph) -> "ManualRegion":
        ins, outs = (Sharding.parse_all(op.attributes[key]) for key in ("in_shardings", "out_shardings"))
        mesh = (*outs, *ins)[0].mesh_in(graph)
        return ManualRegion(op, mesh, parse_axes(op.attributes["manual_axes"]), ins, outs)

    @property
    def body(self) -> Block:
        return self.op.regions[0]

    @property
    def count(self) -> int:
        """Of the rows in a stack."""
        return self.mesh.count(self.axes)

    def rows(self, graph: Graph) -> Array:
        """For each device, its row."""
        return np.resize(self.mesh.positions(self.axes), graph.devices)

    def free_part(self, sharding: Sharding) -> Sharding:
        """What a sharding at the boundary says of the value inside."""

        def free(axes: Sequence[str]) -> tuple[str, ...]:
            return tuple(axis for axis in axes if whole_axis(axis) not in self.axes)

        return Sharding(tuple(map(free, sharding.dimensions)), sharding.mesh)

    def returning(self, ops: Sequence[Op], values: Sequence[Value]) -> tuple[Op, list[Value]]:
        """With these ops as its body, and a stack of each of these values as further results."""
        rows = [_reshaped(value, Value(_stack_of(value, 1))) for value in values]
        stacks = [Value(_stack_of(value, self.count)) for value in values]
        body = Block(self.body.arguments, (*ops, *rows), (*self.body.returns, *(op.result for op in rows)))
        given = {**self.op.attributes, "out_shardings": per_value([*self.outs, *map(self._of_stack, values)])}
        results = (*self.op.results, *stacks)
        return replace(self.op, results=results, attributes=given, regions=(body,)), stacks

    @cached_property
    def entry(self) -> Op:
        """An op that only takes the operands in, and gives a stack of each argument."""
        rows = [_reshaped(value, Value(_stack_of(value, 1))) for value in self.body.arguments]
        return replace(
            self.op,
            results=tuple(Value(_stack_of(value, self.count)) for value in self.body.arguments),
            attributes={
                **self.op.attributes,
                "out_shardings": per_value(map(self._of_stack, self.body.arguments)),
            },
            regions=(Block(self.body.arguments, tuple(rows), tuple(op.result for op in rows)),),
        )

    @cached_property
    def exit(self) -> Op:
        """An op that takes a stack of each value that the body returns, and only gives the results."""
        arguments = tuple(Value(_stack_of(value, 1)) for value in self.body.returns)
        shards = [_reshaped(row, Value(v.type)) for row, v in zip(arguments, self.body.returns, strict=True)]
        return replace(
            self.op,
            operands=tuple(Value(_stack_of(value, self.count)) for value in self.body.returns),
            attributes={
                **self.op.attributes,
                "in_shardings": per_value(map(self._of_stack, self.body.returns)),
            },
            regions=(Block(arguments, tuple(shards), tuple(op.result for op in shards)),),
        )

    def _of_stack(self, value: Value) -> Sharding:
        """Along the axes that are not manual, the value stays as the compiler likes it."""
        rank, mesh = len(value.type.shape), (*self.outs, *self.ins)[0].mesh
        is_partial = self.count < self.mesh.size
        return Sharding((self.axes, *[()] * rank), mesh, tuple(range(1, rank + 1)) * is_partial)


def _stack_of(value: Value, count: int) -> TensorType:
    return TensorType((count, *value.type.shape), value.type.element)


def _reshaped(value: Value, result: Value) -> Op:
    return Op("stablehlo.reshape", (value,), (result,))
