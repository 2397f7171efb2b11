"""The kind of an op's loss, such as cancellation or overflow, and a sentence that explains it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from xladiff.ir import Dataflow, Op
from xladiff.ops import Role, format_of, routine_of, widen
from xladiff.oracle import CALIBRATION
from xladiff.triage.stability.birth_reasons import is_derivative
from xladiff.triage.stability.findings import LossKind, UnstableOp
from xladiff.triage.stability.losses import SIGNS, Link, Loss, OpLosses
from xladiff.triage.stability.runs.arithmetic import role_of
from xladiff.triage.stability.runs.digits import DOUBLE_BITS, absolute_errors, as_digits, relative_errors
from xladiff.triage.stability.samples import Numbering, overflow_in_words, sample_finding, short

_SUMS = Role.CONTRACTION, Role.COMBINING


def described(
    losses: OpLosses, widened: Collection[Op], flow: Dataflow, number: Numbering
) -> list[UnstableOp]:
    """The finding for the op. A cast that dropped what the op needs comes first, if it is `widened` too."""
    loss, outputs = losses.typical, tuple(sorted(losses.outputs))

    def found(link: Link, kind: LossKind, evidence: str, before: float, after: float) -> UnstableOp:
        op = replace(sample_finding(link, evidence, number), outputs=outputs)
        bits = min((each.bits for each in link.operands if each.element.is_inexact), default=DOUBLE_BITS)
        digits = as_digits(before, bits), as_digits(after, link.value.bits)
        return UnstableOp(op, kind, *digits, is_derivative=is_derivative(flow, link.execution.owner))

    link = loss.link
    kind, evidence = _kind_of(loss)
    if kind is LossKind.AMPLIFICATION and not loss.is_gradual and loss.feeder and _needs_the_small_term(loss):
        link, kind = loss.feeder, LossKind.ABSORPTION
        evidence = f"{_absorption(link)}, and {_name(loss.link)} then needs it"
    main = found(link, kind, evidence, loss.error_before, loss.error_after)
    for op, cast in losses.casts.items():
        if op in widened and op is not link.execution.owner:
            value = cast.value
            evidence = f"{value.element} drops digits of {short(value.precise)} that {_name(link)} needs"
            after = float(relative_errors(value)[0])
            return [found(cast, LossKind.CAST, evidence, cast.error_before, after), main]
    return [main]


def _name(link: Link) -> str:
    return f"the {link.op.kind.removeprefix('chlo.')}"


def _kind_of(loss: Loss) -> tuple[LossKind, str]:
    link = loss.link
    op, value, terms = link.op, link.value, link.terms
    element, true = value.element, short(value.precise)
    if (ranged := _out_of_range(link)) is not None:
        return (LossKind.CAST, ranged[1]) if link.is_narrowing_cast else ranged
    if op.kind == "convert":
        return LossKind.CAST, f"the cast to {element} makes {short(value.rounded)} of {true}"
    if routine_of(op) or op.kind in ("cholesky", "triangular_solve"):
        if not np.isfinite(value.rounded[0]):
            return LossKind.ILL_CONDITIONED, f"the matrix is too near to a singular one for {element}"
        return LossKind.ILL_CONDITIONED, f"the matrix magnifies rounding errors at least {_times(loss)}"
    if loss.is_gradual:
        return _gradual_kind(loss)
    if terms is not None and _cancels(link):
        size = short(np.abs(terms).max())
        return (
            LossKind.CANCELLATION,
            f"terms as large as {size} cancel to {true}, which their rounding swamps",
        )
    if terms is not None:
        return LossKind.ABSORPTION, f"its {len(terms):,} terms are added in {element}, which loses the small"
    if role_of(op) is Role.TRANSFORM:
        return LossKind.CANCELLATION, f"this element, {true}, is what is left of far larger ones"
    return LossKind.AMPLIFICATION, f"at this operand, it magnifies a rounding error at least {_times(loss)}"


def _gradual_kind(loss: Loss) -> tuple[LossKind, str]:
    if loss.own_rounding > (loss.error_after - loss.error_before) / 4 and _absorbs(loss.link):
        return LossKind.ABSORPTION, f"{_absorption(loss.link)}, and such losses add up over many steps"
    first, last = (absolute_errors(each.value)[0] for each in (loss.first, loss.last))
    # In a cancellation the absolute error stays about as it is, while the value shrinks.
    if loss.link.terms is not None and last < first * 2 ** (loss.bits / 2):
        true = short(loss.last.value.precise)
        return LossKind.CANCELLATION, f"step by step, far larger terms cancel to {true}"
    return LossKind.AMPLIFICATION, f"errors grow from step to step, here {_times(loss)} in all"


def _times(loss: Loss) -> str:
    return f"{float(f'{2**loss.bits:.1g}'):,.0f} times"


def _out_of_range(link: Link) -> tuple[LossKind, str] | None:
    value = link.value
    if not value.element.is_inexact:
        return None
    format, size, true = format_of(value.element), np.abs(widen(value.precise))[0], short(value.precise)
    if size > format.greatest:
        return LossKind.OVERFLOW, overflow_in_words(value.precise, value.element)
    if link.error_before >= link.error_after / 2:  # the operand was about as wrong already
        return None
    if np.isinf(value.rounded[0]) and role_of(link.op) in _SUMS:
        return LossKind.OVERFLOW, f"the true value is {true}, but a partial result overflows {value.element}"
    if 0 < size < format.least_normal and not _cancels(link):
        limit = f"{value.element} loses what is under {short(format.least_normal)}"
        return LossKind.UNDERFLOW, f"the true value is {true}, and {limit}"
    return None


def _cancels(link: Link) -> bool:
    terms, total = link.terms, np.abs(link.value.precise[0])
    return terms is not None and np.abs(terms).sum() > CALIBRATION.least_cancellation * total


def _absorbs(link: Link) -> bool:
    if link.op.kind not in SIGNS:
        return False
    small, large = sorted(np.abs(widen(each.precise))[0] for each in link.operands)
    return bool(0 < small < CALIBRATION.most_absorbed_share * large)


def _needs_the_small_term(loss: Loss) -> bool:
    """Whether the result is about as wrong as what the add before it kept of x, as in log(1 + x)."""
    if loss.feeder is None or not _absorbs(loss.feeder):
        return False
    small = min(np.abs(widen(each.precise))[0] for each in loss.feeder.operands)
    error = absolute_errors(loss.feeder.value)[0]
    return bool(error > CALIBRATION.most_absorbed_share * loss.error_after * small)


def _absorption(link: Link) -> str:
    small, large = sorted((each.rounded for each in link.operands), key=lambda x: np.abs(widen(x))[0])
    return f"beside {short(large)}, {link.value.element} keeps little or nothing of {short(small)}"
