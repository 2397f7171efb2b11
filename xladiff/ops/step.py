"""One evaluation of one op, as its rule sees it.

A rule computes floats in more precision than their types have. It gets operands from `Step.read`, and hands
results to `Step.finish`. An operand may already be wider than its type, so a rule takes types from `step.op`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from xladiff.base import Array, Element, element_of
from xladiff.ir import Block, Op, Value, computed_once
from xladiff.ops.float_model import FloatModel
from xladiff.ops.freedoms import NONE, Mask, SpecFreedom, marked, union
from xladiff.ops.precision import format_of, narrow, widen


class StepContext(Protocol):
    """What a rule may ask of the evaluation that it is part of."""

    @property
    def functions(self) -> Mapping[str, Block]: ...
    @property
    def precise(self) -> bool: ...
    @property
    def track_freedoms(self) -> bool: ...
    @property
    def model(self) -> FloatModel | None: ...
    def step(self, op: Op, outer: Mapping[Value, Array]) -> "Step": ...
    def intercepted(self, intercept: Callable[..., Sequence[Array]]) -> "StepContext": ...
    def run_region(
        self, step: "Step", region: Block, arguments: Sequence[Array], quietly: bool
    ) -> list[Array]: ...


@dataclass(slots=True)
class Step:
    evaluator: StepContext
    op: Op
    outer: Mapping[Value, Array]  # the values that its regions capture
    masks: dict[int | None, Mask] = field(default_factory=dict)  # the freedoms by result; None is for all
    limits: dict[int, Array] = field(default_factory=dict)  # the allowed errors, by result

    @property
    def precise(self) -> bool:
        """Whether float results stay unrounded."""
        return self.evaluator.precise

    @property
    def track_freedoms(self) -> bool:
        """Whether to look for roundings and special values, which takes time."""
        return self.evaluator.track_freedoms

    @property
    def model(self) -> FloatModel | None:
        """The backend's arithmetic, or None if the rule need not call `allow`."""
        return self.evaluator.model

    def mark(self, freedom: SpecFreedom, where: Array | bool = True, result: int | None = None) -> None:
        """Record a freedom at some elements. If `where` lacks the result's shape, it marks all or none."""
        self.mark_all(marked(freedom, where), result)

    def mark_all(self, mask: Mask, result: int | None = None) -> None:
        """Record all the freedoms of a mask, for one result or by default for all."""
        if mask is not NONE:
            known = self.masks.get(result, NONE)
            if mask.ndim and known.ndim and mask.shape != known.shape:
                mask, known = union(mask), union(known)
            self.masks[result] = mask if known is NONE else np.asarray(known | mask)

    def allow(self, limit: Array, result: int = 0) -> None:
        """Add to how far a right result may be from the true value, before it is rounded to its type."""
        self.limits[result] = np.asarray(limit + self.limits.get(result, 0), np.float64)

    def read(self, operand: Array, *, zeros: bool = True, extended: bool = False) -> Array:
        """The operand in f64, with its NaNs and subnormals marked, and with `zeros` its negative zeros.

        For an op on f64 it is in long double, if the evaluation is precise or the rule asks for `extended`
        digits.
        """
        wide = widen(operand)
        if self.track_freedoms:
            self.mark_all(special_values(wide, element_of(operand.dtype), zeros=zeros))
        if (extended or self.precise) and self.is_double:
            return wide.astype(np.result_type(wide, np.longdouble), copy=False)
        return wide

    @property
    def is_double(self) -> bool:
        """Whether an operand or a result has 64-bit floats."""
        return _has_doubles(self.op)

    def finish(self, wide: Array, element: Element | None = None, result: int = 0) -> Array:
        """Round once, by default to the result's type, unless the evaluation is a precise one."""
        element = element or self.op.results[result].type.element
        if self.precise:
            return np.asarray(wide) if element.part.bits == 64 else as_double(wide)
        rounded = narrow(wide, element)
        if self.track_freedoms:
            back = widen(rounded)
            self.mark(SpecFreedom.ROUNDING, (back != wide) & (wide == wide), result)
            self.mark_all(special_values(back, element), result)
        return rounded

    def run_region(self, region: Block, arguments: Sequence[Array]) -> list[Array]:
        """Run a region of scalars at every index of arrays of one shape."""
        return self.evaluator.run_region(self, region, arguments, quietly=False)

    def probe_region(self, region: Block, arguments: Sequence[Array]) -> list[Array]:
        """As `run_region`, but only to learn about the region: nothing is marked or intercepted."""
        return self.evaluator.run_region(self, region, arguments, quietly=True)


@computed_once
def _has_doubles(op: Op) -> bool:
    return any(value.type.element.part.name == "f64" for value in op.operands + op.results)


def as_double(wide: Array) -> Array:
    """The array in f64 or complex128, also if it is in long double."""
    return np.asarray(wide, np.complex128 if np.iscomplexobj(wide) else np.float64)


def special_values(wide: Array, element: Element, *, zeros: bool = True) -> Mask:
    """A mask of the NaNs and of the element type's subnormals, and with `zeros` of the negative zeros."""
    if wide.dtype.kind == "c":
        real, imaginary = (special_values(part, element.part, zeros=zeros) for part in (wide.real, wide.imag))
        return NONE if real is imaginary else np.asarray(real | imaginary)
    sizes = np.abs(wide)
    odd = ~(sizes >= format_of(element).least_normal)
    if not np.count_nonzero(odd):
        return NONE
    mask = marked(SpecFreedom.NAN, np.isnan(wide)) | marked(SpecFreedom.SUBNORMAL, odd & (sizes > 0))
    if zeros:
        mask = mask | marked(SpecFreedom.SIGNED_ZERO, (sizes == 0) & np.signbit(wide))
    return np.asarray(mask) if np.count_nonzero(mask) else NONE


# A rule takes a step and the operands. It returns an array, a NumPy scalar, or a list of arrays.
Rule = Callable[..., Any]
