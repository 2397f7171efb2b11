"""Running loops, branches and calls. A `Cell` is whatever an evaluation keeps for each value."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np

from xladiff.base import Array, BadInput, TensorType, Unsupported
from xladiff.ir import Block, Op, Value, callee, captured, computed_once, taken_branch, uses
from xladiff.ops import canonical_op, definition, expansion

Cell = TypeVar("Cell")

# Once glibc has freed a block of this size, it reuses smaller ones and no longer maps each afresh.
# That saves a model a quarter of its time, in page faults.
np.empty(30 << 20, np.uint8)


class TooLong(Unsupported):
    """The program takes more steps than the reference was given."""


class Budget:
    def __init__(self, steps: int | None) -> None:
        self._most, self.taken = steps, 0

    def spend(self, steps: int = 1) -> None:
        self.taken += steps
        if self._most is not None and self.taken > self._most:
            raise TooLong(f"the reference stops after {self._most:,} op evaluations")


def check_inputs(main: Block, inputs: Sequence[Array]) -> None:
    """Raise `BadInput` unless the inputs have the types of main's arguments."""
    if len(inputs) != len(main.arguments):
        raise BadInput(f"got {len(inputs)} inputs, but main takes {len(main.arguments)}")
    for index, (argument, array) in enumerate(zip(main.arguments, inputs, strict=True)):
        if array.shape != argument.type.shape or array.dtype != argument.type.element.dtype:
            raise BadInput(f"input {index} is {TensorType.of(array)}, but main takes {argument.type}")


class Walker(ABC, Generic[Cell]):
    def __init__(self, functions: Mapping[str, Block], budget: Budget) -> None:
        self.functions, self.budget = functions, budget

    @abstractmethod
    def apply(self, op: Op, operands: list[Cell], outer: Mapping[Value, Cell]) -> list[Cell]:
        """The results of any op but a loop, a branch or a call. `outer` has what its regions capture."""

    @abstractmethod
    def array(self, cell: Cell) -> Array: ...

    def decided_by(self, results: list[Cell], decision: Cell) -> list[Cell]:
        """The results of a loop or a branch, after `decision` chose them. A subclass may record that."""
        return results

    def run(self, block: Block, arguments: Sequence[Cell], scope: dict[Value, Cell]) -> list[Cell]:
        """Run the block and return its results. Each value leaves `scope` after its last use."""
        self.budget.spend(1 + len(block.ops))
        scope.update(zip(block.arguments, arguments, strict=True))
        for op, dead in _schedule(block):
            results = self.execute(op, [scope[value] for value in op.operands], scope)
            scope.update(zip(op.results, results, strict=True))
            for value in dead:
                del scope[value]
        return [scope[value] for value in block.returns]

    def execute(self, op: Op, operands: list[Cell], scope: dict[Value, Cell]) -> list[Cell]:
        """The results of any op."""
        if block := expansion(op):
            return self.run(block, operands, scope)
        op = canonical_op(op)
        found = definition(op)
        if not found.is_control:
            outer = {value: scope[value] for value in captured(op)} if op.regions else {}
            return self.apply(op, operands, outer)
        if found.is_loop:
            return self._loop(op, operands, scope)
        if found.is_branch:
            branch = taken_branch(op, self.array(operands[0]))
            return self.decided_by(self.run(branch, [], scope), operands[0])
        name = callee(op) or ""
        if name not in self.functions:
            raise Unsupported(f"the reference has no body for @{name}")
        try:
            return self.run(self.functions[name], operands, {})
        except RecursionError:
            raise Unsupported(f"calls of @{name} nest too deeply for the reference") from None

    def _loop(self, op: Op, state: list[Cell], scope: dict[Value, Cell]) -> list[Cell]:
        condition, body = op.regions
        while True:
            (decision,) = self.run(condition, state, scope)
            state = self.decided_by(state, decision)
            if not self.array(decision):
                return state
            state = self.run(body, state, scope)


@computed_once
def _schedule(block: Block) -> list[tuple[Op, list[Value]]]:
    """Each op, with the values of the block that nothing needs after it."""
    own = {*block.arguments, *(value for op in block.ops for value in op.results)} - set(block.returns)
    last_users = {value: op for op in block.ops for value in (*op.results, *uses(op)) if value in own}
    dead: dict[Op, list[Value]] = {op: [] for op in block.ops}
    for value, op in last_users.items():
        dead[op].append(value)
    return list(dead.items())
