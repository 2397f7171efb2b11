"""Which few of the many ops that a sampler can draw are probed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from xladiff.base.values.types import ELEMENTS, Element, TensorType
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import F32, I32, LONG, ProbeFactory
from xladiff.conform.probes.drawing import Draw, drawn_probe
from xladiff.conform.samples import is_narrow
from xladiff.ir.attributes import HIGHEST, integers, struct_fields
from xladiff.ir.dimensions import Shape
from xladiff.ir.graph import Attributes, Value
from xladiff.ops.definition import OpDef
from xladiff.ops.registry import definitions

_SEEDS = range(40)
_MOST_UNUSUAL = 2
# The shapes of the main operand.
_LARGE, _SMALL, _EMPTY = (
    [(5, LONG), (3, 5, 67)],
    [(3, 5, 7), (4, 6, 9), (2, 4, 5, 6)],
    [(0, 3), (3, 0), (5, 3)],
)


def _features(probe: Probe) -> set[str]:
    """What sets it apart from other uses of its op, its sizes aside."""
    found = {*probe.label.split(", ")[1:], *(each.kind for region in probe.op.regions for each in region.ops)}
    for name, text in probe.op.attributes.items():
        if text.startswith("#stablehlo<") or text.isalpha():
            found.add(f"{name} = {text}")
        elif text.startswith("#"):
            found |= {f"{min(len(axes), 2)} {key}" for key, axes in struct_fields(probe.op, name).items()}
        elif name.endswith("dimensions"):
            axes = list(integers(probe.op, name))
            found.add(f"{min(len(axes), 2)} {name}, {'in' if axes == sorted(axes) else 'out of'} order")
    return found


def _weakness(probe: Probe) -> tuple[bool, bool, bool]:
    """Whether the op may well change nothing, is too small to fill a vector, and has axes of length 1."""
    types = {value.type for value in (*probe.op.operands, probe.op.results[0]) if value.type.shape}
    main = [value.type for value in (*probe.op.operands[:1], *probe.op.results)]
    return len(types) == 1, min(type.size for type in main) < 64, any(1 in type.shape for type in main)


@cache
def _draws(definition: OpDef, element: Element) -> Sequence[Draw]:
    """A plain use of the op, the few that add the most features to it, and ones with no elements."""

    def tried(shapes: Sequence[Shape], sizes: Shape, **chances: float) -> dict[Draw, Probe]:
        draws = (Draw(seed, shapes[seed % len(shapes)], sizes, **chances) for seed in _SEEDS)
        made = ((draw, drawn_probe(ProbeFactory(definition, element), draw)) for draw in draws)
        return {draw: probe for draw, probe in made if probe and _is_empty(probe) == (0 in sizes)}

    plain, unusual = tried(_LARGE, (5, 7, 35)), tried(_SMALL, (3, 5, 7), unusual=0.5)
    first = _plainest(plain)
    chosen = [first, *_covering(unusual, _features(plain[first]))]
    if any("out of range" in probe.label for probe in unusual.values()):
        # Also on its own, since a compiler that refuses another feature would hide a fault of clamping.
        stray = tried(_LARGE, (5, 7, 35), out_of_range=1)
        chosen.insert(
            1, _plainest({draw: each for draw, each in stray.items() if "out of range" in each.label})
        )
    # One whose result is made of nothing, such as a sum of no terms, and then one whose result is empty.
    empty = {not probe.op.results[0].type.size: draw for draw, probe in tried(_EMPTY, (0,)).items()}
    return [*chosen, *(empty[key] for key in sorted(empty))]


def _plainest(probes: Mapping[Draw, Probe]) -> Draw:
    """Of those that test something. A sum goes before any other reduction."""

    def rank(draw: Draw) -> tuple[object, ...]:
        return _weakness(probes[draw]), probes[draw].label.count(","), "add" not in _features(probes[draw])

    return min(probes, key=rank)


def _covering(probes: Mapping[Draw, Probe], seen: set[str]) -> Iterator[Draw]:
    """At least one, and each time the one with the most features that are not seen yet."""
    features = {draw: _features(probes[draw]) for draw in sorted(probes, key=lambda d: _weakness(probes[d]))}
    for turn in range(_MOST_UNUSUAL):
        best = max(features, key=lambda draw: len(features[draw] - seen))
        if turn and features[best] <= seen:
            return
        yield best
        seen = seen | features[best]


def _is_empty(probe: Probe) -> bool:
    return not all(
        value.type.size for value in (*probe.op.operands[:1], *probe.op.operands[-1:], *probe.op.results)
    )


def sampled(make: ProbeFactory) -> Iterator[Probe]:
    like = definitions().get(make.definition.static_form, make.definition)
    draws = _draws(like, F32 if make.element.is_inexact else I32)
    # Each further probe is a kernel, and a narrow type shares its kernels with the wider ones.
    draws = list(dict.fromkeys([*draws[:2], draws[-1]])) if is_narrow(make.element) else draws
    probes = [probe for draw in draws if (probe := drawn_probe(make, draw))]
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
    probes = (drawn_probe(ProbeFactory(definition, element), Draw(seed, (3,))) for seed in _SEEDS)
    return next(filter(None, probes)).op.attributes
