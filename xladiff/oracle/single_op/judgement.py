"""Is each element of one op's results lawful for the operands that it got?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from xladiff.base import Array, Rounding, TensorType, Unsupported, bits_of, element_of
from xladiff.ir import Block, Op, Value
from xladiff.ops import FloatModel, Role, canonical_op, definition, flushed, format_of, is_flushable, widen
from xladiff.oracle.causes import Cause
from xladiff.oracle.distances import index_of_max
from xladiff.oracle.evaluation.op_evaluator import OpEvaluator, compute
from xladiff.oracle.single_op.bounds import Bound, op_bounds
from xladiff.oracle.single_op.residuals import has_residuals, worst_residual

# The spec does not say how a conversion rounds, and GPUs do not round `divide` and `sqrt` correctly.
_LOOSELY_ROUNDED = ("convert", "divide", "sqrt")
_JUST_BEYOND = 1 + 2.0**-10
_NOWHERE = np.zeros((), bool)


@dataclass(frozen=True, eq=False)
class ResultJudgement:
    """One result of an op. Its masks have the result's shape, or are scalars that stand for all elements."""

    bound: Bound
    actual: Array
    right: Array  # correctly rounded
    ratios: Array  # each element's error over its bound; 0 where any value would do
    needs_flush: Array | bool = False  # the elements that are lawful only if subnormals are flushed to zero
    fixes_zeros: Array | bool = True  # where the spec fixes the sign of a zero

    @staticmethod
    def of_copy(actual: Array, right: Array) -> "ResultJudgement":
        ratios = np.where(_values_differ(actual, right), np.inf, 0.0)
        return ResultJudgement(Bound.exact(right), actual, right, ratios)

    def left_open(self, where: Array | bool) -> "ResultJudgement":
        """This judgement with the elements in `where` left open, so that any value is lawful there."""
        return _without_open_elements(replace(self, bound=replace(self.bound, open=self.bound.open | where)))

    @cached_property
    def unequal(self) -> Array:
        differs = np.asarray(bits_of(self.actual) != bits_of(self.right))
        return np.asarray(differs.any(axis=-1)) if self.actual.dtype.kind == "c" else differs

    @cached_property
    def beyond(self) -> Array:
        """The elements whose value no lawful evaluation gives."""
        return np.asarray(self.ratios > 1)

    @cached_property
    def wrong_zeros(self) -> Array:
        return np.asarray(self._equal_values[Cause.SIGNED_ZERO] & self.fixes_zeros)

    @property
    def wrong(self) -> Array:
        return np.asarray(self.beyond | self.wrong_zeros)

    @cached_property
    def noted(self) -> dict[Cause, Array]:
        """The unequal elements that are lawful for another reason than rounding."""
        zeros = self._equal_values[Cause.SIGNED_ZERO] & ~self.wrong_zeros
        return {
            Cause.IMPLEMENTATION_DEFINED: self._open,
            Cause.SUBNORMAL_FLUSH: self._flushed,
            **self._equal_values,
            Cause.SIGNED_ZERO: zeros,
        }

    @cached_property
    def rounded(self) -> Array:
        """The unequal elements that are lawful because they lie within their bound."""
        explained = self._open | self._flushed | np.logical_or(*self._equal_values.values())
        return np.asarray(self.unequal & ~self.beyond & ~explained)

    @cached_property
    def _open(self) -> Array:
        return np.asarray(self.unequal & (self.bound.open | self.bound.looser))

    @cached_property
    def _flushed(self) -> Array:
        element, found = self.bound.element, self.needs_flush
        if element.is_inexact and is_flushable(element):
            for part in _parts(self.actual):
                if (is_zero := self.unequal & (part(self.actual) == 0)).any():
                    found = found | (is_zero & _is_subnormal(part(self.right)))
        return np.asarray(found & self.unequal & ~self._open & ~self.beyond)

    @cached_property
    def _equal_values(self) -> dict[Cause, Array]:
        """Elements with the right value and other bits: NaNs, and zeros."""
        alike = self.unequal & ~self._open & ~self._flushed & ~_values_differ(self.actual, self.right)
        is_nan = self.actual != self.actual if alike.any() else _NOWHERE
        return {Cause.NAN_HANDLING: alike & is_nan, Cause.SIGNED_ZERO: alike & ~is_nan}


@dataclass(frozen=True)
class OpJudgement:
    rounding: Rounding
    ratio: float = 0.0  # the largest error over its bound
    result: int = 0  # the result that has that error
    index: tuple[int, ...] = ()  # and its element
    results: tuple[ResultJudgement, ...] = ()  # empty where there is no one right result to compare with
    reason: str = ""  # why it is unknown

    @staticmethod
    def of(results: Sequence[ResultJudgement]) -> "OpJudgement":
        """Signs of zeros are ignored here, since only the surrounding ops tell whether they are fixed."""
        worst = max(range(len(results)), key=lambda at: results[at].ratios.max(initial=0), default=0)
        ratios = results[worst].ratios if results else np.zeros(())
        ratio = float(ratios.max(initial=0))
        index = index_of_max(ratios) if ratio else ()
        return OpJudgement(_rounding_for(ratio), ratio, worst, index, tuple(results))

    @property
    def right(self) -> list[Array]:
        return [each.right for each in self.results]

    @property
    def beyond(self) -> list[Array]:
        return [each.beyond for each in self.results]


def judge_op(
    op: Op,
    operands: Sequence[Array],
    results: Sequence[Array],
    model: FloatModel,
    functions: Mapping[str, Block] | None = None,
    slack: Sequence[Array | None] | None = None,
    outer: Mapping[Value, Array] | None = None,
) -> OpJudgement:
    """Judges any op but a loop, a branch or a call. An integer that overflows must wrap around.

    With `slack`, the operands are estimates, as `op_bounds` takes them.
    """
    op = canonical_op(op)
    if [TensorType.of(result) for result in results] != [value.type for value in op.results]:
        return OpJudgement(Rounding.BEYOND, np.inf, reason="its results do not have the op's types")
    with np.errstate(all="ignore"):
        if has_residuals(op):
            # A residual does not tell which elements are wrong.
            ratio = worst_residual(op, operands, results)
            return OpJudgement(_rounding_for(ratio), ratio)
        bounds_for = partial(op_bounds, op, model=model, functions=functions, slack=slack, outer=outer)
        try:
            bounds = bounds_for(operands)
        except Unsupported as error:
            return OpJudgement(Rounding.UNKNOWN, reason=error.message)
        rights = right_results(op, operands, bounds) if slack is None else [each.right for each in bounds]
        judged = [
            ResultJudgement(bound, actual, right, np.asarray(bound.ratios(actual)))
            for bound, actual, right in zip(bounds, results, rights, strict=True)
        ]
        if model.flushes and any(each.beyond.any() for each in judged):
            judged = list(map(_with_flushing, judged, bounds))
            zeroed = [flushed(x, value.type.element) for x, value in zip(operands, op.operands, strict=True)]
            if any(new is not old for new, old in zip(zeroed, operands, strict=True)):
                judged = list(map(_with_flushing, judged, bounds_for(zeroed)))
        judged = list(map(_without_open_elements, judged))
        return OpJudgement.of([_with_ieee_rules(op, operands, each, slack is None) for each in judged])


def _rounding_for(ratio: float) -> Rounding:
    return Rounding.BEYOND if ratio > 1 else Rounding.WITHIN


def right_results(op: Op, operands: Sequence[Array], bounds: Sequence[Bound]) -> list[Array]:
    """The correctly rounded results. Those in f64 are computed anew, as rounding twice can miss a tie."""
    if _is_ieee(op) and bounds[0].element.bits == 64:
        return compute(OpEvaluator({}).step(op, {}), operands)
    return [np.asarray(bound.right) for bound in bounds]


def _is_ieee(op: Op) -> bool:
    """Whether it is an operation on real floats for which IEEE 754 has one right result."""
    return (
        _is_by_element(op)
        and not definition(op).ulps
        and all(value.type.element.kind != "complex" for value in op.operands)
        and op.result.type.element.kind == "float"
    )


def operands_by_element(op: Op, operands: Sequence[Array]) -> Sequence[Array]:
    """The operands in the shape of the result, or none unless the op works element by element."""
    return np.broadcast_arrays(*operands) if _is_by_element(op) else ()


def subnormal_operands(op: Op, operands: Sequence[Array]) -> Array:
    """The elements of the result that have an operand which a processor may take as zero."""
    found = _NOWHERE
    for operand in operands_by_element(op, operands):
        if (element := element_of(operand.dtype)).is_inexact and is_flushable(element):
            for part in _parts(operand):
                found = found | _is_subnormal(part(operand))
    return found


def _is_by_element(op: Op) -> bool:
    return definition(op).role in (Role.ELEMENTWISE, Role.BROADCASTING)


def _with_flushing(judged: ResultJudgement, bound: Bound) -> ResultJudgement:
    """Judges the elements that are beyond again by `bound`, with each subnormal result free to be zero."""
    again = np.where(judged.beyond, _down_to_zero(bound).ratios(judged.actual), np.inf)
    return replace(
        judged, ratios=np.minimum(judged.ratios, again), needs_flush=judged.needs_flush | (again <= 1)
    )


def _without_open_elements(judged: ResultJudgement) -> ResultJudgement:
    excused = judged.beyond & (judged.bound.open | judged.bound.looser)
    return replace(judged, ratios=np.where(excused, 0, judged.ratios)) if excused.any() else judged


def _down_to_zero(bound: Bound) -> Bound:
    """The bound, widened to reach zero wherever the result may be a subnormal."""
    if not (bound.element.is_inexact and is_flushable(bound.element)):
        return bound
    least, value = format_of(bound.element).least_normal, widen(bound.value)
    smallest = np.minimum.reduce([np.abs(part(value)) for part in _parts(value)])
    return replace(bound, bound=bound.bound + least * (smallest < least + bound.bound))


def _with_ieee_rules(
    op: Op, operands: Sequence[Array], judged: ResultJudgement, is_exact: bool
) -> ResultJudgement:
    """Adds what IEEE 754 fixes and a bound cannot say: which way a tie goes, and the sign of a zero."""
    if not (is_exact and judged.bound.element.is_inexact and not definition(op).only_copies):
        return replace(judged, fixes_zeros=is_exact)
    if judged.bound.element.name == "f8E8M0FNU":
        excused = _is_nan_for_zero(op, operands, judged)
        judged = replace(
            judged, ratios=np.where(excused, 0, judged.ratios), needs_flush=judged.needs_flush | excused
        )
    if not _is_ieee(op) or not judged.unequal.any():
        return replace(judged, fixes_zeros=False)
    is_tiny, differs = subnormal_operands(op, operands), _values_differ(judged.actual, judged.right)
    judged = replace(judged, needs_flush=judged.needs_flush | (is_tiny & differs), fixes_zeros=~is_tiny)
    if (definition(op).elementwise_op or op).kind in _LOOSELY_ROUNDED:
        return judged
    return replace(judged, ratios=np.where(judged.rounded, _JUST_BEYOND, judged.ratios))


def _is_nan_for_zero(op: Op, operands: Sequence[Array], judged: ResultJudgement) -> Array:
    """f8E8M0FNU stores a zero as NaN, and its least value is a subnormal of f32, in which it is computed."""
    by_element = operands_by_element(op, operands)
    is_least = [bits_of(each) == 0 for each in by_element or operands if each.dtype == judged.actual.dtype]
    reads_least = np.any(is_least, axis=0) if by_element else any(map(np.any, is_least))
    return np.asarray(np.isnan(widen(judged.actual)) & (reads_least | (bits_of(judged.right) == 0)))


def _parts(array: Array) -> Sequence[Callable[[Array], Array]]:
    return (np.real, np.imag) if array.dtype.kind == "c" else (np.asarray,)


def _is_subnormal(array: Array) -> Array:
    with np.errstate(invalid="ignore"):  # a signalling NaN
        sizes = np.abs(array)
        return np.asarray((sizes > 0) & (sizes < format_of(element_of(array.dtype)).least_normal))


def _values_differ(one: Array, other: Array) -> Array:
    """All NaNs count as one value, and so do the two zeros."""
    with np.errstate(invalid="ignore"):
        pairs = [(part(one), part(other)) for part in _parts(one)]
        return np.asarray(np.logical_or.reduce([(x != y) & ((x == x) | (y == y)) for x, y in pairs]))
