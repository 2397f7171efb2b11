"""A growing program. Each op is evaluated as it is added, and stays only if the spec fixes its result."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from xladiff.base import Array, TensorType, Unsupported, element_named
from xladiff.fuzz.generator.exactness import ExactnessTracker
from xladiff.fuzz.generator.op_weights import OpChoice
from xladiff.fuzz.generator.sample import Sample
from xladiff.fuzz.generator.style import ProgramStyle
from xladiff.ir import Block, Graph, Op, Value, is_splat, pruned, uses
from xladiff.ops import Rejected, Rng, Sampler, SpecFreedom, any_element, data, definition, free_values, widen
from xladiff.oracle import Intercept, evaluate

_MOST_STEPS = 5000
_ALLOWED_IN_FLOAT_PROGRAMS = frozenset(
    {SpecFreedom.ROUNDING, SpecFreedom.ORDER, SpecFreedom.APPROXIMATE, SpecFreedom.SIGNED_ZERO}
)


class ProgramBuilder(Sampler):
    style: ProgramStyle

    def __init__(self, rng: Rng, style: ProgramStyle) -> None:
        super().__init__(rng, style)
        self.exactness = ExactnessTracker()

    def block(self, arguments: Iterable[Value], returns: Iterable[Value]) -> Block:
        return pruned(Graph(super().block(arguments, returns))).main

    def array(self, value: Value) -> Array:
        return self.arrays[value]

    def add(self, op: Op) -> tuple[Value, ...]:
        if definition(op).is_collective:
            # Its result depends on other devices. Until the whole `shard_map` is evaluated, later ops
            # need only plausible values to be chosen by.
            type = op.result.type
            like = self.array(op.operands[0]) if op.operands else np.zeros((), type.element.dtype)
            return self.add_evaluated(op, [np.resize(like, type.shape)])
        graph = Graph(Block(tuple(dict.fromkeys(uses(op))), (op,), op.results), self.functions)
        return self.add_evaluated(op, self.outputs_of(graph, None if self.style.reals else self.exactness))

    def outputs_of(self, graph: Graph, intercept: Intercept | None = None) -> Sequence[Array]:
        """Evaluate a graph on values of this program. It is rejected if it takes a freedom of the spec."""
        inputs = [self.array(value) for value in graph.main.arguments]
        try:
            evaluation = evaluate(graph, inputs, intercept=intercept, max_steps=_MOST_STEPS)
        except Unsupported:
            raise Rejected from None
        if self.style.reals:
            allowed = _ALLOWED_IN_FLOAT_PROGRAMS
        else:
            allowed = frozenset([SpecFreedom.WRAPPING] if self.style.wrapping else [])
        if any(taken - allowed for taken in evaluation.freedoms.values()):
            raise Rejected
        return [evaluation.values[value] for value in graph.main.returns]

    def add_evaluated(self, op: Op, arrays: Sequence[Array]) -> tuple[Value, ...]:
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

    def main_operand(self, kinds: Sequence[str], least_rank: int) -> Value:
        """The latest value with such elements and rank, or an earlier one, or new data."""
        options = [x for x in self.pool if x.type.element.kind in kinds and len(x.type.shape) >= least_rank]
        if options and self.rng.chance(self.style.chaining):
            return options[-1]
        # An array with no strides is a broadcast scalar.
        options = [x for x in options if x.type.size < 2 or any(self.array(x).strides)]
        if options and self.rng.chance(0.9):
            return self.rng.choice(options)
        elements = [element for element in self.style.elements if element.kind in kinds]
        element = self.rng.choice(elements) if elements else any_element(self.rng, kinds)
        shape = self.style.shape + tuple(self.size() for _ in range(least_rank - len(self.style.shape)))
        array = self.varied(TensorType(shape, element))
        self.pool.insert(0, self.leaf(array) if self.rng.chance(0.2) else self.argument(array))
        return self.pool[0]

    def grow(self, choice: OpChoice | None = None, operand: Value | None = None) -> list[Value]:
        """Try to add one op with whatever it needs, by default one of the style's. Returns its results."""
        made = self.attempt(partial(self._add_choice, choice or self.rng.choice(self.style.choices), operand))
        self.pool += made
        return made

    def _add_choice(self, choice: OpChoice, operand: Value | None) -> Sequence[Value]:
        least_rank = choice.definition.least_rank
        x = operand or self.main_operand(choice.element_kinds, least_rank)
        if x.type.element.kind not in choice.element_kinds or len(x.type.shape) < least_rank:
            raise Rejected
        if choice.pattern is not None:
            made: Sequence[Value] = [choice.pattern(self, x)]
        else:
            made = self.sample(choice.kind, self._as_factor(x) if choice.definition.is_contraction else x)
        if self.style.reals:
            self.require_finite(*made)
        # A result that is the same everywhere, or empty, hides the faults before it.
        if all(map(self._is_uniform, made)) and not self._is_uniform(x) and self.rng.chance(0.7):
            raise Rejected
        return made

    def _as_factor(self, x: Value) -> Value:
        """Sometimes replaces wide integers with narrow ones, whose products have kernels of their own."""
        if not x.type.element.is_integer or x.type.element.bits < 32 or self.rng.chance(0.7):
            return x
        element = element_named(self.rng.choice(("i8", "ui8", "i8", "ui8", "i16", "ui16")))
        self.pool.insert(0, self.argument(data.full_range(self.rng, TensorType(x.type.shape, element))))
        return self.pool[0]

    def _is_uniform(self, value: Value) -> bool:
        size = value.type.size
        return size == 0 or (size > 2 and is_splat(self.array(value)))

    def require_finite(self, *values: Value) -> None:
        if not all(np.isfinite(widen(self.array(value))).all() for value in values):
            raise Rejected

    def unused(self, values: Sequence[Value]) -> list[Value]:
        """The values among these that no op reads."""
        used = {value for op in self.ops for value in uses(op)}
        return [value for value in values if value not in used]

    def finish(self, outputs: Sequence[Value]) -> Sample:
        """The program that computes these values, with its inputs and its expected outputs."""
        returns = [shown for x in outputs for shown in self.attempt(partial(self._without_loose_zeros, x))]
        if not returns:
            raise Rejected
        body = self.block((), returns)
        arguments = free_values(body)
        graph = pruned(Graph(Block(arguments, body.ops, body.returns), self.functions))
        inputs = tuple(np.array(self.array(value), order="C") for value in arguments)
        return Sample(graph, inputs, tuple(np.array(self.array(value), order="C") for value in returns))

    def _without_loose_zeros(self, x: Value) -> Sequence[Value]:
        """What to return in the place of `x`, so that the sign of a computed zero does not show."""
        if self.style.reals or not self.exactness.has_loose_zero(self.array(x)):
            return [x]
        if x.type.element.kind == "complex":
            parts = [self.emit(kind, [x]) for kind in ("real", "imag")]
            return [shown for part in parts for shown in self._without_loose_zeros(part)]
        if self.rng.chance(0.5):
            shifted = self.attempt(lambda: self.emit("add", [x, self.filled(0.125, x)]))
            if shifted and not self.exactness.has_loose_zero(self.array(shifted[0])):
                return shifted
        is_zero = self.compare("EQ", x, self.filled(0, x))
        return [self.emit("select", [is_zero, self.filled(1.5, x), x])]
