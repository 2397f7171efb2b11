"""A probe from an op's own sampler, which the fuzzer uses too, on data with edge values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base.values.types import Array, TensorType
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import I32, ProbeFactory
from xladiff.fuzz.conditions import indexes_out_of_range, words_for_op
from xladiff.ir.dimensions import Shape
from xladiff.ir.graph import Block, Graph, Op, Value
from xladiff.ops.definition import Role
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.sampling.style import Style
from xladiff.oracle import evaluate


@dataclass(frozen=True)
class Draw:
    """It gives much the same op for every element type."""

    seed: int
    shape: Shape  # of the main operand
    sizes: Shape = (5, 7, 35)  # for new dimensions
    unusual: float = 0
    out_of_range: float = 0


class _ProbeSampler(Sampler):
    """Every operand is new data, and the op is evaluated only later, by the judge."""

    def __init__(self, make: ProbeFactory, draw: Draw) -> None:
        style = Style(
            elements=(make.element,),
            index_element=I32,
            sizes=draw.sizes,
            most_elements=5000,
            unusual=draw.unusual,
            out_of_range=draw.out_of_range,
            widens=False,
        )
        super().__init__(Rng(make.definition.static_form or make.definition.kind, draw.seed), style)
        self._make = make
        self._free: set[Value] = set()  # the values that may hold anything

    def array(self, value: Value) -> Array:
        if value not in self.arrays:
            (op,) = (op for op in self.ops if value in op.results)
            graph = Graph(Block(op.operands, (op,), (value,)))
            (self.arrays[value],) = evaluate(
                graph, list(map(self.array, op.operands)), track_freedoms=False
            ).outputs
        return self.arrays[value]

    def varied(self, type: TensorType) -> Array:
        return self._make.of(type.element).mixed(*type.shape)

    def fresh(self, type: TensorType) -> Value:
        self._free.add(value := self.argument(self.varied(self.drawable(type))))
        return value

    def probe(self, shape: Shape) -> Probe:
        kind = self._make.definition.kind
        with np.errstate(all="ignore"):
            self.sample(kind, self.fresh(TensorType(shape, self._make.element)))
            op = next(op for op in reversed(self.ops) if op.kind == kind)
            operands = [self._operand(op, at) for at in range(len(op.operands))]
        literals = {each.result for each in self.ops if each.literal is not None}
        constants = frozenset(at for at, value in enumerate(op.operands) if value in literals)
        return Probe(_label(op, operands), op, (), constants).retyped(operands)

    def _operand(self, op: Op, at: int) -> Array:
        """Sums get terms that seldom overflow, and orders get values that have one."""
        found, value = self._make.definition, op.operands[at]
        if value not in self._free and at >= (found.operands or 0):
            return self.array(value)
        samples, shape = self._make.of(value.type.element), value.type.shape
        inner = {each.kind for region in op.regions for each in region.ops}
        is_key = found.is_discontinuous and (at == 0 or found.terms is None)
        if not inner and found.terms:
            return samples.terms(shape, found.terms(op), 2)
        if found.role is Role.TRANSFORM:
            return samples.terms(shape, 1)
        if inner & {"add", "subtract", "multiply"} and not is_key:
            return samples.terms(shape, 1 + (found.terms(op) if found.terms else len(op.operands)))
        return samples.numbers(*shape) if is_key or "compare" in inner else samples.mixed(*shape)


def _label(op: Op, operands: Sequence[Array]) -> str:
    """Such as `3x5 to 2x9, cropped, padded`."""
    if not op.results[0].type.size:
        return "no elements"
    shapes = dict.fromkeys(value.type.shape for value in (*op.operands[:1], op.results[0]))
    words = {*words_for_op(op), *["out of range"] * indexes_out_of_range(op, operands)}
    return ", ".join([" to ".join("x".join(map(str, each)) or "a scalar" for each in shapes), *sorted(words)])


def drawn_probe(make: ProbeFactory, draw: Draw) -> Probe | None:
    """None if the sampler has no op for that shape."""
    try:
        return _ProbeSampler(make, draw).probe(draw.shape)
    except Rejected:
        return None
