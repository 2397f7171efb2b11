"""What kind of loss an op's is, in a sentence."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from xladiff.ir.graph import Op
from xladiff.ops.definition import Role
from xladiff.ops.library_calls import routine_of
from xladiff.ops.precision import format_of, widen
from xladiff.triage.stability.birth_reasons import ProgramFacts
from xladiff.triage.stability.findings import LossKind, UnstableOp
from xladiff.triage.stability.losses import SIGNS, Culprit, Link, Loss
from xladiff.triage.stability.runs.arithmetic import role_of
from xladiff.triage.stability.runs.digits import as_digits, gaps, relative_errors
from xladiff.triage.stability.samples import Numbering, overflow_in_words, sample_finding, short

_LEAST_CANCELLATION = 4  # the size of the terms over that of their sum
_MOST_ABSORBED = 1 / 16  # the smaller term over the larger
_SUMS = Role.CONTRACTION, Role.COMBINING


def described(
    culprit: Culprit, widened: Collection[Op], facts: ProgramFacts, number: Numbering
) -> list[UnstableOp]:
    """The op, after any cast that dropped what it needs. `widened` are the ops of the remedy."""
    loss, outputs = culprit.typical, tuple(sorted(culprit.outputs))

    def found(link: Link, kind: LossKind, evidence: str, before: float, after: float) -> UnstableOp:
        op = sample_finding(link.execution, link.result, link.index, evidence, number)
        given = min((each.bits for each in link.operands if each.element.is_inexact), default=53)
        digits = as_digits(before, given), as_digits(after, link.value.bits)
        return UnstableOp(
            replace(op, outputs=outputs),
            kind,
            *digits,
            is_derivative=facts.is_derivative(link.execution.owner),
        )

    link, (kind, evidence) = loss.link, _kind_of(loss)
    if kind is LossKind.AMPLIFICATION and not loss.is_gradual and loss.feeder and _needs_the_small_term(loss):
        link, kind = loss.feeder, LossKind.ABSORPTION
        evidence = f"{_absorption(link)}, and {_name(loss.link)} then needs it"
    ops = [found(link, kind, evidence, loss.error_before, loss.error_after)]
    for op, cast in culprit.casts.items():
        if op in widened and op is not link.execution.owner:
            evidence = (
                f"{cast.value.element} drops digits of {short(cast.value.precise)} that {_name(link)} needs"
            )
            after = float(relative_errors(cast.value)[0])
            return [found(cast, LossKind.CAST, evidence, cast.error_before, after), *ops]
    return ops


def _name(link: Link) -> str:
    return f"the {link.execution.op.kind.removeprefix('chlo.')}"


def _kind_of(loss: Loss) -> tuple[LossKind, str]:
    link = loss.link
    op, value = link.execution.op, link.value
    if (ranged := _out_of_range(link)) is not None:
        return (LossKind.CAST, ranged[1]) if link.is_narrowing_cast else ranged
    if op.kind == "convert":
        return (
            LossKind.CAST,
            f"the cast to {value.element} makes {short(value.rounded)} of {short(value.precise)}",
        )
    if routine_of(op) or op.kind in ("cholesky", "triangular_solve"):
        if not np.isfinite(value.rounded[0]):
            return LossKind.ILL_CONDITIONED, f"the matrix is too near to a singular one for {value.element}"
        return LossKind.ILL_CONDITIONED, f"the matrix magnifies rounding errors at least {_times(loss)}"
    if loss.is_gradual:
        if loss.own_rounding > (loss.error_after - loss.error_before) / 4 and _absorbs(link):
            return LossKind.ABSORPTION, f"{_absorption(link)}, and such losses add up over many steps"
        first, last = (gaps(each.value)[0] for each in (loss.first, loss.last))
        # The error stays as it is while the value shrinks.
        if link.terms is not None and last < first * 2 ** (loss.bits / 2):
            return (
                LossKind.CANCELLATION,
                f"step by step, far larger terms cancel to {short(loss.last.value.precise)}",
            )
        return LossKind.AMPLIFICATION, f"errors grow from step to step, here {_times(loss)} in all"
    terms = link.terms
    if terms is not None and _cancels(link):
        size, left = short(np.abs(terms).max()), short(value.precise)
        return (
            LossKind.CANCELLATION,
            f"terms as large as {size} cancel to {left}, which their rounding swamps",
        )
    if terms is not None:
        return (
            LossKind.ABSORPTION,
            f"its {len(terms):,} terms are added in {value.element}, which loses the small",
        )
    if role_of(op) is Role.TRANSFORM:
        return (
            LossKind.CANCELLATION,
            f"this element, {short(value.precise)}, is what is left of far larger ones",
        )
    return LossKind.AMPLIFICATION, f"at this operand, it magnifies a rounding error at least {_times(loss)}"


def _times(loss: Loss) -> str:
    return f"{float(f'{2**loss.bits:.1g}'):,.0f} times"


def _out_of_range(link: Link) -> tuple[LossKind, str] | None:
    value = link.value
    if not value.element.is_inexact:
        return None
    format, size, true = format_of(value.element), np.abs(widen(value.precise))[0], short(value.precise)
    if size > format.greatest:
        return LossKind.OVERFLOW, overflow_in_words(value.precise, value.element)
    if (
        np.isinf(value.rounded[0])
        and link.error_before < link.error_after / 2
        and role_of(link.execution.op) in _SUMS
    ):
        return LossKind.OVERFLOW, f"the true value is {true}, but a partial result overflows {value.element}"
    if 0 < size < format.least_normal and link.error_before < link.error_after / 2 and not _cancels(link):
        least = short(format.least_normal)
        return (
            LossKind.UNDERFLOW,
            f"the true value is {true}, and {value.element} loses what is under {least}",
        )
    return None


def _cancels(link: Link) -> bool:
    terms = link.terms
    return terms is not None and np.abs(terms).sum() > _LEAST_CANCELLATION * np.abs(link.value.precise[0])


def _absorbs(link: Link) -> bool:
    if link.execution.op.kind not in SIGNS:
        return False
    small, large = sorted(np.abs(widen(each.precise))[0] for each in link.operands)
    return bool(0 < small < _MOST_ABSORBED * large)


def _needs_the_small_term(loss: Loss) -> bool:
    """As log(1 + x) does: the result is about as wrong as what the add before it kept of x."""
    if loss.feeder is None or not _absorbs(loss.feeder):
        return False
    small = min(np.abs(widen(each.precise))[0] for each in loss.feeder.operands)
    return bool(gaps(loss.feeder.value)[0] > _MOST_ABSORBED * loss.error_after * small)


def _absorption(link: Link) -> str:
    small, large = sorted((each.rounded for each in link.operands), key=lambda x: np.abs(widen(x))[0])
    return f"beside {short(large)}, {link.value.element} keeps little or nothing of {short(small)}"
