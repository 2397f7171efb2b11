"""Probes from an op's own sampler, which the fuzzer uses too, on data with edge values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from xladiff.base.values.types import ELEMENTS, Array, Element, TensorType
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import F32, I32, LONG, ProbeFactory
from xladiff.conform.samples import is_narrow
from xladiff.fuzz.conditions import indexes_out_of_range, words_for_op
from xladiff.ir.attributes import HIGHEST, fields, integers
from xladiff.ir.dimensions import Shape
from xladiff.ir.graph import Attributes, Block, Graph, Op, Value
from xladiff.ops.definition import OpDef, Role
from xladiff.ops.registry import definitions
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.sampling.style import Style
from xladiff.oracle import evaluate

_SEEDS = range(40)
_MOST_UNUSUAL = 2


@dataclass(frozen=True)
class _Draw:
    """It gives much the same op for every element type."""

    seed: int
    shape: Shape  # of the main operand
    sizes: Shape = (5, 7, 35)  # for new dimensions
    unusual: float = 0


class _ProbeSampler(Sampler):
    """Every operand is new data, and the op is evaluated only later, by the judge."""

    def __init__(self, make: ProbeFactory, draw: _Draw) -> None:
        style = Style(
            elements=(make.element,),
            index_element=I32,
            sizes=draw.sizes,
            most_elements=5000,
            unusual=draw.unusual,
            widens=False,
        )
        super().__init__(Rng(make.definition.static_form or make.definition.kind, draw.seed), style)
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
        return Probe(_label(op, operands), op, (), constants).retyped(operands)

    def _operand(self, op: Op, at: int) -> Array:
        """Sums get terms that seldom overflow, and orders get values that have one."""
        found, value = self._make.definition, op.operands[at]
        if value not in self._free and at >= (found.operands or 0):
            return self.array(value)
        samples, shape = self._make.of(value.type.element), value.type.shape
        inner = {each.kind for region in op.regions for each in region.ops}
        is_key = found.jumps and (at == 0 or found.terms is None)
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


def _features(probe: Probe) -> set[str]:
    """What sets it apart from other uses of its op, its sizes aside."""
    found = {*probe.label.split(", ")[1:], *(each.kind for region in probe.op.regions for each in region.ops)}
    for name, text in probe.op.attributes.items():
        if text.startswith("#stablehlo<") or text.isalpha():
            found.add(f"{name} = {text}")
        elif text.startswith("#"):
            found |= {f"{min(len(axes), 2)} {key}" for key, axes in fields(probe.op, name).items()}
        elif name.endswith("dimensions"):
            axes = list(integers(probe.op, name))
            found.add(f"{min(len(axes), 2)} {name}, {'in' if axes == sorted(axes) else 'out of'} order")
    return found


def _weakness(probe: Probe) -> tuple[bool, bool, bool]:
    """Whether the op may well change nothing, is too small to fill a vector, and has axes of length 1."""
    types = {value.type for value in (*probe.op.operands, probe.op.results[0]) if value.type.shape}
    main = [value.type for value in (*probe.op.operands[:1], *probe.op.results)]
    return len(types) == 1, min(type.size for type in main) < 64, any(1 in type.shape for type in main)


def _probe(make: ProbeFactory, draw: _Draw) -> Probe | None:
    try:
        return _ProbeSampler(make, draw).probe(draw.shape)
    except Rejected:
        return None


@cache
def _draws(definition: OpDef, element: Element) -> Sequence[_Draw]:
    """A plain use of the op, the few that add the most features to it, and ones with no elements."""

    def tried(shapes: Sequence[Shape], sizes: Shape, unusual: float) -> dict[_Draw, Probe]:
        draws = (_Draw(seed, shapes[seed % len(shapes)], sizes, unusual) for seed in _SEEDS)
        return {draw: probe for draw in draws if (probe := _probe(ProbeFactory(definition, element), draw))}

    plain = tried([(5, LONG), (3, 5, 67)], (5, 7, 35), 0)
    unusual = tried([(3, 5, 7), (4, 6, 9), (2, 4, 5, 6)], (3, 5, 7), 0.5)
    features = {draw: _features(probe) for draw, probe in (plain | unusual).items() if not _is_empty(probe)}
    simple = sorted(filter(features.__contains__, plain), key=lambda draw: "add" not in features[draw])
    chosen = [min(simple, key=lambda draw: (_weakness(plain[draw]), plain[draw].label.count(",")))]
    seen = set(features[chosen[0]])
    others = sorted(filter(features.__contains__, unusual), key=lambda draw: _weakness(unusual[draw]))
    for turn in range(_MOST_UNUSUAL):
        best = max(others, key=lambda draw: len(features[draw] - seen))
        if turn and features[best] <= seen:
            break
        chosen.append(best)
        seen |= features[best]
    # One whose result is empty, and one whose result is made of nothing, such as a sum of no terms.
    empty = tried([(0, 3), (3, 0), (5, 3)], (0,), 0)
    by_result = {not each.op.results[0].type.size: draw for draw, each in empty.items() if _is_empty(each)}
    return [*chosen, *(by_result[key] for key in sorted(by_result))]


def _is_empty(probe: Probe) -> bool:
    return not all(
        value.type.size for value in (*probe.op.operands[:1], *probe.op.results, *probe.op.operands[-1:])
    )


def sampled(make: ProbeFactory) -> Iterator[Probe]:
    like = definitions().get(make.definition.static_form, make.definition)
    draws = _draws(like, F32 if make.element.is_inexact else I32)
    # Each further probe is a kernel, and a narrow type shares its kernels with the wider ones.
    draws = list(dict.fromkeys([*draws[:2], draws[-1]])) if is_narrow(make.element) else draws
    probes = [probe for draw in draws if (probe := _probe(make, draw))]
    yield from probes
    if make.definition.is_contraction:
        yield from _other_precisions(make, probes[0])


def _other_precisions(make: ProbeFactory, plain: Probe) -> Iterator[Probe]:
    if make.element.is_inexact and not is_narrow(make.element):
        op = replace(plain.op, attributes={**plain.op.attributes, "precision_config": HIGHEST})
        yield replace(plain, label="at the highest precision", op=op).retyped(plain.operands)
    if 1 < make.element.bits <= 16:
        wide = TensorType(plain.op.result.type.shape, I32 if make.element.is_integer else F32)
        factors = [
            make.terms(x.shape, 1, 2) if x.itemsize == 2 else make.ordinary(*x.shape)
            for x in plain.operands[:2]
        ]
        probe = replace(plain, label=f"to {wide.element}", op=replace(plain.op, results=(Value(wide),)))
        yield probe.retyped([*factors, *plain.operands[2:]])


@cache
def required_attributes(definition: OpDef) -> Attributes:
    """Those that its sampler gives an elementwise op."""
    element = next(filter(definition.accepts, (F32, I32, *ELEMENTS)))
    probes = (_probe(ProbeFactory(definition, element), _Draw(seed, (3,))) for seed in _SEEDS)
    return next(filter(None, probes)).op.attributes
