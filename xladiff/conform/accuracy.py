"""The inputs that measure a library function, and the profile that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from xladiff.base.values.types import Array, Element, bits_of
from xladiff.conform.judging import Judged, operands_by_element
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import ProbeFactory
from xladiff.conform.probes.elementwise import on
from xladiff.conform.results import Example, Profile
from xladiff.ops.definition import OpDef, Role

# The curve has a point for each binade up to 2 to this power, and down to its inverse, on either side of 0.
BINADES = 24
SEARCH_ROUNDS = 3
_FIRST_SAMPLE, _ROUND, _PARENTS = 1 << 14, 1 << 12, 32
_BITS_AT_ONCE, _MOST_BITS, _CHUNK_BITS = 16, 32, 19


def has_profile(definition: OpDef, element: Element) -> bool:
    return bool(definition.ulps) and definition.role is Role.ELEMENTWISE and element.kind == "float"


def _input_bits(make: ProbeFactory) -> int:
    return make.element.bits * (make.definition.operands or 1)


def is_searched(make: ProbeFactory) -> bool:
    return _input_bits(make) > _BITS_AT_ONCE


def can_be_exhausted(make: ProbeFactory) -> bool:
    return _input_bits(make) <= _MOST_BITS


def extended(make: ProbeFactory, edges: Probe) -> Probe:
    """The probe of the edge values, followed by every input, or else by a sample of them."""
    if is_searched(make):
        label, more = "edge values and samples", tuple(_spread(make) for _ in edges.operands)
    else:
        label, more = "every input", _numbered(make, 0, 1 << _input_bits(make)).operands
    return on(make, label, [np.concatenate(pair) for pair in zip(edges.operands, more, strict=True)])


def every_input(make: ProbeFactory) -> Iterator[Probe]:
    """In pieces of one size, so that one compile serves all."""
    starts = range(0, 1 << _input_bits(make), 1 << _CHUNK_BITS)
    return (_numbered(make, start, 1 << _CHUNK_BITS) for start in starts)


def _numbered(make: ProbeFactory, start: int, count: int) -> Probe:
    element, numbers = make.element, np.arange(start, start + count, dtype=np.uint32)
    columns = (
        numbers >> shift & (1 << element.bits) - 1 for shift in range(0, _input_bits(make), element.bits)
    )
    return on(
        make,
        "every input",
        [each.astype(f"u{element.dtype.itemsize}").view(element.dtype) for each in columns],
    )


def _spread(make: ProbeFactory) -> Array:
    """Any bits, moderate sizes, everyday values, and those near whole numbers, where roots and poles lie."""
    count = _FIRST_SAMPLE // 4
    signs = np.where(make.uniform(count) < 0.5, -1, 1)
    offsets = signs * 2.0 ** (-1.2 * make.element.finfo.nmant * make.uniform(count))
    parts = [
        make.bits(count),
        make.given(signs * 2.0 ** (24 * make.uniform(count) - 12)),
        make.given(8 * make.uniform(count) - 4),
        make.given(np.rint(16 * make.uniform(count) - 8) + offsets),
    ]
    return np.concatenate(parts)[np.argsort(make.noise(_FIRST_SAMPLE))]


def next_probe(make: ProbeFactory, last: Judged, number: int) -> Probe:
    """Around the inputs that are worst in ULP, and worst for their bounds. Each round looks closer."""
    errors = last.errors.reshape(-1)
    with np.errstate(all="ignore"):
        ratios = np.where(last.measured, last.result.bound.ratios(last.result.actual), 0).reshape(-1)
    worst = np.concatenate([np.argsort(-each, kind="stable")[:_PARENTS] for each in (errors, ratios)])
    parents, digits = np.resize(worst, _ROUND), make.element.finfo.nmant
    operands = []
    for operand in last.probe.operands:
        reach = 2.0 ** ((digits - 3 * number) * (1 - make.uniform(_ROUND) ** 3))
        steps = np.rint(reach * (2 * make.uniform(_ROUND) - 1)).astype(np.int64)
        steps[: len(worst)] = 0
        bits = bits_of(operand)[parents]
        operands.append((bits + steps.astype(bits.dtype)).view(operand.dtype))
    return on(make, "the worst inputs that a search found", operands)


@dataclass
class Profiler:
    exhaustive: bool
    _inputs: int = 0
    _max_ulp: float = 0.0
    _worst: Example | None = None
    _special: tuple[Example, ...] = ()
    _curve: Array = field(default_factory=lambda: np.full(4 * BINADES + 3, -1.0))

    def see(self, judged: Judged) -> None:
        errors = judged.errors.reshape(-1)
        if not errors.size:
            return
        with np.errstate(all="ignore"):
            operands = [
                operand.astype(np.float64).reshape(-1) for operand in operands_by_element(judged.probe)
            ]
        self._special = self._special or tuple(map(judged.example, _special_places(operands)))
        self._inputs += errors.size
        if errors.max() > self._max_ulp:
            self._max_ulp, self._worst = float(errors.max()), judged.example(int(errors.argmax()))
        counted = judged.measured.reshape(-1) & np.isfinite(operands[0])
        np.maximum.at(self._curve, _binades(operands[0][counted]) + 2 * BINADES + 1, errors[counted])

    def profile(self, make: ProbeFactory) -> Profile:
        curve = {at - 2 * BINADES - 1: float(error) for at, error in enumerate(self._curve) if error >= 0}
        profile = Profile(self._inputs, self.exhaustive, self._max_ulp, self._worst, self._special, curve)
        return replace(profile, inputs=1 << _input_bits(make)) if self.exhaustive else profile


def _special_places(operands: Sequence[Array]) -> list[int]:
    """The first place of each combination of zeros, infinities and NaN."""
    is_special = np.logical_and.reduce([(operand == 0) | ~np.isfinite(operand) for operand in operands])
    places = np.flatnonzero(is_special).tolist()
    return sorted({tuple(str(operand[at]) for operand in operands): at for at in reversed(places)}.values())


def _binades(values: Array) -> Array:
    """In the order of the values: 0 for a zero, and from 1 outwards for the least magnitudes."""
    exponents = np.clip(np.frexp(values)[1] - 1, -BINADES, BINADES)
    return (np.sign(values) * (exponents + BINADES + 1)).astype(np.int64)
