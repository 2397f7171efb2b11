"""A block under construction. Each op is evaluated as it is added, and stays only if its result is fixed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array, Element, TensorType
from xladiff.fuzz.generator import data
from xladiff.fuzz.generator.rng import Rng
from xladiff.fuzz.generator.style import Row, Shape, Style, any_element
from xladiff.ir.attributes import i64_array
from xladiff.ir.editing import captured, pruned, uses
from xladiff.ir.graph import Block, Graph, Op, Value, constant
from xladiff.ir.literals import is_splat
from xladiff.oracle import Intercept, SpecFreedom, evaluate
from xladiff.oracle.regrouping import ExactnessTracker, Rejected

_MOST_STEPS = 5000
_OF_ROUNDING = {SpecFreedom.ROUNDING, SpecFreedom.ORDER, SpecFreedom.APPROXIMATE, SpecFreedom.SIGNED_ZERO}


@dataclass
class Draft:
    """What all the blocks of one program have in common."""

    rng: Rng
    style: Style
    arguments: list[Value] = field(default_factory=list)
    arrays: dict[Value, Array] = field(default_factory=dict)
    makers: dict[Value, Op] = field(default_factory=dict)
    functions: dict[str, Block] = field(default_factory=dict)
    ledger: ExactnessTracker = field(default_factory=ExactnessTracker)


def free_values(block: Block) -> tuple[Value, ...]:
    """Those that the block uses and does not define."""
    return tuple(captured(Op("region", (), (), regions=(block,))))


class Builder:
    def __init__(self, draft: Draft, depth: int = 0) -> None:
        self.draft, self.rng, self.style, self.depth = draft, draft.rng, draft.style, depth
        self.ops: list[Op] = []
        self.pool: list[Value] = []  # the data that later ops may take, oldest first
        self.indices: list[Value] = []  # scalars that later ops may index with

    def inner(self) -> "Builder":
        """A builder for a region, which sees the values of this one."""
        builder = Builder(self.draft, self.depth + 1)
        builder.pool, builder.indices = list(self.pool), list(self.indices)
        return builder

    def block(self, arguments: Iterable[Value], returns: Sequence[Value]) -> Block:
        return pruned(Graph(Block(tuple(arguments), tuple(self.ops), tuple(returns)))).main

    def odd(self) -> bool:
        return self.rng.chance(self.style.oddity)

    def size(self) -> int:
        return self.rng.choice(self.style.sizes)

    def array(self, value: Value) -> Array:
        return self.draft.arrays[value]

    def add(self, op: Op) -> tuple[Value, ...]:
        needed = list(dict.fromkeys(uses(op)))
        graph = Graph(Block(tuple(needed), (op,), op.results), self.draft.functions)
        return self.assume(op, self.evaluated(graph, None if self.style.reals else self.draft.ledger))

    def evaluated(self, graph: Graph, intercept: Intercept | None = None) -> Sequence[Array]:
        """The outputs of a graph whose arguments are values of this program, if the style allows them."""
        inputs = [self.array(value) for value in graph.main.arguments]
        try:
            evaluation = evaluate(graph, inputs, intercept=intercept, max_steps=_MOST_STEPS)
        except Unsupported:
            raise Rejected from None
        allowed = (
            _OF_ROUNDING if self.style.reals else {SpecFreedom.WRAPPING} if self.style.wrapping else set()
        )
        if any(taken - allowed for taken in evaluation.freedoms.values()):
            raise Rejected
        return [evaluation.values[value] for value in graph.main.returns]

    def assume(self, op: Op, arrays: Sequence[Array]) -> tuple[Value, ...]:
        """Add an op whose results are known."""
        for result, array in zip(op.results, arrays, strict=True):
            self.draft.arrays[result], self.draft.makers[result] = array, op
        self.ops.append(op)
        return op.results

    def emit_all(
        self,
        kind: str,
        operands: Iterable[Value],
        types: Sequence[TensorType],
        attributes: Mapping[str, str] | None = None,
        regions: Iterable[Block] = (),
    ) -> tuple[Value, ...]:
        operands = tuple(operands)
        for type in types:
            if type.size > self.style.most_elements and all(type.size > x.type.size for x in operands):
                raise Rejected
        name = kind if "." in kind else f"stablehlo.{kind}"
        return self.add(Op(name, operands, tuple(map(Value, types)), attributes or {}, tuple(regions)))

    def emit(
        self,
        kind: str,
        operands: Sequence[Value],
        shape: Iterable[int] | None = None,
        element: Element | None = None,
        **attributes: str,
    ) -> Value:
        """One result, whose shape and element type are the first operand's unless given."""
        shape = operands[0].type.shape if shape is None else tuple(shape)
        type = TensorType(shape, element or operands[0].type.element)
        return self.emit_all(kind, operands, [type], attributes)[0]

    def bound(self, array: Array) -> Value:
        """A value that no op defines."""
        value = Value(TensorType.of(array))
        self.draft.arrays[value] = array
        return value

    def argument(self, array: Array) -> Value:
        self.draft.arguments.append(self.bound(array))
        return self.draft.arguments[-1]

    def constant(self, array: Array) -> Value:
        op = constant(array)
        self.draft.arrays[op.result] = array
        self.ops.append(op)
        return op.result

    def leaf(self, array: Array) -> Value:
        is_constant = self.rng.chance(self.style.constants) and array.size <= 1024
        return self.constant(array) if is_constant else self.argument(array)

    def splat(self, scalar: Array, shape: Shape) -> Value:
        if shape and self.rng.chance(0.3):
            return self.emit(
                "broadcast_in_dim", [self.leaf(scalar)], shape, broadcast_dimensions=i64_array([])
            )
        return self.constant(np.broadcast_to(scalar, shape))

    def fresh(self, type: TensorType) -> Value:
        if type.size > 2 * self.style.most_elements and all(type.size > x.type.size for x in self.pool):
            raise Rejected
        if self.rng.chance(0.7 * self.style.constants):
            value = self.splat(data.notable(self.rng, self.style, type.element), type.shape)
        else:
            value = self.leaf(data.varied(self.rng, self.style, type))
        self.pool.insert(0, value)
        return value

    def pick(self, kinds: Sequence[str], least_rank: int = 0) -> Value:
        """The main operand of an op."""
        options = [x for x in self.pool if x.type.element.kind in kinds and len(x.type.shape) >= least_rank]
        if options and self.rng.chance(self.style.chaining):
            return options[-1]
        options = [x for x in options if x.type.size < 2 or any(self.array(x).strides)]
        if options and self.rng.chance(0.9):
            return self.rng.choice(options)
        elements = [element for element in self.style.elements if element.kind in kinds]
        element = self.rng.choice(elements) if elements else any_element(self.rng, kinds)
        shape = self.style.shape + tuple(self.size() for _ in range(least_rank - len(self.style.shape)))
        array = data.varied(self.rng, self.style, TensorType(shape, element))
        self.pool.insert(0, self.leaf(array) if self.rng.chance(0.2) else self.argument(array))
        return self.pool[0]

    def attempt(self, make: Callable[[], Value | Sequence[Value]]) -> list[Value]:
        """The values made. If there are none, it is as if nothing had been tried."""
        count, pool, indices = len(self.ops), list(self.pool), list(self.indices)
        try:
            made = make()
        except Rejected:
            del self.ops[count:]
            self.pool[:], self.indices[:] = pool, indices
            return []
        return [made] if isinstance(made, Value) else list(made)

    def grow(self, row: Row | None = None, operand: Value | None = None) -> list[Value]:
        """Try to add one op of the program's rows, with whatever it needs."""
        chosen = row or self.rng.choice(self.style.rows)
        made = self.attempt(lambda: self._apply(chosen, operand))
        self.pool += made
        return made

    def _apply(self, row: Row, operand: Value | None) -> Sequence[Value]:
        x = operand or self.pick(row.accepts, row.least_rank)
        if x.type.element.kind not in row.accepts or len(x.type.shape) < row.least_rank:
            raise Rejected
        made = row.make(self, row.kind, x)
        values: Sequence[Value] = [made] if isinstance(made, Value) else made
        # A result that is the same everywhere, or empty, hides the faults before it.
        if all(self._is_bland(value) for value in values) and not self._is_bland(x) and self.rng.chance(0.7):
            raise Rejected
        return values

    def _is_bland(self, value: Value) -> bool:
        size = value.type.size
        return size == 0 or (size > 2 and is_splat(self.array(value)))
