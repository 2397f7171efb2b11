"""One probe from an op's own sampler, which the fuzzer uses too, on data with edge values."""

from dataclasses import dataclass, replace

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.conform.probe import Probe
from xladiff.conform.probes.factory import I32, ProbeFactory
from xladiff.fuzz import indexes_out_of_range, words_for_op
from xladiff.ir import Block, Graph, Op, Shape, Value, callee, constant, copied, single_op_graph, taken_branch
from xladiff.ops import BOOL, Rejected, Rng, Role, Sampler, Style, free_values
from xladiff.oracle import evaluate


@dataclass(frozen=True)
class Draw:
    """The settings for one use of a sampler. They give much the same op for every element type."""

    seed: int
    shape: Shape  # of the main operand
    sizes: Shape = (5, 7, 35)  # for new dimensions
    unusual: float = 0
    out_of_range: float = 0


def drawn_probe(factory: ProbeFactory, draw: Draw) -> Probe | None:
    """None if the sampler has no op for that draw."""
    try:
        with np.errstate(all="ignore"):
            return _ProbeSampler(factory, draw).probe(draw.shape)
    except Rejected:
        return None


class _ProbeSampler(Sampler):
    """Every operand is new data. Ops are evaluated only when their results are asked for."""

    def __init__(self, factory: ProbeFactory, draw: Draw) -> None:
        style = Style(
            elements=(factory.element,),
            index_element=I32,
            sizes=draw.sizes,
            most_elements=5000,
            unusual=draw.unusual,
            out_of_range=draw.out_of_range,
            widens=False,
        )
        super().__init__(Rng(factory.definition.static_form or factory.definition.kind, draw.seed), style)
        self._factory, self._draw = factory, draw
        self._unconstrained: set[Value] = set()  # the values that may hold anything

    def array(self, value: Value) -> Array:
        if value not in self.arrays:
            (op,) = (op for op in self.ops if value in op.results)
            graph, used = single_op_graph(op, Graph(Block((), (), ()), self.functions), {})
            outputs = evaluate(graph, list(map(self.array, used)), track_freedoms=False).outputs
            self.arrays.update(zip(op.results, outputs, strict=True))
        return self.arrays[value]

    def function_name(self) -> str:
        """The probes of a cell share one module, so the name tells the draw."""
        return f"f{self._draw.seed}_{'x'.join(map(str, self._draw.shape))}"

    def varied(self, type: TensorType) -> Array:
        if type == TensorType((), BOOL):  # it may choose a branch, which must be the same for every type
            return np.array(self.rng.chance(0.5))
        return self._factory.of(type.element).mixed(*type.shape)

    def fresh(self, type: TensorType) -> Value:
        value = self.argument(self.varied(self.drawable(type)))
        self._unconstrained.add(value)
        return value

    def probe(self, shape: Shape) -> Probe:
        definition = self._factory.definition
        self.sample(definition.kind, self.fresh(TensorType(shape, self._factory.element)))
        op = next(op for op in reversed(self.ops) if op.kind == definition.kind)
        operands = [self._operand(op, at) for at in range(len(op.operands))]
        words = {*words_for_op(op), *(self._path_through(op) if definition.is_control else ())}
        if indexes_out_of_range(op, operands):
            words.add("out of range")
        literals = {other.result for other in self.ops if other.literal is not None}
        constants = frozenset(at for at, value in enumerate(op.operands) if value in literals)
        closed = replace(op, regions=tuple(map(self._closed, op.regions)))
        return Probe(_label(op, words), closed, (), constants, self.functions).with_operands(operands)

    def _operand(self, op: Op, at: int) -> Array:
        """The data for an operand: terms that seldom overflow for a sum, and ordered values for a key."""
        definition, value = self._factory.definition, op.operands[at]
        if definition.is_control or (value not in self._unconstrained and at >= (definition.operands or 0)):
            return self.array(value)
        source, shape = self._factory.of(value.type.element), value.type.shape
        in_regions = {inner.kind for region in op.regions for inner in region.ops}
        is_key = definition.is_discontinuous and (at == 0 or definition.terms is None)
        if not in_regions and definition.terms:
            return source.terms(shape, definition.terms(op), 2)
        if definition.role is Role.TRANSFORM:
            return source.terms(shape, 1)
        if in_regions & {"add", "subtract", "multiply"} and not is_key:
            return source.terms(shape, 1 + (definition.terms(op) if definition.terms else len(op.operands)))
        needs_order = is_key or "compare" in in_regions or definition.is_collective
        return source.ordered(*shape) if needs_order else source.mixed(*shape)

    def _path_through(self, op: Op) -> list[str]:
        """Words for the path that a loop or a branch takes. Rejects an op whose results hide its path."""
        if callee(op):
            if len(op.results) < 2:
                raise Rejected
            return []
        first = self.array(op.operands[0])
        if self._factory.definition.is_loop:
            body = op.regions[1]
            if body.returns[1:] == body.arguments[1:]:
                raise Rejected
            return ["no trip"] if self.array(op.results[0]) == first else []
        if len({region.returns for region in op.regions}) < max(len(op.regions), 2):
            raise Rejected
        words = [f"branch {op.regions.index(taken_branch(op, first))}"]
        return words if 0 <= int(first) < len(op.regions) else ["out of range"]

    def _closed(self, region: Block) -> Block:
        """The region with constants for the values that it uses from outside."""
        ops = [replace(constant(self.array(value)), results=(value,)) for value in free_values(region)]
        return copied(replace(region, ops=(*ops, *region.ops))) if ops else region


def _label(op: Op, words: set[str]) -> str:
    """Such as `3x5 to 2x9, cropped, padded`."""
    if not all(value.type.size for value in op.results):
        return "no elements"
    shapes = dict.fromkeys(value.type.shape for value in (*op.operands[:1], op.results[0]))
    sizes = " to ".join("x".join(map(str, shape)) or "a scalar" for shape in shapes)
    return ", ".join([sizes, *sorted(words)])
