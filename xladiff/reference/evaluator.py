"""Walks a graph, applies the rule of each op, and keeps the account of liberties."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.errors import BadInput, Unsupported
from xladiff.graph.attributes import callee
from xladiff.graph.ir import Block, Graph, Op, Value
from xladiff.reference import contractions, control, elementwise, indexing, movement, reductions, sorting
from xladiff.reference.step import Liberty, Rule
from xladiff.values.types import Array, TensorType

Intercept = Callable[[Op, Sequence[Array], Callable[[Sequence[Array]], Sequence[Array]]], Sequence[Array]]
Scope = dict[Value, Array]
Lanes = tuple[int, ...] | None

_RULES: dict[str, Rule] = {
    kind: rule
    for module in (contractions, control, elementwise, indexing, movement, reductions, sorting)
    for kind, rule in module.RULES.items()
}
_COPIES_A_SCALAR = frozenset({"broadcast_in_dim", "reshape", "transpose"})
_LANEWISE = _COPIES_A_SCALAR | {"constant", "optimization_barrier", "bitcast_convert", *elementwise.RULES}


class TooLong(Unsupported):
    """The program takes more steps than the reference was given."""


@dataclass(frozen=True)
class Evaluation:
    outputs: tuple[Array, ...]
    values: Mapping[Value, Array]  # the arguments and top-level results of main
    liberties: Mapping[Op, frozenset[Liberty]]  # a top-level op also answers for the ops that it runs


def evaluate(
    graph: Graph, inputs: Sequence[Array], *, intercept: Intercept | None = None, max_steps: int = 200_000
) -> Evaluation:
    """Run `main`. The arrays that come back may share memory with the inputs and with each other.

    `intercept` stands between every op and its rule. In the scalar region of a reduction, a scatter, a
    sort or a map it sees whole arrays, one element for each application of the region.
    """
    main = graph.main
    _check_inputs(main, inputs)
    machine = _Machine(graph, intercept, max_steps)
    scope = dict(zip(main.arguments, inputs, strict=True))
    values = dict(scope)
    with np.errstate(all="ignore"):
        for op in main.ops:
            machine.outermost = op
            machine.execute(op, scope, None)
            values.update((result, scope[result]) for result in op.results)
    outputs = tuple(np.asarray(scope[value], order="C") for value in main.returns)
    return Evaluation(outputs, values, {op: frozenset(taken) for op, taken in machine.liberties.items()})


def _check_inputs(main: Block, inputs: Sequence[Array]) -> None:
    if len(inputs) != len(main.arguments):
        raise BadInput(f"got {len(inputs)} inputs, but main takes {len(main.arguments)}")
    for index, (argument, array) in enumerate(zip(main.arguments, inputs, strict=True)):
        if array.shape != argument.type.shape or array.dtype != argument.type.element.dtype:
            raise BadInput(f"input {index} is {TensorType.of(array)}, but main takes {argument.type}")


class _Machine:
    outermost: Op

    def __init__(self, graph: Graph, intercept: Intercept | None, max_steps: int) -> None:
        self.functions = graph.functions
        self.intercept = intercept
        self.liberties: dict[Op, set[Liberty]] = {}
        self.probing = False
        self._max_steps = max_steps
        self._steps = 0

    def run(self, block: Block, arguments: Sequence[Array], scope: Scope, lanes: Lanes) -> list[Array]:
        """With `lanes`, every scalar of the block stands for an array of that shape."""
        if not block.ops:
            self._count_step()
        scope.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            self.execute(op, scope, lanes)
        return _read(block.returns, scope, lanes)

    def execute(self, op: Op, scope: Scope, lanes: Lanes) -> None:
        self._count_step()
        step = _Step(self, op, scope, lanes)
        operands = _read(op.operands, scope, lanes)
        if self.intercept is None or self.probing:
            results: Sequence[Array] = step.compute(operands)
        else:
            results = [np.asarray(result) for result in self.intercept(op, operands, step.compute)]
        scope.update(zip(op.results, results, strict=True))

    def is_lanewise(self, block: Block) -> bool:
        for op in block.ops:
            if any(value.type.shape for value in op.operands + op.results):
                return False
            if op.kind not in _LANEWISE:
                name = callee(op) or ""
                if name not in self.functions or not self.is_lanewise(self.functions[name]):
                    return False
        return True

    def _count_step(self) -> None:
        self._steps += 1
        if self._steps > self._max_steps:
            raise TooLong(f"the reference stops after {self._max_steps:,} op evaluations")


def _read(values: Sequence[Value], scope: Scope, lanes: Lanes) -> list[Array]:
    arrays = [scope[value] for value in values]
    if lanes is None:
        return arrays
    return [array if array.shape == lanes else np.broadcast_to(array, lanes) for array in arrays]


@dataclass(slots=True)
class _Step:
    machine: _Machine
    op: Op
    scope: Scope
    lanes: Lanes

    def compute(self, operands: Sequence[Array]) -> list[Array]:
        kind = self.op.kind
        if self.lanes is not None and kind in _COPIES_A_SCALAR:
            return list(operands)
        if kind not in _RULES:
            raise Unsupported(f"the reference cannot evaluate {self.op.name}")
        results = _RULES[kind](self, *operands)
        return [np.asarray(each) for each in results] if isinstance(results, list) else [np.asarray(results)]

    def take(self, liberty: Liberty) -> None:
        if not self.machine.probing:
            for op in (self.op, self.machine.outermost):
                self.machine.liberties.setdefault(op, set()).add(liberty)

    def run(self, region: Block, arguments: Sequence[Array]) -> list[Array]:
        return self.machine.run(region, arguments, self.scope, None)

    def call(self, name: str, arguments: Sequence[Array]) -> list[Array]:
        if name not in self.machine.functions:
            raise Unsupported(f"the reference has no body for @{name}")
        try:
            return self.machine.run(self.machine.functions[name], arguments, {}, self.lanes)
        except RecursionError:
            raise Unsupported(f"calls of @{name} nest too deeply for the reference") from None

    def each(self, region: Block, arguments: Sequence[Array]) -> list[Array]:
        shape = arguments[0].shape
        if self.machine.is_lanewise(region):
            return self.machine.run(region, arguments, self.scope, shape)
        results = [np.empty(shape, value.type.element.dtype) for value in region.returns]
        for index in np.ndindex(shape):
            scalars = self.run(region, [np.asarray(argument[index]) for argument in arguments])
            for result, scalar in zip(results, scalars, strict=True):
                result[index] = scalar
        return results

    def probe(self, region: Block, arguments: Sequence[Array]) -> list[Array]:
        before, self.machine.probing = self.machine.probing, True
        try:
            return self.each(region, arguments)
        finally:
            self.machine.probing = before
