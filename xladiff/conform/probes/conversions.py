"""Probes of the conversions. A cell has one type, so they convert it to and from several others."""

from collections.abc import Iterator

import numpy as np

from xladiff.base import Array, Element, TensorType, element_named
from xladiff.conform.probe import Probe
from xladiff.conform.probes.factory import F32, I32, ProbeFactory
from xladiff.conform.values import edge_operands, edge_values
from xladiff.ops import cast

_TARGETS = tuple(map(element_named, ("f32", "i32", "i1", "ui8", "i64", "bf16", "f64")))
_SOURCES = (F32, I32, element_named("f64"))


def _convert(factory: ProbeFactory) -> Iterator[Probe]:
    element = factory.element
    pairs = [(element, target) for target in _TARGETS if target is not element]
    pairs += [(source, element) for source in _SOURCES if source is not element]
    for index, (source, target) in enumerate(pairs):
        (values,) = edge_operands([factory.of(source)])
        if source.kind == target.kind == "float" and source.bits > target.bits:
            values = np.concatenate([values, _around_ties(source, target)])
        probe = factory.probe(f"{source} to {target}", [values], result=TensorType(values.shape, target))
        yield probe
        if index:  # `probes_for` itself adds the constant form of the first probe
            yield probe.with_constants()
    yield factory.probe("no elements", [factory.ordinary(0, 3)], result=TensorType((0, 3), pairs[0][1]))


def _around_ties(source: Element, target: Element) -> Array:
    """Values halfway between neighbours in the narrower type, and a step of the wider one to either side."""
    with np.errstate(all="ignore"):
        edges = edge_values(target)
        above = (edges.view(f"u{edges.itemsize}") + 1).view(edges.dtype)
        ties = cast(edges.astype(np.float64) / 2 + above.astype(np.float64) / 2, source)
        ties = ties[np.isfinite(ties)]
        return np.concatenate([ties, *(np.nextafter(ties, cast(end, source)) for end in (np.inf, -np.inf))])


def _bitcast_convert(factory: ProbeFactory) -> Iterator[Probe]:
    element, (values,) = factory.element, edge_operands([factory])
    other = element  # an integer type of the same width, where there is one
    if element.kind != "complex" and element.bits not in (1, 6):
        other = element_named(f"{'i' if element.kind == 'uint' else 'ui'}{element.bits}")
        yield factory.probe(f"from {other}", [values.view(other.dtype)], result=TensorType.of(values))
    yield factory.probe(f"to {other}", [values], result=TensorType(values.shape, other))
    yield factory.probe("no elements", [factory.ordinary(0)], result=TensorType((0,), other))
    if element.kind != "complex" and element.bits > 8:
        as_bytes = TensorType((5, element.bits // 8), element_named("ui8"))
        yield factory.probe("to bytes", [factory.mixed(5)], result=as_bytes)
        patterns = factory.of(as_bytes.element).bits(*as_bytes.shape)
        yield factory.probe("from bytes", [patterns], result=TensorType((5,), element))


CONVERSION_PROBES = {"convert": _convert, "bitcast_convert": _bitcast_convert}
