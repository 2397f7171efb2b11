"""A block under construction. Each op is evaluated as it is added, and stays only if its result is fixed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array, TensorType
from xladiff.fuzz.generator.exactness import ExactnessTracker
from xladiff.fuzz.generator.style import ProgramStyle, Row
from xladiff.ir.editing import captured, pruned, uses
from xladiff.ir.graph import Block, Graph, Op, Value
from xladiff.ir.literals import is_splat
from xladiff.ops.registry import definitions
from xladiff.ops.sampling import data
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.sampling.style import any_element
from xladiff.oracle import Intercept, SpecFreedom, evaluate

_MOST_STEPS = 5000
_OF_ROUNDING = {SpecFreedom.ROUNDING, SpecFreedom.ORDER, SpecFreedom.APPROXIMATE, SpecFreedom.SIGNED_ZERO}


@dataclass
class Draft:
    """What all the blocks of one program have in common."""

    rng: Rng
    style: ProgramStyle
    arrays: dict[Value, Array] = field(default_factory=dict)
    producers: dict[Value, Op] = field(default_factory=dict)
    functions: dict[str, Block] = field(default_factory=dict)
    exactness: ExactnessTracker = field(default_factory=ExactnessTracker)


def free_values(block: Block) -> tuple[Value, ...]:
    """Those that the block uses and does not define."""
    return tuple(captured(Op("region", (), (), regions=(block,))))


class ProgramBuilder(Sampler):
    style: ProgramStyle

    def __init__(self, draft: Draft, depth: int = 0) -> None:
        super().__init__(draft.rng, draft.style)
        self.draft, self.depth, self.arrays, self.producers = draft, depth, draft.arrays, draft.producers

    def inner(self) -> "ProgramBuilder":
        """A builder for a region, which sees the values of this one."""
        builder = ProgramBuilder(self.draft, self.depth + 1)
        builder.pool, builder.indices = list(self.pool), list(self.indices)
        return builder

    def block(self, arguments: Iterable[Value], returns: Iterable[Value]) -> Block:
        return pruned(Graph(super().block(arguments, returns))).main

    def array(self, value: Value) -> Array:
        return self.arrays[value]

    def add(self, op: Op) -> tuple[Value, ...]:
        needed = list(dict.fromkeys(uses(op)))
        graph = Graph(Block(tuple(needed), (op,), op.results), self.draft.functions)
        return self.assume(op, self.evaluated(graph, None if self.style.reals else self.draft.exactness))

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
            self.arrays[result], self.producers[result] = array, op
        self.ops.append(op)
        return op.results

    def fresh(self, type: TensorType) -> Value:
        if type.size > 2 * self.style.most_elements and all(type.size > x.type.size for x in self.pool):
            raise Rejected
        if self.rng.chance(0.7 * self.style.constants):
            value = self.splat(data.notable(self.rng, self.style, type.element), type.shape)
        else:
            value = self.leaf(self.varied(type))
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
        array = self.varied(TensorType(shape, element))
        self.pool.insert(0, self.leaf(array) if self.rng.chance(0.2) else self.argument(array))
        return self.pool[0]

    def grow(self, row: Row | None = None, operand: Value | None = None) -> list[Value]:
        """Try to add one op of the program's rows, with whatever it needs."""
        chosen = row or self.rng.choice(self.style.rows)
        made = self.attempt(lambda: self._apply(chosen, operand))
        self.pool += made
        return made

    def _apply(self, row: Row, operand: Value | None) -> Sequence[Value]:
        least_rank = definitions()[row.kind].least_rank
        x = operand or self.pick(row.accepts, least_rank)
        if x.type.element.kind not in row.accepts or len(x.type.shape) < least_rank:
            raise Rejected
        made = row.make(self, row.kind, x) if row.make else self.sample(row.kind, x)
        values: Sequence[Value] = [made] if isinstance(made, Value) else made
        # A result that is the same everywhere, or empty, hides the faults before it.
        if (
            all(self._is_uniform(value) for value in values)
            and not self._is_uniform(x)
            and self.rng.chance(0.7)
        ):
            raise Rejected
        return values

    def _is_uniform(self, value: Value) -> bool:
        size = value.type.size
        return size == 0 or (size > 2 and is_splat(self.array(value)))
