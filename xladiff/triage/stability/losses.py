"""The ops that lose an output's digits.

A trail starts at an element that has lost its digits, and at each op steps back to the operand whose error
counts most. Each op is charged with the growth of the relative error from that operand to its result. An
error that shrinks again later, as when a value passes near zero, is charged to no op.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from xladiff.auditing import Place, is_finite
from xladiff.base import Array
from xladiff.ir import Op
from xladiff.ops import Role, format_of, widen
from xladiff.oracle import CALIBRATION
from xladiff.triage.stability.runs.arithmetic import Arithmetic, monoid_of, role_of
from xladiff.triage.stability.runs.digits import (
    Pair,
    Position,
    absolute_errors,
    lost_elements,
    relative_errors,
    typical_error,
)
from xladiff.triage.stability.runs.paired_run import Execution
from xladiff.triage.stability.runs.trails import RecordedRun, Site, Trail, spread_over

_MOST_TRAILS = 16
_MOST_TRAIL_STEPS = 40_000  # of all trails together, though each output gets at least one trail
_STEPS_PAST_THE_LOSS = 48  # a trail goes on this far once it has no error left, to find a narrowing cast
SIGNS = {"add": 1, "subtract": -1}  # of the second term


@dataclass(frozen=True)
class Link(Site):
    """A site on a trail, with the relative error on each side of it."""

    error_before: float  # of the operand that the trail goes on with
    error_after: float

    @property
    def is_narrowing_cast(self) -> bool:
        """A cast back to the type that the value came from, as in jax's sum of bf16, does not narrow it."""
        return self.op.kind == "convert" and self.execution.operands[0].bits > self.whole.bits

    @property
    def terms(self) -> Array | None:
        """The true values that the op adds up, if it is a sum of any form."""
        return _terms(self.op, [each.precise for each in self.operands])


@dataclass
class Loss:
    """What one op, or its copies in an unrolled loop, does to one element."""

    link: Link  # the execution that loses most
    first: Link  # the earliest that loses any
    last: Link  # the latest
    bits: float = 0.0  # lost in all executions together
    most_bits: float = 0.0  # lost in one
    own_rounding: float = 0.0  # the relative errors of its own roundings, added up, for an add or a subtract
    feeder: Link | None = None  # the last op before `link` on the trail that may round

    @property
    def error_before(self) -> float:
        return self.first.error_before

    @property
    def error_after(self) -> float:
        return self.last.error_after

    @property
    def is_gradual(self) -> bool:
        return self.most_bits < self.bits / 2


@dataclass
class _ErrorFollower:
    """Follows the largest error back, and charges each op on the way with the digits that it loses."""

    arithmetic: Arithmetic
    level: float  # the least relative error between here and the output
    floor: float  # the relative error that rounding to the output's type gives anyway
    losses: dict[Hashable, Loss] = field(default_factory=dict)
    casts: dict[Op, Link] = field(default_factory=dict)  # the narrowing casts on the trail
    _steps_left: int = _STEPS_PAST_THE_LOSS
    _fed: Loss | None = None  # the loss whose `feeder` is still to come

    def step_back(self, site: Site) -> Position | None:
        worst, error, previous = _worst_source(self.arithmetic, site), 0.0, None
        if worst is not None:
            operand, index = site.execution.operands[worst[0]], worst[1]
            error, previous = float(relative_errors(operand.item(index))[0]), (operand.origin, index)
        link = Link(site.execution, site.result, site.index, site.sources, error, self.level)
        if site.sources and len(site.sources[-1].indices) >= CALIBRATION.least_terms_for_chance:
            link = replace(link, error_before=_error_of_terms(link))
        if self._fed is not None and self.arithmetic.rounds(site.op):
            self._fed.feeder, self._fed = link, None
        if link.is_narrowing_cast:
            self.casts[site.execution.owner] = link
        if (level := max(link.error_before, self.floor)) < self.level:
            self._charge(link, math.log2(self.level / level))
            self.level = level
        if self.level <= self.floor:
            self._steps_left -= 1
        return previous if self._steps_left > 0 else None

    def instead_of_data(self, execution: Execution) -> Position | None:
        wrong = (x for x in execution.operands if not x.element.is_inexact and not x.is_exact)
        return next(((each.origin, int(absolute_errors(each).argmax())) for each in wrong), None)

    def _charge(self, link: Link, bits: float) -> None:
        loss = self.losses.setdefault(_source_key(link.execution.owner), Loss(link, link, link))
        loss.bits, loss.first = loss.bits + bits, link
        if bits > loss.most_bits:
            loss.link, loss.most_bits, loss.feeder, self._fed = link, bits, None, loss
        if (sign := SIGNS.get(link.op.kind)) is not None:
            (left, right), value = link.operands, link.value
            exact = widen(left.rounded).astype(value.precise.dtype) + sign * widen(right.rounded)
            loss.own_rounding += float(relative_errors(value._replace(precise=exact))[0])


def _terms(op: Op, operands: Sequence[Array]) -> Array | None:
    if role_of(op) is Role.CONTRACTION:
        return np.asarray(widen(operands[0]) * widen(operands[1]))
    is_sum = op.kind in (*SIGNS, "remainder") or monoid_of(op) == "add"
    return np.concatenate(list(map(widen, operands))) if is_sum else None


def _error_of_terms(link: Link) -> float:
    """The relative error of a long sum's terms together. The trail's own may be worse by chance."""
    op, operands = link.op, link.operands
    true, rounded = link.terms, _terms(op, [each.rounded for each in operands])
    if true is None or rounded is None:
        return link.error_before
    error, size = (np.square(np.abs(each)).sum() for each in (rounded - true, true))
    return float(np.fmin(link.error_before, np.sqrt(error / size)))


def _source_key(op: Op) -> Hashable:
    """A key that is the same for the copies of an op that a Python loop made."""
    return (op.name, op.location, Place.of(op).is_backward) if op.location else op


def _worst_source(arithmetic: Arithmetic, site: Site) -> tuple[int, int] | None:
    """The operand, and the flat index in it, whose error counts most. None if all sources are exact."""
    op, operands, sources = site.op, site.execution.operands, site.sources
    for at, operand in enumerate(operands):
        if role_of(op) is not Role.ELEMENTWISE and not operand.element.is_inexact and not operand.is_exact:
            return at, int(absolute_errors(operand).argmax())  # an index that was chosen wrongly
    inexact = [each for each in sources if len(each.indices) and not operands[each.operand].is_exact]
    if len(inexact) == 1 and len(inexact[0].indices) == 1:
        return inexact[0].operand, int(inexact[0].indices[0])
    values = {each.operand: operands[each.operand].at(each.indices) for each in sources}
    value = site.value
    effects = [(each, _effects(arithmetic, op, values, each.operand, value)) for each in inexact]
    if not any(effect.any() for _, effect in effects):  # as in the square of a value that should be 0
        effects = [(each, relative_errors(values[each.operand])) for each in inexact]
    source, effect = max(effects, key=lambda pair: pair[1].max(), default=(None, np.zeros(1)))
    return (source.operand, int(source.indices[effect.argmax()])) if source and effect.max() > 0 else None


def _effects(arithmetic: Arithmetic, op: Op, values: Mapping[int, Pair], at: int, result: Pair) -> Array:
    """How much the error of each element of operand `at` moves the result, up to a common factor."""
    role, own = role_of(op), values[at]
    if role is Role.ELEMENTWISE and op.kind not in SIGNS:
        mixed = [each.rounded if other == at else each.precise for other, each in values.items()]
        return absolute_errors(result._replace(rounded=arithmetic.precise(op, mixed, {}, True)[0]))
    gap = absolute_errors(own)
    if role is Role.CONTRACTION:
        return np.where(np.isinf(gap), gap, np.nan_to_num(gap * np.abs(widen(values[1 - at].precise))))
    if role is Role.TRANSFORM:
        return np.asarray(gap / (np.nan_to_num(np.abs(widen(own.precise))).max() or 1))
    if not arithmetic.rounds(op) and own.element == result.element:  # a maximum or a sort picks one element
        is_picked = (own.rounded == result.rounded) | (own.precise == result.precise)
        return np.where(is_picked | np.isinf(gap), gap, 0)
    return gap


@dataclass
class OpLosses:
    """One op's losses, on all the trails on which it matters."""

    losses: list[Loss] = field(default_factory=list)
    outputs: set[int] = field(default_factory=set)  # that those trails start from
    casts: dict[Op, Link] = field(default_factory=dict)  # the narrowing casts on them

    @property
    def bits(self) -> float:
        return sum(each.bits for each in self.losses)

    @property
    def typical(self) -> Loss:
        return sorted(self.losses, key=lambda each: each.bits)[len(self.losses) // 2]


def losses_by_op(
    recording: RecordedRun, lost: Mapping[int, Array], misled: Collection[int]
) -> list[OpLosses]:
    """The ops that lose the digits of the `lost` elements of each output, the worst first.

    The outputs that are `misled` are wrong because a loop or a branch took a wrong turn.
    """
    count = min(_MOST_TRAILS, _MOST_TRAIL_STEPS // max(recording.run.executions, 1))
    trails = []
    for at, indices in lost.items():
        value, turn = recording.outputs[at], recording.run.wrong_turn
        for index in spread_over(indices, max(1, count // len(lost))):
            start, index = (turn, 0) if turn and at in misled else (value, index)
            error = float(relative_errors(start.item(index))[0])
            follower = _ErrorFollower(recording.run.arithmetic, error, start.roundoff)
            trails.append(Trail(at, start.origin, index, follower))
    recording.trace_back(trails)
    return _without_overshadowed(_gathered(trails, recording, lost))


def _gathered(
    trails: Sequence[Trail[_ErrorFollower]], recording: RecordedRun, lost: Mapping[int, Array]
) -> list[OpLosses]:
    """The large losses of each op, from the trails whose worst loss is no matter of chance."""
    elements = sum(each.rounded.size for each in recording.outputs)
    found: dict[Hashable, OpLosses] = defaultdict(OpLosses)
    for trail in trails:
        losses, output = trail.follower.losses, recording.outputs[trail.output]
        worst = max(losses.values(), key=lambda each: each.bits, default=None)
        if worst is None or _is_chance(worst, output.most_error):
            continue
        harms_few = len(lost[trail.output]) < CALIBRATION.far_off_share * elements
        if is_finite(output.rounded) and _is_small_by_nature(worst.link, output.most_error, harms_few):
            continue
        for key, loss in losses.items():
            if loss.bits >= max(worst.bits / 2, math.log2(CALIBRATION.least_magnification)):
                found[key].losses.append(loss)
                found[key].outputs.add(trail.output)
                found[key].casts |= trail.follower.casts
    return list(found.values())


def _without_overshadowed(found: Sequence[OpLosses]) -> list[OpLosses]:
    """The worst first, and without an op whose outputs all suffer far more from others."""
    kept: list[OpLosses] = []
    for each in sorted(found, key=lambda each: -each.bits):
        far_worse = [other for other in kept if other.bits > CALIBRATION.overshadowing_factor * each.bits]
        if each.outputs - {output for other in far_worse for output in other.outputs}:
            kept.append(each)
    return kept


def _is_chance(loss: Loss, limit: float) -> bool:
    """Whether the op only had an element near zero, as some must be, which later ops then magnified."""
    link = loss.last if loss.is_gradual else loss.link
    result = link.whole
    if not result.element.is_inexact or role_of(link.op) is Role.TRANSFORM:
        return False
    value = link.value
    size = np.abs(widen(value.precise))[0]
    if not np.isfinite(value.rounded[0]) or size < format_of(value.element).least_normal:
        return False
    if typical_error(result) > CALIBRATION.least_magnification * max(loss.error_before, value.roundoff):
        return False
    return not len(lost_elements(result, min(limit, link.error_after / 2), any_share=True))


def _is_small_by_nature(link: Link, limit: float, harms_few: bool) -> bool:
    """Whether the op is a sum that has no digits to lose.

    Some sums truly are zero, as the gradient of a bias before a norm is. And a lone sum of many terms of
    either sign may come out small by chance. `harms_few` says that very few output elements are lost.
    """
    if (terms := link.terms) is None:
        return False
    value, norm = link.value, np.sqrt(np.square(np.abs(terms)).sum())
    size = np.abs(value.precise[0])
    if size < CALIBRATION.zero_margin * 2.0**-value.precise_bits * np.abs(terms).sum():
        return True
    if len(terms) < CALIBRATION.least_terms_for_chance or size > norm:
        return False
    if harms_few and Place.of(link.execution.owner).is_backward:
        return True
    is_lone = len(lost_elements(link.whole, limit, any_share=True)) <= 2
    return is_lone and bool(norm < CALIBRATION.chance_factor * CALIBRATION.lone_chance_factor * size)
