"""A probe's outputs against the reference, element by element."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from xladiff.base.compare.exact import ulp_distance
from xladiff.base.values.numbers import format_bits, format_number
from xladiff.base.values.types import Array, bits_of, element_of
from xladiff.conform.probe import Probe, testcase_of
from xladiff.conform.results import Example
from xladiff.ops.precision import format_of, is_flushable, spacing, widen
from xladiff.ops.traits import BROADCASTS, CONTROL, COPYING, TRAITS, Role
from xladiff.oracle import Bound, Evaluation, FloatModel, SpecFreedom, evaluate, judge_op, meaning, op_bounds

# What is noted, and is no fault. They are spelled as the causes of `explain`.
OPEN, FLUSH, NAN, ZERO = "implementation-defined", "subnormal-flush", "nan-payload", "signed-zero"
# The spec does not say how a conversion rounds, and GPUs do not round the other two correctly.
_LOOSELY_ROUNDED = ("convert", "divide", "sqrt")


@dataclass(frozen=True, eq=False)
class Judged:
    """One result of a probe. Its masks and arrays have the result's shape."""

    probe: Probe
    bound: Bound
    actual: Array
    right: Array
    unequal: Array
    wrong: Array
    noted: dict[str, Array]

    @cached_property
    def measured(self) -> Array:
        """Where a distance means something."""
        excused = np.logical_or.reduce([np.zeros_like(self.wrong), *self.noted.values()])
        return ~excused & np.isfinite(self.actual) & np.isfinite(self.right) & np.isfinite(self.bound.value)

    @cached_property
    def errors(self) -> Array:
        """From the true value, in ULP. A complex number's ULP is that of its larger part."""
        with np.errstate(all="ignore"):
            value = widen(self.bound.value)
            size = np.maximum(np.abs(value.real), np.abs(value.imag)) if value.dtype.kind == "c" else value
            errors = np.abs(widen(self.actual) - value) / spacing(size, self.bound.element.part)
            return np.where(self.measured, np.nan_to_num(errors.astype(np.float64)), 0.0)

    @property
    def max_ulp(self) -> int:
        if not self.bound.element.is_inexact or not self.unequal.any():
            return 0
        counted = self.measured & self.unequal
        if self.bound.element.kind == "complex":
            return int(min(np.ceil(self.errors[counted].max(initial=0)), 2.0**63))
        return int(ulp_distance(self.actual[counted], self.right[counted]).max(initial=0))

    def example(self, place: int) -> Example:
        index: Any = (*np.unravel_index(place, self.actual.shape), ...)
        operands = operands_by_element(self.probe)
        actual, right = self.actual[index], self.right[index]
        given = tuple(format_number(operand[index]) for operand in operands)
        return Example(given, *map(format_number, (actual, right)), *map(format_bits, (actual, right)))


def operands_by_element(probe: Probe) -> Sequence[Array]:
    """In the shape of the result. There are none unless the op works element by element."""
    by_element = TRAITS[probe.op.kind].role in (Role.ELEMENTWISE, Role.BROADCASTING)
    return np.broadcast_arrays(*probe.operands) if by_element else ()


def bounds_of(probe: Probe, model: FloatModel) -> list[Bound]:
    """Raises `Unsupported` if the reference lacks the op."""
    if not _only_hands_on(probe):
        bounds = op_bounds(meaning(probe.op), probe.operands, model, probe.functions)
        return [replace(bound, open=bound.open | probe.is_open) for bound in bounds]
    outputs, nowhere = probe.known or _evaluated(probe).outputs, np.zeros((), bool)
    return [Bound(each, np.zeros(()), nowhere, nowhere, element_of(each.dtype)) for each in outputs]


def right_results(probe: Probe, bounds: Sequence[Bound]) -> list[Array]:
    """A bound's value is in long double at best, so rounding it again can miss a tie of f64."""
    if _is_ieee(probe):
        return list(_evaluated(probe).outputs)
    return [np.asarray(bound.right) for bound in bounds]


def _only_hands_on(probe: Probe) -> bool:
    """Then its results need no bounds."""
    return probe.known is not None or probe.op.kind in CONTROL


def _evaluated(probe: Probe) -> Evaluation:
    testcase = testcase_of([probe])
    return evaluate(testcase.graph, testcase.inputs)


def _is_ieee(probe: Probe) -> bool:
    """Whether it is an operation on real floats for which IEEE 754 has one right result."""
    traits = TRAITS[probe.op.kind]
    is_real = all(value.type.element.kind != "complex" for value in probe.op.operands)
    by_element = traits.role in (Role.ELEMENTWISE, Role.BROADCASTING)
    return by_element and not traits.ulps and is_real and probe.op.result.type.element.kind == "float"


def judge(probe: Probe, outputs: Sequence[Array], model: FloatModel) -> list[Judged]:
    """`outputs` have the op's types."""
    with np.errstate(all="ignore"):
        bounds = bounds_of(probe, model)
        rights = right_results(probe, bounds)
        unequal = [_unequal(*pair) for pair in zip(outputs, rights, strict=True)]
        far = [
            differs & (bound.ratios(actual) > 1) if differs.any() else differs
            for bound, actual, differs in zip(bounds, outputs, unequal, strict=True)
        ]
        beyond: Sequence[Array] = far
        if any(each.any() for each in far) and not _only_hands_on(probe):
            beyond = judge_op(probe.op, probe.operands, outputs, model, probe.functions).beyond
        return [
            _sorted_out(probe, at, *each)
            for at, each in enumerate(zip(bounds, outputs, rights, unequal, far, beyond, strict=True))
        ]


def _unequal(actual: Array, right: Array) -> Array:
    differs = np.asarray(bits_of(actual) != bits_of(right))
    return np.asarray(differs.any(axis=-1)) if actual.dtype.kind == "c" else differs


def _sorted_out(
    probe: Probe,
    at: int,
    bound: Bound,
    actual: Array,
    right: Array,
    unequal: Array,
    far: Array,
    beyond: Array,
) -> Judged:
    if not unequal.any():
        return Judged(probe, bound, actual, right, unequal, unequal, {})
    is_open = unequal & (bound.open | bound.looser)
    if not bound.element.is_inexact:
        if not _only_hands_on(probe):
            is_open |= unequal & _evaluated(probe).taken(at, SpecFreedom.WRAPPING)
        noted = {OPEN: is_open, FLUSH: unequal & ~is_open & ~beyond}
        return Judged(probe, bound, actual, right, unequal, unequal & ~is_open & beyond, noted)
    found, wanted = _parts(actual), _parts(right)
    is_alike = ((found == wanted) | (np.isnan(found) & np.isnan(wanted))).all(axis=0)
    is_tiny = (wanted != 0) & (np.abs(wanted) < format_of(bound.element.part).least_normal)
    lost = (is_tiny & (found == 0)).any(axis=0) & is_flushable(bound.element)
    has_subnormal = subnormal_operands(probe)
    is_flushed = unequal & ~is_open & ~beyond & (far | lost | has_subnormal & _is_ieee(probe) & ~is_alike)
    is_flushed |= unequal & ~is_open & _is_nan_for_zero(probe, actual, right)
    rest = unequal & ~is_open & ~is_flushed & is_alike
    is_nan = rest & np.isnan(found).any(axis=0)
    is_zero = rest & ~is_nan
    wrong = beyond & unequal & ~is_open & ~is_flushed | is_zero & _fixes_zeros(probe) & ~has_subnormal
    if _is_ieee(probe) and BROADCASTS.get(probe.op.kind, probe.op).kind not in _LOOSELY_ROUNDED:
        # A bound of half an ULP lets through a tie that went the wrong way.
        wrong = wrong | unequal & ~is_open & ~is_flushed & ~rest
    noted = {OPEN: is_open, FLUSH: is_flushed, NAN: is_nan, ZERO: is_zero & ~wrong}
    return Judged(probe, bound, actual, right, unequal, wrong, noted)


def _is_nan_for_zero(probe: Probe, actual: Array, right: Array) -> Array:
    """f8E8M0FNU stores a zero as NaN, and its least value is a subnormal of f32, in which it is computed."""
    if element_of(actual.dtype).name != "f8E8M0FNU" or probe.op.kind in COPYING:
        return np.zeros((), bool)
    reads = [
        bits_of(each) == 0
        for each in operands_by_element(probe) or probe.operands
        if each.dtype == actual.dtype
    ]
    has_least = np.any(reads, axis=0) if operands_by_element(probe) else any(map(np.any, reads))
    return np.asarray(np.isnan(widen(actual)) & (has_least | (bits_of(right) == 0)))


def _parts(array: Array) -> Array:
    wide = widen(array)
    return np.stack([wide.real, wide.imag]) if wide.dtype.kind == "c" else wide[np.newaxis]


def _fixes_zeros(probe: Probe) -> bool:
    """Whether the spec fixes the sign of a zero: in a copy, and in IEEE's own operations."""
    return probe.op.kind in COPYING or _only_hands_on(probe) or _is_ieee(probe)


def subnormal_operands(probe: Probe) -> Array:
    """The elements of the result that have an operand which a processor may take as zero."""
    found = np.zeros((), bool)
    for operand in operands_by_element(probe):
        if (element := element_of(operand.dtype)).is_inexact and is_flushable(element):
            with np.errstate(invalid="ignore"):  # a signalling NaN
                sizes = np.abs(_parts(operand))
            found = found | ((sizes > 0) & (sizes < format_of(element.part).least_normal)).any(axis=0)
    return found
