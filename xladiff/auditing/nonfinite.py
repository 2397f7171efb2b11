"""Finding a NaN or an infinity that an op introduced, and whether the program or the compiler caused it."""

import contextlib
from collections.abc import Sequence

import numpy as np

from xladiff.auditing.findings import Finding, Nonfinite, Place
from xladiff.auditing.op_findings import operands_at
from xladiff.base import Array, Mismatch, Rounding, Unsupported, element_of
from xladiff.ir import Op
from xladiff.ops import canonical_op, definition
from xladiff.oracle import OpContext


def is_finite(array: Array) -> bool:
    return not element_of(array.dtype).is_inexact or bool(np.isfinite(array).all())


def born_in(op: Op, results: Sequence[Array], context: OpContext) -> Nonfinite | None:
    """The first NaN in the results that no operand accounts for, or else the first such infinity."""
    if all(map(is_finite, results)) or _is_constant(op, context):
        return None
    operands = [context.values[value] for value in op.operands if value.type.element.is_inexact]
    is_elementwise = definition(canonical_op(op)).is_elementwise
    for at, result in enumerate(results):
        if is_finite(result):
            continue
        for kind, is_kind, explains in (("nan", np.isnan, np.isnan), ("inf", np.isinf, _is_nonfinite)):
            born = is_kind(result)
            for operand in operands:
                born = born & ~(explains(operand) if is_elementwise else explains(operand).any())
            if born.any():
                right, made_by = result, "unknown"
                with contextlib.suppress(Unsupported):
                    right = context.bounds(op)[at].right
                    made_by = "program" if is_kind(right[born]).all() else "compiler"
                element = Mismatch.at(int(born.argmax()), result, right)
                shown = operands_at(op, context, element.index)
                return Nonfinite(
                    Finding(Place.of(op), Rounding.WITHIN, operands=shown, element=element), kind, made_by
                )
    return None


def _is_nonfinite(array: Array) -> Array:
    return ~np.isfinite(array)


def _is_constant(op: Op | None, context: OpContext) -> bool:
    while op is not None and (definition(op).is_rearranging or op.kind == "convert"):
        op = context.producers.get(op.operands[0])
    return op is not None and op.literal is not None
