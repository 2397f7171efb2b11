"""Whether an op gave a NaN or an infinity of its own on the backend, and whether its operands call for it."""

import contextlib
from collections.abc import Sequence
from functools import reduce

import numpy as np

from xladiff.auditing.findings import Finding, Nonfinite, Place
from xladiff.auditing.op_findings import operands_at
from xladiff.base.compare.outputs import Mismatch
from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array, element_of
from xladiff.ir.graph import Op
from xladiff.ops.registry import definition
from xladiff.oracle import Rounding, canonical_op
from xladiff.oracle.single_op.context import OpContext


def is_finite(array: Array) -> bool:
    return not element_of(array.dtype).is_inexact or bool(np.isfinite(array).all())


def born_in(op: Op, results: Sequence[Array], around: OpContext) -> Nonfinite | None:
    if all(map(is_finite, results)) or _is_constant(op, around):
        return None
    operands = [around.values[value] for value in op.operands if value.type.element.is_inexact]
    for at, result in (each for each in enumerate(results) if not is_finite(each[1])):
        for kind, made, given in (("nan", np.isnan, np.isnan), ("inf", np.isinf, lambda x: ~np.isfinite(x))):
            masks = [
                given(x) if definition(canonical_op(op)).is_elementwise else given(x).any() for x in operands
            ]
            born = made(result) & ~reduce(np.logical_or, masks, np.zeros((), bool))
            if born.any():
                right, made_by = result, "unknown"
                with contextlib.suppress(Unsupported):
                    right = around.bounds(op)[at].right
                    made_by = "program" if made(right[born]).all() else "compiler"
                element = Mismatch.at(int(born.argmax()), result, right)
                shown = operands_at(op, around, element.index)
                return Nonfinite(
                    Finding(Place.of(op), Rounding.WITHIN, operands=shown, element=element), kind, made_by
                )
    return None


def _is_constant(op: Op | None, around: OpContext) -> bool:
    while op is not None and (definition(op).is_rearranging or op.kind == "convert"):
        op = around.producers.get(op.operands[0])
    return op is not None and op.literal is not None
