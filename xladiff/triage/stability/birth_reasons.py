"""Explains why an op gives a NaN or an infinity, from its operands and from the ops around it."""

from collections.abc import Iterator

import numpy as np

from xladiff.auditing import Place
from xladiff.base import Array
from xladiff.ir import Dataflow, Op, Value, is_splat, uses
from xladiff.ops import Role, as_double, definition, format_of, hermitian, is_lower, narrow, routine_of, widen
from xladiff.triage.stability.runs.arithmetic import role_of
from xladiff.triage.stability.runs.paired_run import Execution
from xladiff.triage.stability.runs.trails import Site
from xladiff.triage.stability.samples import overflow_in_words, short

_DEPTH = 5  # how many ops away a constant, a status or the backward pass may stand
_ROOTS_AND_LOGARITHMS = ("log", "log2", "log_plus_one", "rsqrt", "sqrt")


def is_derivative(flow: Dataflow, op: Op, depth: int = _DEPTH) -> bool:
    """Whether the op belongs to a gradient.

    jax computes a derivative's factors beside the forward op, but only the backward pass reads them.
    """
    if Place.of(op).is_backward:
        return True
    if not depth or not op.location:
        return False
    neighbours = [flow.producers[value] for value in op.operands if value in flow.producers]
    neighbours += [reader for value in op.operands for reader in flow.readers[value]]
    has_forward_twin = any(
        other is not op and other.location == op.location and role_of(other) is Role.ELEMENTWISE
        for other in neighbours
    )
    readers = list(flow.consumers(op, lambda x: definition(x).is_rearranging and not Place.of(x).is_backward))
    return has_forward_twin and bool(readers) and all(is_derivative(flow, x, depth - 1) for x in readers)


def birth_reason(flow: Dataflow, site: Site) -> str:
    """Why this element is a NaN or an infinity, in words. It is empty if nothing more can be said."""
    op, owner, result = site.op, site.execution.owner, site.execution.results[0]
    if role_of(op) is Role.TRANSFORM:
        return _of_matrix(site.execution, site.index)
    if op.kind == "select":
        if any(flow.producers[value].kind == "gather" for value in op.operands if value in flow.producers):
            return "an index is out of bounds, and jax fills its place with NaN"
        if reports_failure(flow, owner):
            return "a factorization reports that it failed, and jax puts NaN in place of its result"
    operands = site.operands if role_of(op) is Role.ELEMENTWISE else []
    true, greatest = widen(result.precise).flat[site.index], format_of(result.element).greatest
    reasons = []
    if np.abs(true) > greatest and np.isfinite(true) and all(each.rounded[0] != 0 for each in operands):
        reasons.append(overflow_in_words(true, result.element))
    elif operands:
        reasons.append(_of_elements(op, [widen(each.rounded)[0] for each in operands]))
        last = operands[-1]
        if np.isfinite(true) and op.kind != "select" and last.rounded[0] != last.precise[0]:
            reasons.append(f"only rounding makes {short(last.rounded)} of {short(last.precise)}")
    if not np.isfinite(true) or (operands and operands[-1].rounded[0] == 0):
        reasons.append(next(_constant_hints(flow, owner, _DEPTH), ""))
    return "; ".join(filter(None, reasons))


def _constant_hints(flow: Dataflow, op: Op, depth: int) -> Iterator[str]:
    """jax rounds a Python number to the array's type at once, so what it was can only be guessed."""
    for value in op.operands:
        element, constant = value.type.element, constant_in(flow, value)
        if constant is not None and element.kind == "float" and element.bits <= 16:
            format, rounded = format_of(element), float(narrow(widen(constant), element))
            least = format.least_normal * format.roundoff
            if rounded == 0 and least > 1e-30 and op.kind in ("add", "maximum", "clamp"):
                known = f"of {short(constant)}" if constant else f"under {short(least)}, such as 1e-8,"
                yield f"the {op.kind} before it has a constant 0: an epsilon {known} is 0 in {element}"
            elif rounded == 1 and op.kind in ("power", "minimum", "clamp"):
                gap = f"{10 ** np.floor(np.log10(format.roundoff / 2)):g}"
                yield f"the {op.kind} has a constant 1, which is all that {element} keeps of 1 - {gap}"
            elif np.isinf(rounded) and format.greatest < 1e9:
                yield f"a constant is infinite, as a mask of -1e9 is in {element}"
    for producer in map(flow.producers.get, op.operands):
        if depth and producer is not None and not producer.regions:
            yield from _constant_hints(
                flow, producer, depth if definition(producer).is_rearranging else depth - 1
            )


def constant_in(flow: Dataflow, value: Value) -> Array | None:
    """The one number that fills the value, as it was before any cast. None if there is no such number."""
    op = flow.source(value, lambda each: definition(each).is_rearranging or each.kind == "convert")
    if op is None or op.literal is None or not op.literal.size or op.literal.dtype.kind == "c":
        return None
    return np.asarray(op.literal.flat[0]) if op.literal.size == 1 or is_splat(op.literal) else None


def reports_failure(flow: Dataflow, select: Op) -> bool:
    """Whether the select chooses by the status that a library routine returned."""
    pending = [select.operands[0]]
    for _ in range(2 * _DEPTH):
        ops = [flow.producers[value] for value in pending if value in flow.producers]
        if any(map(routine_of, ops)):
            return True
        pending = [value for op in ops for value in uses(op) if not value.type.element.is_inexact]
    return False


def _of_elements(op: Op, operands: list[Array]) -> str:
    first, last = operands[0], operands[-1]
    if op.kind == "select":
        return "it chooses a constant NaN"
    if op.kind in ("divide", "remainder") and last == 0:
        return "it divides 0 by 0" if first == 0 else "it divides by 0"
    if op.kind in ("add", "subtract") and np.isinf(operands).all():
        return "two infinities cancel, as they do in the softmax of a row that is all masked"
    if op.kind in _ROOTS_AND_LOGARITHMS and np.isrealobj(last):
        pole = -1 if op.kind == "log_plus_one" else 0
        return f"its operand is {'' if last == pole else 'less than '}{pole}"
    if op.kind == "power" and np.isrealobj(last) and first <= 0:
        return "it takes a fractional power of a negative number" if first else "0 has no negative power"
    return ""


def _of_matrix(execution: Execution, index: int) -> str:
    op, matrices, result = execution.op, execution.operands[0], execution.results[0].rounded
    routine = routine_of(op) or op.kind
    if routine in ("trsm", "triangular_solve", "getrf", "gtsv"):
        return "the matrix is singular, or so nearly that a pivot is 0"
    if routine not in ("potrf", "cholesky"):
        return "the routine fails on this operand"
    matrix = as_double(widen(matrices.rounded))[np.unravel_index(index, result.shape)[:-2]]
    least, greatest = np.linalg.eigvalsh(hermitian(matrix, is_lower(op)))[[0, -1]]
    noise = len(matrix) * format_of(matrices.element).roundoff * abs(greatest)
    hint = f", which is within the rounding of {matrices.element}: add a little to the diagonal"
    return (
        "the Cholesky factorization fails, since the matrix is not positive definite: its eigenvalues go "
        f"from {short(greatest)} down to {short(least)}{hint if abs(least) < noise else ''}"
    )
