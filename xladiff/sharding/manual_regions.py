"""Shardy's manual regions, and the values in them as stacks with a row for each shard of the mesh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.ir import (
    Block,
    Graph,
    Mesh,
    Op,
    Sharding,
    Value,
    manual_axes_of,
    per_value,
    shardings_of,
    whole_axis,
    with_attributes,
)
from xladiff.ops import make_op


@dataclass(frozen=True)
class ManualRegion:
    op: Op
    mesh: Mesh
    axes: tuple[str, ...]
    ins: tuple[Sharding, ...]
    outs: tuple[Sharding, ...]

    @staticmethod
    def of(op: Op, graph: Graph) -> "ManualRegion":
        ins, outs = shardings_of(op, "in_shardings"), shardings_of(op, "out_shardings")
        mesh = (*outs, *ins)[0].mesh_in(graph)
        return ManualRegion(op, mesh, manual_axes_of(op), ins, outs)

    @property
    def body(self) -> Block:
        return self.op.regions[0]

    @property
    def count(self) -> int:
        """The number of shards, which is also the number of rows in a stack."""
        return self.mesh.count(self.axes)

    def rows(self, graph: Graph) -> Array:
        """For each device, its row in a stack."""
        return np.resize(self.mesh.positions(self.axes), graph.devices)

    def free_part(self, sharding: Sharding) -> Sharding:
        """The sharding that a value has inside the region, given the one that it has at the boundary."""

        def free(axes: Sequence[str]) -> tuple[str, ...]:
            return tuple(axis for axis in axes if whole_axis(axis) not in self.axes)

        return Sharding(tuple(map(free, sharding.dimensions)), sharding.mesh)

    def taking(self, scalar: Value) -> "ManualRegion":
        """The region with one more operand, which each device gets as its last argument."""
        ins = (*self.ins, Sharding((), (*self.outs, *self.ins)[0].mesh))
        body = replace(self.body, arguments=(*self.body.arguments, Value(scalar.type)))
        op = replace(self.op, operands=(*self.op.operands, scalar), regions=(body,))
        return replace(self, op=with_attributes(op, {"in_shardings": per_value(ins)}), ins=ins)

    def returning(self, ops: Sequence[Op], values: Sequence[Value]) -> tuple[Op, list[Value]]:
        """The region with these ops as its body, and the stacks of `values` that it now also returns."""
        rows, stacks = list(map(_as_row, values)), self._stacks(values)
        body = Block(self.body.arguments, (*ops, *rows), (*self.body.returns, *(op.result for op in rows)))
        op = replace(self.op, results=(*self.op.results, *stacks), regions=(body,))
        shardings = per_value([*self.outs, *map(self._of_stack, values)])
        return with_attributes(op, {"out_shardings": shardings}), list(stacks)

    @cached_property
    def entry(self) -> Op:
        """A region that only takes the operands in, and returns a stack of each argument of the body."""
        arguments = self.body.arguments
        rows = tuple(map(_as_row, arguments))
        body = Block(arguments, rows, tuple(op.result for op in rows))
        op = replace(self.op, results=self._stacks(arguments), regions=(body,))
        return with_attributes(op, {"out_shardings": per_value(map(self._of_stack, arguments))})

    @cached_property
    def exit(self) -> Op:
        """A region that takes a stack of each value that the body returns, and only gives the results."""
        returns = self.body.returns
        rows = tuple(Value(_stack_of(value, 1)) for value in returns)
        shards = tuple(
            make_op("reshape", [row], types=[v.type]) for row, v in zip(rows, returns, strict=True)
        )
        body = Block(rows, shards, tuple(op.result for op in shards))
        op = replace(self.op, operands=self._stacks(returns), regions=(body,))
        return with_attributes(op, {"in_shardings": per_value(map(self._of_stack, returns))})

    def _stacks(self, values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(Value(_stack_of(value, self.count)) for value in values)

    def _of_stack(self, value: Value) -> Sharding:
        """The sharding of a value's stack. Along axes that are not manual, the compiler may choose."""
        rank, mesh = len(value.type.shape), (*self.outs, *self.ins)[0].mesh
        open = tuple(range(1, rank + 1)) if self.count < self.mesh.size else ()
        return Sharding((self.axes, *[()] * rank), mesh, open)


def _stack_of(value: Value, count: int) -> TensorType:
    return TensorType((count, *value.type.shape), value.type.element)


def _as_row(value: Value) -> Op:
    return make_op("reshape", [value], types=[_stack_of(value, 1)])
