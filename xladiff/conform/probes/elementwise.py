"""Probes of the ops that work element by element, which try every combination of edge values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array, Element, TensorType, element_named
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import BOOL, F32, I32, LONG, ProbeFactory
from xladiff.conform.probes.sampled import required_attributes
from xladiff.conform.samples import Samples, all_values, combinations, edge_values, is_narrow
from xladiff.ir.attributes import TOTAL_ORDER, direction
from xladiff.ops.builder import AttributeValues
from xladiff.ops.sampling.data import cast

_MOST_COMBINATIONS = 1500
_CONVERSION_TARGETS = tuple(map(element_named, ("f32", "i32", "i1", "ui8", "i64", "bf16", "f64")))


def plain(make: ProbeFactory, label: str = "", attributes: AttributeValues | None = None) -> Iterator[Probe]:
    count = make.definition.operands or 1
    yield on(make, label + "edge values", edge_operands(make, count), attributes)
    yield on(make, label + "no elements", [make.ordinary(0, 3) for _ in range(count)], attributes)
    if is_narrow(make.element):
        return  # each further probe is a kernel, and these types share theirs with the wider ones
    yield on(make, label + "scalars", [make.ordinary() for _ in range(count)], attributes)
    if count == 2:
        # A compiler rewrites such an op into others: a division becomes a product, and a power several.
        operands = [make.mixed(3, 5, 7), make.given(np.full((3, 5, 7), 3))]
        probe = on(make, label + "a constant on the right", operands, attributes)
        yield replace(probe, constants=frozenset([1]))


def on(
    make: ProbeFactory, label: str, operands: Sequence[Array], attributes: AttributeValues | None = None
) -> Probe:
    plain = make.definition.elementwise_op or make.definition
    return make.probe(
        label, _defined(plain.kind, make.element, operands), attributes or required_attributes(plain)
    )


def edge_operands(samples: Samples, count: int) -> list[Array]:
    """Each combination of edge values, or as many as fit, then ordinary values up to an odd length."""
    element = samples.element
    edges = all_values(element) if count == 1 and element.bits <= 8 else edge_values(element)
    columns = combinations([edges] * count)
    if len(columns[0]) > _MOST_COMBINATIONS:
        chosen = samples.noise(_MOST_COMBINATIONS) % len(columns[0])
        columns = [column[chosen] for column in columns]
    return [np.concatenate([column, samples.ordinary(LONG + len(column) % 2)]) for column in columns]


def _defined(kind: str, element: Element, operands: Sequence[Array]) -> Sequence[Array]:
    """Without the integer divisions at which a processor may trap, or complex numbers that have no order."""
    if element.kind == "complex" and kind in ("clamp", "maximum", "minimum"):
        return [np.asarray(np.where(np.isnan(each), 1, each) + 0) for each in operands]
    if kind not in ("divide", "remainder") or not element.is_integer:
        return operands
    (left, right), low = operands, element.limits[0]
    if left.shape == right.shape:
        left = np.where((left == cast(low, element)) & (right.astype(np.int64) == -1), cast(0, element), left)
    else:
        left = np.where(left == cast(low, element), cast(0, element), left)
    return [left, np.where(right == cast(0, element), cast(1, element), right)]


def compare(make: ProbeFactory) -> Iterator[Probe]:
    first, *others = ("EQ", "NE") if make.element.kind == "complex" else ("LT", "LE", "GT", "GE", "EQ", "NE")
    yield from plain(make, f"{first}, ", {"comparison_direction": direction(first)})
    operands = edge_operands(make, 2)
    for name in others:
        yield on(make, f"{name}, edge values", operands, {"comparison_direction": direction(name)})
    if make.element.kind == "float":
        total = {"comparison_direction": direction("LE"), "compare_type": TOTAL_ORDER}
        probe = on(make, "LE in total order", operands, total)
        yield from (probe, probe.with_constants())


def select(make: ProbeFactory) -> Iterator[Probe]:
    for label, chooser, shape in (
        ("edge values", (3, LONG), (3, LONG)),
        ("one predicate for all", (), (3, 5)),
        ("no elements", (0,), (0,)),
    ):
        yield on(make, label, [make.of(BOOL).bits(*chooser), make.mixed(*shape), make.mixed(*shape)])


def power(make: ProbeFactory) -> Iterator[Probe]:
    yield from plain(make) if make.definition.kind == "power" else broadcasting(make)
    if make.element.is_integer:
        # Nearly all other powers overflow, which the spec leaves open.
        low, high = make.element.limits
        bases = [base for base in (-7, -3, -2, -1, 0, 2, 3, 7, 11, 1) if low <= base <= high]
        columns = [make.given(bases), make.given(range(make.element.bits))]
        yield on(make, "small numbers", combinations(columns))


def clamp(make: ProbeFactory) -> Iterator[Probe]:
    yield from plain(make)
    yield on(make, "scalar bounds", [make.given(0), make.mixed(3, LONG), make.given(1)])


def reduce_precision(make: ProbeFactory) -> Iterator[Probe]:
    def widths(exponent: int, mantissa: int) -> AttributeValues:
        return {"exponent_bits": f"{exponent} : i32", "mantissa_bits": f"{mantissa} : i32"}

    yield from plain(make, "e5m2, ", widths(5, 2))
    for exponent, mantissa in ((8, 7), (3, 1)):
        yield on(make, f"e{exponent}m{mantissa}", edge_operands(make, 1), widths(exponent, mantissa))


def convert(make: ProbeFactory) -> Iterator[Probe]:
    """From the cell's type to the common ones, and from three of those to it."""
    element = make.element
    pairs = [(element, target) for target in _CONVERSION_TARGETS if target is not element]
    pairs += [(source, element) for source in (F32, I32, element_named("f64")) if source is not element]
    for index, (source, target) in enumerate(pairs):
        (values,) = edge_operands(make.of(source), 1)
        if source.kind == target.kind == "float" and source.bits > target.bits:
            values = np.concatenate([values, _around_ties(source, target)])
        probe = make.probe(f"{source} to {target}", [values], types=[TensorType(values.shape, target)])
        yield from (probe, probe.with_constants()) if index else (probe,)
    yield make.probe("no elements", [make.ordinary(0, 3)], types=[TensorType((0, 3), pairs[0][1])])


def _around_ties(source: Element, target: Element) -> Array:
    """Halfway between neighbours in the narrower type, and a step of the wider one to either side."""
    with np.errstate(all="ignore"):
        edges = edge_values(target)
        above = (edges.view(f"u{edges.itemsize}") + 1).view(edges.dtype)
        ties = cast(edges.astype(np.float64) / 2 + above.astype(np.float64) / 2, source)
        ties = ties[np.isfinite(ties)]
        return np.concatenate([ties, *(np.nextafter(ties, cast(end, source)) for end in (np.inf, -np.inf))])


def bitcast_convert(make: ProbeFactory) -> Iterator[Probe]:
    element, (values,) = make.element, edge_operands(make, 1)
    twin = element
    if element.kind != "complex" and element.bits not in (1, 6):
        twin = element_named(f"{'i' if element.kind == 'uint' else 'ui'}{element.bits}")
        yield make.probe(f"from {twin}", [values.view(twin.dtype)], types=[TensorType.of(values)])
    yield make.probe(f"to {twin}", [values], types=[TensorType(values.shape, twin)])
    yield make.probe("no elements", [make.ordinary(0)], types=[TensorType((0,), twin)])
    if element.kind != "complex" and element.bits > 8:
        parts = TensorType((5, element.bits // 8), element_named("ui8"))
        yield make.probe("to bytes", [make.mixed(5)], types=[parts])
        yield make.probe(
            "from bytes", [make.of(parts.element).bits(*parts.shape)], types=[TensorType((5,), element)]
        )


def broadcasting(make: ProbeFactory) -> Iterator[Probe]:
    is_compare = make.definition.kind == "chlo.broadcast_compare"
    attributes = {"comparison_direction": "#chlo<comparison_direction NE>"} if is_compare else {}
    yield on(make, "both operands", [make.mixed(3, 1, 7), make.mixed(5, 1)], attributes)
    yield on(make, "no elements", [make.mixed(0, 3), make.mixed(3)], attributes)
    operands = [make.ordinary(3, LONG), make.ordinary(LONG)]
    probe = on(make, "broadcast_dimensions", operands, {**attributes, "broadcast_dimensions": [1]})
    yield probe.with_constants() if is_narrow(make.element) else probe


# The ops whose attributes or operands call for more than `plain` or `broadcasting` gives.
PROBES = {
    "bitcast_convert": bitcast_convert,
    "clamp": clamp,
    "compare": compare,
    "convert": convert,
    "chlo.broadcast_power": power,
    "chlo.broadcast_select": select,
    "power": power,
    "reduce_precision": reduce_precision,
    "select": select,
}
