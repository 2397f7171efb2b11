"""Collectives, as moves between the rows of a stack."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, Element
from xladiff.ir import Block, Graph, Op, Value, attributes, rewritten
from xladiff.ops import is_annotation
from xladiff.sharding.unsharding.groups import process_groups
from xladiff.sharding.unsharding.stack_builder import StackBuilder
from xladiff.sharding.unsharding.stacks import (
    Stack,
    as_stack,
    distinct_groups,
    joined,
    split,
    with_stack_axis,
)

# Applies a region of scalars to each element of two tensors.
Combine = Callable[[Block, Value, Value], Value]
Stacked = tuple[Value, Array]

_IDENTITIES = {"add": -0.0, "multiply": 1.0}


def collective(
    build: StackBuilder, graph: Graph, op: Op, operands: Sequence[Stack], combine: Combine
) -> list[Stack]:
    """The stacks of a collective's results."""
    if op.kind in ("partition_id", "replica_id"):
        replicas, partitions = np.divmod(np.arange(graph.devices), graph.partitions)
        ids = partitions if op.kind == "partition_id" else replicas
        return [as_stack(build, build.constant(np.arange(ids.max() + 1, dtype=np.uint32)), ids)]
    rules = _RowMoves(build, op, process_groups(op, graph), graph.devices, combine)
    rule = getattr(rules, op.kind.replace("cross-replica-sum", "all_reduce"))
    return [as_stack(build, *rule(*with_stack_axis(build, stack, graph.devices))) for stack in operands]


@dataclass(frozen=True)
class _RowMoves:
    """A method for each collective. It maps a stack and each device's row to those of the result."""

    build: StackBuilder
    op: Op
    groups: Sequence[Array]
    devices: int
    combine: Combine

    def all_gather(self, value: Value, rows: Array) -> Stacked:
        members, which = distinct_groups(self.build, value, rows[np.array(self.groups)])
        return joined(self.build, members, self._counts(value, "all_gather_dim")), which[self._places()[0]]

    def all_reduce(self, value: Value, rows: Array) -> Stacked:
        if self.op.regions:
            value = self.build.convert(value, self.op.regions[0].arguments[0].type.element)
        parts: list[Value] = []
        result_rows = np.zeros(self.devices, int)
        for size in sorted(set(map(len, self.groups))):
            alike = np.array([group for group in self.groups if len(group) == size])
            members, which = distinct_groups(self.build, value, rows[alike])
            result_rows[alike] = sum(part.type.shape[0] for part in parts) + which[:, None]
            shape = (members.type.shape[0] // size, size, *value.type.shape[1:])
            parts.append(self._reduced(self.build.reshape(members, shape)))
        return self.build.concatenate(parts), result_rows

    def reduce_scatter(self, value: Value, rows: Array) -> Stacked:
        value, rows = self.all_reduce(value, rows)
        shards = split(self.build, value, self._counts(value, "scatter_dimension"))
        return shards, rows * len(self.groups[0]) + self._places()[1]

    def all_to_all(self, value: Value, rows: Array) -> Stacked:
        shards = split(self.build, value, self._counts(value, "split_dimension"))
        group, position = self._places()
        sent = rows[np.array(self.groups)][group] * len(self.groups[0]) + position[:, None]
        received, which = distinct_groups(self.build, shards, sent)
        return joined(self.build, received, self._counts(value, "concat_dimension")), which

    def collective_permute(self, value: Value, rows: Array) -> Stacked:
        return self._sent(value, rows, [(pair[0], pair[1:]) for pair in self.groups])

    def collective_broadcast(self, value: Value, rows: Array) -> Stacked:
        return self._sent(value, rows, [(group[0], group) for group in self.groups])

    def _sent(self, value: Value, rows: Array, routes: Sequence[tuple[int, Array]]) -> Stacked:
        """A device to which nothing is sent gets zeros."""
        count, *shape = value.type.shape
        received = np.full(self.devices, count)
        for source, targets in routes:
            received[targets] = rows[source]
        return self.build.padded(value, (max(count, int(received.max()) + 1), *shape)), received

    def _places(self) -> tuple[Array, ...]:
        """For each device, its group and its position there."""
        return np.divmod(np.argsort(np.array(self.groups), axis=None), len(self.groups[0]))

    def _counts(self, value: Value, name: str) -> list[int]:
        """Into how many shards each dimension is cut: a group's size along the attribute's axis, else 1."""
        cut = attributes.integer(self.op, name)
        return [len(self.groups[0]) if axis == cut else 1 for axis in range(len(value.type.shape) - 1)]

    def _reduced(self, value: Value) -> Value:
        """Reduce axis 1. A sum or product becomes a `reduce`, whose order is as open as the collective's."""
        build, (groups, size, *shape) = self.build, value.type.shape
        if size > 1 and (name := self._arithmetic(value.type.element)):
            return build.reduce(name, value, _IDENTITIES[name], [1])
        while size > 1:
            even = size - size % 2
            left, right = (build.slice(value, range(groups), range(start, even, 2)) for start in (0, 1))
            last = [build.slice(value, range(groups), range(even, size))] if size % 2 else []
            value = build.concatenate([self.combine(self.op.regions[0], left, right), *last], axis=1)
            size = value.type.shape[1]
        return build.reshape(value, (groups, *shape))

    def _arithmetic(self, element: Element) -> str | None:
        """The kind of the region's only op, if it is an add or a multiply with an identity; else None."""
        if not self.op.regions:
            return "add"
        (region,) = self.op.regions
        region = rewritten(
            region, lambda op: ([], op.operands[: len(op.results)]) if is_annotation(op) else None
        )
        if len(region.ops) != 1 or set(region.ops[0].operands) != set(region.arguments):
            return None
        kind = region.ops[0].kind
        has_identity = kind == "add" or (kind == "multiply" and element.kind != "complex")
        return kind if has_identity and region.returns == region.ops[0].results else None
