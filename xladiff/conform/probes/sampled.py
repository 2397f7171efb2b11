"""Probes from an op's own sampler, which the fuzzer uses too, on data with edge values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from xladiff.base.values.types import ELEMENTS, Array, Element, TensorType
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import F32, I32, LONG, ProbeFactory
from xladiff.fuzz.conditions import indexes_out_of_range, words_for_op
from xladiff.ir.dimensions import Shape
from xladiff.ir.graph import Attributes, Block, Graph, Op, Value
from xladiff.ops.definition import OpDef, Role
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.sampling.style import Style
from xladiff.oracle import evaluate

_SEEDS = range(40)
_MOST_UNUSUAL = 3
_EMPTY = "no elements"


@dataclass(frozen=True)
class _Draw:
    """It gives much the same op for every element type."""

    seed: int
    shape: Shape  # of the main operand
    unusual: float = 0


class _ProbeSampler(Sampler):
    """Every operand is new data, and the op is evaluated only later, by the judge."""

    def __init__(self, make: ProbeFactory, draw: _Draw) -> None:
        sizes, elements = (3, 5, 7) if draw.unusual else (5, 7, 35), (make.element,)
        style = Style(
            elements=elements, index_element=I32, sizes=sizes, most_elements=5000, unusual=draw.unusual
        )
        super().__init__(Rng(make.definition.kind, draw.seed), style)
        self._make = make
        self._free: set[Value] = set()  # the values that may hold anything

    def array(self, value: Value) -> Array:
        if value not in self.arrays:
            (op,) = (op for op in self.ops if value in op.results)
            graph = Graph(Block(op.operands, (op,), (value,)))
            (self.arrays[value],) = evaluate(graph, list(map(self.array, op.operands)), noting=False).outputs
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
        probe = Probe("", op, (), constants).retyped(operands)
        shapes = " and ".join(dict.fromkeys("x".join(map(str, x.shape)) for x in operands[:2] if x.ndim))
        label = ", ".join(filter(None, [shapes or "x".join(map(str, shape)), *sorted(_features(probe))]))
        return replace(probe, label=_EMPTY if 0 in shape else label)

    def _operand(self, op: Op, at: int) -> Array:
        """Sums get terms that seldom overflow, and orders get values that have one."""
        found, value = self._make.definition, op.operands[at]
        if value not in self._free and at >= (found.operands or 0):
            return self.array(value)
        samples, shape = self._make.of(value.type.element), value.type.shape
        inner = {each.kind for region in op.regions for each in region.ops}
        is_key = found.jumps and (at == 0 or found.terms is None)
        if not inner and found.terms:
            return samples.terms(shape, 1 if _widens(op) else found.terms(op), 2)
        if found.role is Role.TRANSFORM:
            return samples.terms(shape, 1)
        if inner & {"add", "subtract", "multiply"} and not is_key:
            return samples.terms(shape, 1 + (found.terms(op) if found.terms else len(op.operands)))
        return samples.numbers(*shape) if is_key or "compare" in inner else samples.mixed(*shape)


def _widens(op: Op) -> bool:
    return op.results[0].type.element.bits > 2 * op.operands[0].type.element.bits


def _features(probe: Probe) -> set[str]:
    """What sets it apart from other uses of its op."""
    op = probe.op
    words = set(words_for_op(op)) | {name for name, text in op.attributes.items() if text == "true"}
    words |= {text[1:-1].split()[-1] for text in op.attributes.values() if text.startswith("#stablehlo<")}
    words |= {each.kind for region in op.regions for each in region.ops} & {"add", "maximum", "select"}
    return words | {"out-of-range"} if indexes_out_of_range(op, probe.operands) else words


def _probe(make: ProbeFactory, draw: _Draw) -> Probe | None:
    try:
        return _ProbeSampler(make, draw).probe(draw.shape)
    except Rejected:
        return None


@cache
def _draws(definition: OpDef, element: Element) -> Sequence[_Draw]:
    """A plain use of the op, the few that add the most features to it, and one with no elements."""

    def tried(unusual: float, *shapes: Shape) -> dict[_Draw, Probe]:
        draws = (_Draw(seed, shapes[seed % len(shapes)], unusual) for seed in _SEEDS)
        return {draw: probe for draw in draws if (probe := _probe(ProbeFactory(definition, element), draw))}

    def filled(probes: dict[_Draw, Probe]) -> dict[_Draw, set[str]]:
        return {draw: _features(each) for draw, each in probes.items() if _size(each)}

    plain, unusual = tried(0, (5, LONG), (3, 5, 67)), filled(tried(0.5, (3, 5, 7), (4, 6, 9), (2, 4, 5, 6)))
    features = filled(plain)
    chosen = [min(features, key=lambda draw: (len(features[draw] - {"add"}), -_size(plain[draw])))]
    seen = set(features[chosen[0]])
    for turn in range(_MOST_UNUSUAL):
        best = max(unusual, key=lambda draw: len(unusual[draw] - seen))
        if turn and unusual[best] <= seen:
            break
        chosen.append(best)
        seen |= unusual[best]
    return [*chosen, *list(tried(0, (0, 3)))[:1]]


def _size(probe: Probe) -> int:
    """The fewer of the elements that it takes and that it gives, or 0 if it changes nothing."""
    sizes = [value.type.size for value in (*probe.op.operands[:1], *probe.op.results[:1])]
    return min(sizes)


def _like(definition: OpDef, element: Element) -> Element:
    """The common type whose draws serve for this one."""
    alike = [each for each in (I32, F32, *ELEMENTS) if each.kind == element.kind and definition.accepts(each)]
    return next((each for each in alike if each.bits >= 32), element)


def sampled(make: ProbeFactory) -> Iterator[Probe]:
    return filter(
        None, (_probe(make, draw) for draw in _draws(make.definition, _like(make.definition, make.element)))
    )


@cache
def required_attributes(definition: OpDef) -> Attributes:
    """Those that its sampler gives an elementwise op."""
    element = next(filter(definition.accepts, (F32, I32, *ELEMENTS)))
    probes = (_probe(ProbeFactory(definition, element), _Draw(seed, (3,))) for seed in _SEEDS)
    return next(filter(None, probes)).op.attributes
