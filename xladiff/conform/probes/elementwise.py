"""Probes of the ops that work element by element."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array, Element, TensorType, element_named
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import BOOL, F32, I32, LONG, Attribute, Maker, generates
from xladiff.conform.samples import Samples, all_values, cast, combinations, edge_values, is_narrow
from xladiff.ir.attributes import direction
from xladiff.ops.traits import BROADCASTS, Traits

_MOST_COMBINATIONS = 1500
_PREDICATES = ("compare", "is_finite", "chlo.is_inf", "chlo.is_neg_inf", "chlo.is_pos_inf")
_CONVERSION_TARGETS = tuple(map(element_named, ("f32", "i32", "i1", "ui8", "i64", "bf16", "f64")))


def plain(make: Maker, label: str = "", **attributes: Attribute) -> Iterator[Probe]:
    count = make.traits.operands or 1
    yield on(make, label + "edge values", edge_operands(make, count), **attributes)
    yield on(make, label + "no elements", [make.ordinary(0, 3) for _ in range(count)], **attributes)
    if is_narrow(make.element):
        return  # each further probe is a kernel, and these types share theirs with the wider ones
    yield on(make, label + "scalars", [make.ordinary() for _ in range(count)], **attributes)
    if count == 2:
        # A compiler rewrites such an op into others: a division becomes a product, and a power several.
        operands = [make.mixed(3, 5, 7), make.given(np.full((3, 5, 7), 3))]
        probe = on(make, label + "a constant on the right", operands, **attributes)
        yield replace(probe, constants=frozenset([1]))


def on(make: Maker, label: str, operands: Sequence[Array], /, **attributes: Attribute) -> Probe:
    traits = BROADCASTS.get(make.traits.kind, make.traits)
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    result = TensorType(shape, _result_element(traits, make.element))
    return make.probe(label, _defined(traits, make.element, operands), result, **attributes)  # type: ignore[arg-type]


def edge_operands(samples: Samples, count: int) -> list[Array]:
    """Each combination of edge values, or as many as fit, then ordinary values up to an odd length."""
    element = samples.element
    edges = all_values(element) if count == 1 and element.bits <= 8 else edge_values(element)
    columns = combinations([edges] * count)
    if len(columns[0]) > _MOST_COMBINATIONS:
        chosen = samples.noise(_MOST_COMBINATIONS) % len(columns[0])
        columns = [column[chosen] for column in columns]
    return [np.concatenate([column, samples.ordinary(LONG + len(column) % 2)]) for column in columns]


def _result_element(traits: Traits, element: Element) -> Element:
    if traits.kind in _PREDICATES:
        return BOOL
    if traits.kind == "complex":
        return element_named(f"complex<{element}>")
    return element.part if traits.kind in ("abs", "real", "imag") else element


def _defined(traits: Traits, element: Element, operands: Sequence[Array]) -> Sequence[Array]:
    """Without the integer divisions at which a processor may trap, or complex numbers that have no order."""
    if element.kind == "complex" and traits.kind in ("clamp", "maximum", "minimum"):
        return [np.asarray(np.where(np.isnan(each), 1, each) + 0) for each in operands]
    if traits.kind not in ("divide", "remainder") or not element.is_integer:
        return operands
    (left, right), low = operands, element.limits[0]
    if left.shape == right.shape:
        left = np.where((left == cast(low, element)) & (right.astype(np.int64) == -1), cast(0, element), left)
    else:
        left = np.where(left == cast(low, element), cast(0, element), left)
    return [left, np.where(right == cast(0, element), cast(1, element), right)]


@generates("compare")
def compare(make: Maker) -> Iterator[Probe]:
    first, *others = ("EQ", "NE") if make.element.kind == "complex" else ("LT", "LE", "GT", "GE", "EQ", "NE")
    yield from plain(make, f"{first}, ", comparison_direction=direction(first))
    operands = edge_operands(make, 2)
    for name in others:
        yield on(make, f"{name}, edge values", operands, comparison_direction=direction(name))
    if make.element.kind == "float":
        total = "#stablehlo<comparison_type TOTALORDER>"
        probe = on(
            make, "LE in total order", operands, comparison_direction=direction("LE"), compare_type=total
        )
        yield from (probe, probe.with_constants())


@generates("select chlo.broadcast_select")
def select(make: Maker) -> Iterator[Probe]:
    for label, chooser, shape in (
        ("edge values", (3, LONG), (3, LONG)),
        ("one predicate for all", (), (3, 5)),
        ("no elements", (0,), (0,)),
    ):
        yield on(make, label, [make.of(BOOL).bits(*chooser), make.mixed(*shape), make.mixed(*shape)])


@generates("power chlo.broadcast_power")
def power(make: Maker) -> Iterator[Probe]:
    yield from plain(make) if make.traits.kind == "power" else broadcasting(make)
    if make.element.is_integer:
        # Nearly all other powers overflow, which the spec leaves open.
        low, high = make.element.limits
        bases = [base for base in (-7, -3, -2, -1, 0, 2, 3, 7, 11, 1) if low <= base <= high]
        columns = [make.given(bases), make.given(range(make.element.bits))]
        yield on(make, "small numbers", combinations(columns))


@generates("clamp")
def clamp(make: Maker) -> Iterator[Probe]:
    yield from plain(make)
    yield on(make, "scalar bounds", [make.given(0), make.mixed(3, LONG), make.given(1)])


@generates("reduce_precision")
def reduce_precision(make: Maker) -> Iterator[Probe]:
    def widths(exponent: int, mantissa: int) -> dict[str, Attribute]:
        return {"exponent_bits": f"{exponent} : i32", "mantissa_bits": f"{mantissa} : i32"}

    yield from plain(make, "e5m2, ", **widths(5, 2))
    for exponent, mantissa in ((8, 7), (3, 1)):
        yield on(make, f"e{exponent}m{mantissa}", edge_operands(make, 1), **widths(exponent, mantissa))


@generates("convert")
def convert(make: Maker) -> Iterator[Probe]:
    """From the cell's type to the common ones, and from three of those to it."""
    element = make.element
    pairs = [(element, target) for target in _CONVERSION_TARGETS if target is not element]
    pairs += [(source, element) for source in (F32, I32, element_named("f64")) if source is not element]
    for index, (source, target) in enumerate(pairs):
        (values,) = edge_operands(make.of(source), 1)
        if source.kind == target.kind == "float" and source.bits > target.bits:
            values = np.concatenate([values, _around_ties(source, target)])
        probe = make.probe(f"{source} to {target}", [values], TensorType(values.shape, target))
        yield from (probe, probe.with_constants()) if index else (probe,)
    yield make.probe("no elements", [make.ordinary(0, 3)], TensorType((0, 3), pairs[0][1]))


def _around_ties(source: Element, target: Element) -> Array:
    """Halfway between neighbours in the narrower type, and a step of the wider one to either side."""
    with np.errstate(all="ignore"):
        edges = edge_values(target)
        above = (edges.view(f"u{edges.itemsize}") + 1).view(edges.dtype)
        ties = cast(edges.astype(np.float64) / 2 + above.astype(np.float64) / 2, source)
        ties = ties[np.isfinite(ties)]
        return np.concatenate([ties, *(np.nextafter(ties, cast(end, source)) for end in (np.inf, -np.inf))])


@generates("bitcast_convert")
def bitcast_convert(make: Maker) -> Iterator[Probe]:
    element, (values,) = make.element, edge_operands(make, 1)
    twin = element
    if element.kind != "complex" and element.bits not in (1, 6):
        twin = element_named(f"{'i' if element.kind == 'uint' else 'ui'}{element.bits}")
        yield make.probe(f"from {twin}", [values.view(twin.dtype)], values.shape)
    yield make.probe(f"to {twin}", [values], TensorType(values.shape, twin))
    yield make.probe("no elements", [make.ordinary(0)], TensorType((0,), twin))
    if element.kind != "complex" and element.bits > 8:
        parts = TensorType((5, element.bits // 8), element_named("ui8"))
        yield make.probe("to bytes", [make.mixed(5)], parts)
        yield make.probe("from bytes", [make.of(parts.element).bits(*parts.shape)], (5,))


def broadcasting(make: Maker) -> Iterator[Probe]:
    is_compare = make.traits.kind == "chlo.broadcast_compare"
    attributes = {"comparison_direction": "#chlo<comparison_direction NE>"} if is_compare else {}
    yield on(make, "both operands", [make.mixed(3, 1, 7), make.mixed(5, 1)], **attributes)
    yield on(make, "no elements", [make.mixed(0, 3), make.mixed(3)], **attributes)
    operands = [make.ordinary(3, LONG), make.ordinary(LONG)]
    probe = on(make, "broadcast_dimensions", operands, broadcast_dimensions=[1], **attributes)
    yield probe.with_constants() if is_narrow(make.element) else probe
