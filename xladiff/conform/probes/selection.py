"""Chooses a few probes from the many uses of an op that its sampler can draw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from xladiff.base import Element, TensorType
from xladiff.conform.probe import Probe
from xladiff.conform.probes.factory import F32, I32, ProbeFactory
from xladiff.conform.probes.sampler import Draw, drawn_probe
from xladiff.conform.values import LONG, is_narrow
from xladiff.ir import Shape, Value, at_highest_precision, integers, struct_fields
from xladiff.ops import OpDef, definitions

_SEEDS = range(40)
_MOST_UNUSUAL = 2
# The shapes of the main operand.
_LARGE = [(5, LONG), (3, 5, 67)]
_SMALL = [(3, 5, 7), (4, 6, 9), (2, 4, 5, 6)]
_EMPTY = [(0, 3), (3, 0), (5, 3)]


def sampled_probes(factory: ProbeFactory) -> Iterator[Probe]:
    definition, element = factory.definition, factory.element
    static_form = definitions().get(definition.static_form, definition)
    draws = _chosen_draws(static_form, F32 if element.is_inexact else I32)
    if is_narrow(element):  # each further probe is a kernel, and these types share theirs with the wider ones
        draws = [*draws[:2], draws[-1]]
    probes = [probe for draw in dict.fromkeys(draws) if (probe := drawn_probe(factory, draw))]
    yield from probes
    if definition.is_contraction:
        yield from _other_precisions(factory, probes[0])


@cache
def _chosen_draws(definition: OpDef, element: Element) -> Sequence[Draw]:
    """A plain use of the op, the few that add the most features to it, and ones with no elements."""

    def tried(shapes: Sequence[Shape], sizes: Shape, **chances: float) -> dict[Draw, Probe]:
        draws = (Draw(seed, shapes[seed % len(shapes)], sizes, **chances) for seed in _SEEDS)
        probes = {draw: drawn_probe(ProbeFactory(definition, element), draw) for draw in draws}
        return {draw: probe for draw, probe in probes.items() if probe and _is_empty(probe) == (0 in sizes)}

    plain, unusual = tried(_LARGE, (5, 7, 35)), tried(_SMALL, (3, 5, 7), unusual=0.5)
    first = _plainest(plain)
    chosen = [first]
    if any("out of range" in probe.label for probe in unusual.values()):
        # Indices out of range get a plain probe too, since a compiler may refuse the other unusual features.
        clamped = tried(_LARGE, (5, 7, 35), out_of_range=1)
        chosen.append(_plainest({draw: x for draw, x in clamped.items() if "out of range" in x.label}))
    chosen += _most_novel(unusual, _features(plain[first]))
    # One probe with an empty operand but a nonempty result, such as an empty sum, and one with no elements.
    empty = {probe.label == "no elements": draw for draw, probe in tried(_EMPTY, (0,)).items()}
    return [*chosen, *(empty[is_empty] for is_empty in sorted(empty))]


def _features(probe: Probe) -> set[str]:
    """What sets the probe apart from other uses of its op, its sizes aside."""
    op = probe.op
    features = {*probe.label.split(", ")[1:], *(inner.kind for region in op.regions for inner in region.ops)}
    for name, text in op.attributes.items():
        if text.startswith("#stablehlo<") or text.isalpha():
            features.add(f"{name} = {text}")
        elif text.startswith("#"):
            features |= {f"{min(len(axes), 2)} {key}" for key, axes in struct_fields(op, name).items()}
        elif name.endswith("dimensions"):
            axes = list(integers(op, name))
            features.add(f"{min(len(axes), 2)} {name}, {'in' if axes == sorted(axes) else 'out of'} order")
    return features


def _weaknesses(probe: Probe) -> tuple[bool, bool, bool]:
    """Whether the op may well change nothing, is too small to fill a vector, and has axes of length 1."""
    types = {value.type for value in (*probe.op.operands, probe.op.results[0]) if value.type.shape}
    main = [value.type for value in (*probe.op.operands[:1], *probe.op.results)]
    return len(types) == 1, min(type.size for type in main) < 64, any(1 in type.shape for type in main)


def _plainest(probes: Mapping[Draw, Probe]) -> Draw:
    """The draw with the fewest weaknesses, and then the fewest features. A sum beats other reductions."""

    def rank(draw: Draw) -> tuple[object, ...]:
        return _weaknesses(probes[draw]), probes[draw].label.count(","), "add" not in _features(probes[draw])

    return min(probes, key=rank)


def _most_novel(probes: Mapping[Draw, Probe], seen: set[str]) -> Iterator[Draw]:
    """One draw or more, each with the most features that no earlier one has."""
    strongest_first = sorted(probes, key=lambda draw: _weaknesses(probes[draw]))
    features = {draw: _features(probes[draw]) for draw in strongest_first}
    for turn in range(_MOST_UNUSUAL):
        best = max(features, key=lambda draw: len(features[draw] - seen))
        if turn and features[best] <= seen:
            return
        yield best
        seen = seen | features[best]


def _is_empty(probe: Probe) -> bool:
    op = probe.op
    return not all(value.type.size for value in (*op.operands[:1], *op.operands[-1:], *op.results))


def _other_precisions(factory: ProbeFactory, plain: Probe) -> Iterator[Probe]:
    element = factory.element
    if element.is_inexact and not is_narrow(element):
        op = at_highest_precision(plain.op)
        yield replace(plain, label="at the highest precision", op=op).with_operands(plain.operands)
    if 1 < element.bits <= 16:
        wide = TensorType(plain.op.result.type.shape, I32 if element.is_integer else F32)
        factors = [
            factory.terms(x.shape, 1, 2) if element.bits == 16 else factory.ordinary(*x.shape)
            for x in plain.operands[:2]
        ]
        probe = replace(plain, label=f"to {wide.element}", op=replace(plain.op, results=(Value(wide),)))
        yield probe.with_operands([*factors, *plain.operands[2:]])
