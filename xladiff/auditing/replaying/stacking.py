"""Stacking many executions of a small op into one larger op, so that a loop is judged in few calls."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.auditing.replaying.executions import Executions, LazyValues
from xladiff.base import Array
from xladiff.ir import Op, Value, captured
from xladiff.ops import canonical_op
from xladiff.oracle import OpContext
from xladiff.sharding import Stack, StackBuilder, batched, stacked_value

_LEAST_STACKED = 4  # executions
_MOST_STACKED = 4096
_LARGEST_OP = 1 << 14  # in elements; for a larger op, the overhead of a call is negligible
_LARGEST_STACK = 1 << 19


class StackedBlock:
    """Some executions of a block, in which each value that changes has one more leading axis."""

    def __init__(self, executions: Executions, part: Array, context: OpContext) -> None:
        self._executions, self.part, self._rows = executions, part, np.arange(len(part))
        self._stand_ins: dict[Value, Value] = {}
        self._originals: dict[Value, Value] = {}
        self._producers: dict[Value, Op] = {}
        self._hidden: set[Value] = set()
        self._is_hidden = context.hidden.__contains__
        self.ops: dict[Op, Op] = {}  # the stacked op for each op of the block
        self.context = replace(
            context, values=LazyValues(self._rows_of), producers=self._producers, hidden=self._hidden
        )

    @staticmethod
    def all_of(executions: Executions, ops: Sequence[Op], context: OpContext) -> list["StackedBlock"]:
        if len(executions) < _LEAST_STACKED:
            return []
        largest = max((size for op in ops if (size := _size(op)) <= _LARGEST_OP), default=1)
        parts = executions.in_parts(min(_MOST_STACKED, _LARGEST_STACK // max(largest, 1)))
        return [StackedBlock(executions, part, context) for part in parts]

    def add(self, op: Op) -> None:
        """Adds the next op, whose operands must have columns. An op that cannot be stacked is left out."""
        is_closed = self._executions.are_invariant(captured(op))
        operands = list(map(self._stack, op.operands))
        if all(each.rows is None for each in operands):
            self._producers |= dict.fromkeys(op.results, op)
            self._hidden.update(filter(self._is_hidden, op.results))
            return
        build = StackBuilder()
        results = (
            is_closed and _size(op) <= _LARGEST_OP and batched(build, canonical_op(op), operands, self._rows)
        )
        if results and build.ops[-1].kind == canonical_op(op).kind:
            self.ops[op] = build.ops[-1]
            self._producers |= {value: each for each in build.ops for value in each.results}
            for value, stacked in zip(op.results, results, strict=True):
                self._name(value, stacked)

    def _stack(self, value: Value) -> Stack:
        if self._executions.column(value).is_invariant:
            return Stack(value)
        if value not in self._stand_ins:
            self._name(value, stacked_value(value, self._rows))
        return Stack(self._stand_ins[value], self._rows)

    def _name(self, value: Value, stacked: Value) -> None:
        self._stand_ins[value], self._originals[stacked] = stacked, value
        if self._is_hidden(value):
            self._hidden.add(stacked)

    def _rows_of(self, value: Value) -> Array:
        if value in self._originals:
            return self._executions.column(self._originals[value]).rows(self.part)
        try:
            return self._executions.column(value).at(0)
        except KeyError:  # an operand that was broadcast along the new axis
            return self.context.by_spec(self._producers[value])[0]


def _size(op: Op) -> int:
    return max((value.type.size for value in op.operands + op.results), default=0)
