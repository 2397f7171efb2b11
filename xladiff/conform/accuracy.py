"""The inputs that measure a library function, and the profile that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from xladiff.base import Array, bits_of
from xladiff.conform.cell import AccuracyProfile, Example
from xladiff.conform.judgement import ProbeResult
from xladiff.conform.probe import Probe
from xladiff.conform.probes.factory import ProbeFactory

# The error curve has a point for each binade from 2**-BINADES to 2**BINADES, for both signs.
BINADES = 24
SEARCH_ROUNDS = 3
_FIRST_SAMPLE, _ROUND = 1 << 14, 1 << 12  # inputs
_PARENTS = 32  # the worst inputs so far, around which a round looks
# One probe tries every input of up to 16 bits. With --exhaustive, several probes cover up to 32 bits.
_BITS_AT_ONCE, _MOST_BITS = 16, 32
_CHUNK_BITS = 19


def has_profile(factory: ProbeFactory) -> bool:
    definition = factory.definition
    return bool(definition.ulps) and definition.is_elementwise and factory.element.kind == "float"


def profiler_for(factory: ProbeFactory) -> "Profiler | None":
    return Profiler(exhaustive=_input_bits(factory) <= _BITS_AT_ONCE) if has_profile(factory) else None


def _input_bits(factory: ProbeFactory) -> int:
    return factory.element.bits * (factory.definition.operands or 1)


def can_be_exhausted(factory: ProbeFactory) -> bool:
    return _input_bits(factory) <= _MOST_BITS


def with_more_inputs(factory: ProbeFactory, edges: Probe) -> Probe:
    """The probe of the edge values, followed by every input, or else by a sample of them."""
    if _input_bits(factory) > _BITS_AT_ONCE:
        label, more = "edge values and samples", [_sample(factory) for _ in edges.operands]
    else:
        label, more = "every input", _inputs_numbered(factory, 0, 1 << _input_bits(factory))
    return factory.probe(label, [np.concatenate(pair) for pair in zip(edges.operands, more, strict=True)])


def every_input(factory: ProbeFactory) -> Iterator[Probe]:
    """Probes that cover all inputs. They have one size, so that one compile serves them."""
    for start in range(0, 1 << _input_bits(factory), 1 << _CHUNK_BITS):
        yield factory.probe("every input", _inputs_numbered(factory, start, 1 << _CHUNK_BITS))


def _inputs_numbered(factory: ProbeFactory, start: int, count: int) -> list[Array]:
    """Operands whose bits, put side by side, count up from `start`."""
    element, numbers = factory.element, np.arange(start, start + count, dtype=np.uint32)
    shifts, mask = range(0, _input_bits(factory), element.bits), (1 << element.bits) - 1
    return [
        ((numbers >> shift) & mask).astype(f"u{element.dtype.itemsize}").view(element.dtype)
        for shift in shifts
    ]


def _sample(factory: ProbeFactory) -> Array:
    """A mix of random bits, moderate and small values, and near-integers, where roots and poles lie."""
    count = _FIRST_SAMPLE // 4
    signs = np.where(factory.uniform(count) < 0.5, -1, 1)
    offsets = signs * 2.0 ** (-1.2 * factory.element.finfo.nmant * factory.uniform(count))
    parts = [
        factory.bits(count),
        factory.cast(signs * 2.0 ** (24 * factory.uniform(count) - 12)),
        factory.cast(8 * factory.uniform(count) - 4),
        factory.cast(np.rint(16 * factory.uniform(count) - 8) + offsets),
    ]
    return np.concatenate(parts)[np.argsort(factory.noise(_FIRST_SAMPLE))]


def probe_near_the_worst(factory: ProbeFactory, last: ProbeResult, number: int) -> Probe:
    """Inputs near those with the largest error, in ULP or relative to the bound. Each round looks closer."""
    errors = last.errors.reshape(-1)
    with np.errstate(all="ignore"):
        ratios = np.where(last.measured, last.judgement.bound.ratios(last.judgement.actual), 0).reshape(-1)
    worst = np.concatenate([np.argsort(-each, kind="stable")[:_PARENTS] for each in (errors, ratios)])
    parents, digits = np.resize(worst, _ROUND), factory.element.finfo.nmant
    operands = []
    for operand in last.probe.operands:
        reach = 2.0 ** ((digits - 3 * number) * (1 - factory.uniform(_ROUND) ** 3))
        steps = np.rint(reach * (2 * factory.uniform(_ROUND) - 1)).astype(np.int64)
        steps[: len(worst)] = 0
        bits = bits_of(operand)[parents]
        operands.append((bits + steps.astype(bits.dtype)).view(operand.dtype))
    return factory.probe("the worst inputs that a search found", operands)


@dataclass
class Profiler:
    """Gathers the accuracy of a library function from the results of its probes."""

    exhaustive: bool
    _inputs: int = 0
    _max_ulp: float = 0.0
    _worst: Example | None = None
    _special: tuple[Example, ...] = ()
    _curve: Array = field(default_factory=lambda: np.full(4 * BINADES + 3, -1.0))  # -1 where no input fell

    def add(self, result: ProbeResult) -> None:
        errors = result.errors.reshape(-1)
        if not errors.size:
            return
        with np.errstate(all="ignore"):
            operands = [operand.astype(np.float64).reshape(-1) for operand in result.probe.operands]
        self._special = self._special or tuple(map(result.example, _special_positions(operands)))
        self._inputs += errors.size
        if errors.max() > self._max_ulp:
            self._max_ulp, self._worst = float(errors.max()), result.example(int(errors.argmax()))
        counted = result.measured.reshape(-1) & np.isfinite(operands[0])
        np.maximum.at(self._curve, _binades(operands[0][counted]) + 2 * BINADES + 1, errors[counted])

    def profile(self, factory: ProbeFactory) -> AccuracyProfile:
        curve = {at - 2 * BINADES - 1: float(error) for at, error in enumerate(self._curve) if error >= 0}
        inputs = 1 << _input_bits(factory) if self.exhaustive else self._inputs
        return AccuracyProfile(inputs, self.exhaustive, self._max_ulp, self._worst, self._special, curve)


def _special_positions(operands: Sequence[Array]) -> list[int]:
    """The first position of each combination of zeros, infinities and NaN."""
    is_special = np.logical_and.reduce([(operand == 0) | ~np.isfinite(operand) for operand in operands])
    positions = np.flatnonzero(is_special).tolist()
    return sorted(
        {tuple(str(operand[at]) for operand in operands): at for at in reversed(positions)}.values()
    )


def _binades(values: Array) -> Array:
    """A number for the binade of each value: 0 for a zero, and 1 and -1 for the least magnitudes."""
    exponents = np.clip(np.frexp(values)[1] - 1, -BINADES, BINADES)
    return (np.sign(values) * (exponents + BINADES + 1)).astype(np.int64)
