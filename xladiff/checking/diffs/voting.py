"""Which answer the evidence favours, when backends disagree."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from xladiff.base import Array, Rounding, XladiffError, identical
from xladiff.checking.backend_outputs import BackendOutput
from xladiff.checking.preparing import Prepared
from xladiff.checking.rounding.by_envelope import WORKER, BySpec, Effort, assess, compare_with_spec
from xladiff.checking.rounding.golden import golden_side
from xladiff.checking.rounding.strategy import Side, settle
from xladiff.checking.rounding.verdicts import Assessed
from xladiff.model import BackendProfile
from xladiff.ops import FloatModel, SpecFreedom
from xladiff.oracle import Assessment
from xladiff.runtime import Session, float_model


@dataclass(frozen=True)
class Group:
    """Backends that gave identical bits."""

    members: tuple[BackendOutput, ...]
    assessment: Assessment

    @property
    def outputs(self) -> tuple[Array, ...]:
        return self.members[0].outputs

    @property
    def assessed(self) -> Assessed:
        return Assessed(self.outputs, self.assessment)

    @property
    def families(self) -> set[str]:
        return {member.identity.family for member in self.members}

    @property
    def profiles(self) -> list[BackendProfile]:
        return [member.identity.profile for member in self.members]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(str(member.backend) for member in self.members)

    @property
    def is_within(self) -> bool:
        return self.assessment.rounding is Rounding.WITHIN

    @property
    def is_beyond(self) -> bool:
        return self.assessment.rounding is Rounding.BEYOND

    @property
    def shares_a_fault(self) -> bool:
        """Whether all members are wrong. A compiler that is merely inaccurate in all its modes is not."""
        return self.assessment.misses_exact or (self.assessment.misses_finite and len(self.families) > 1)

    def __str__(self) -> str:
        return " and ".join(self.names)


def group(
    session: Session, prepared: Prepared, answers: Sequence[BackendOutput]
) -> tuple[list[Group], Assessment | None]:
    """The groups of equal answers, the most independent first, and the assessment of the golden."""
    alike: list[list[BackendOutput]] = []
    for answer in answers:
        found = next((each for each in alike if identical(each[0].outputs, answer.outputs)), None)
        if found is None:
            alike.append([answer])
        else:
            found.append(answer)
    if not alike:
        return [], None
    sides = [_side(session, prepared, members) for members in alike]
    if prepared.expected:
        golden = golden_side(session, prepared, _most_lenient(side.model for side in sides))
        sides.append(next((side for side in sides if identical(side.outputs, golden.outputs)), golden))
    if prepared.allows_rounding:
        assessments = settle(session, prepared, sides, range(len(prepared.program.outputs)))
    else:
        pairs = [(side.outputs, side.model) for side in sides]
        assessments = assess(session, prepared.program, prepared.inputs, pairs, Effort.UNASKED)
    groups = sorted(map(Group, map(tuple, alike), assessments), key=lambda found: -len(found.families))
    return groups, assessments[-1] if prepared.expected else None


def _side(session: Session, prepared: Prepared, members: Sequence[BackendOutput]) -> Side:
    """Uses the members' most lenient model. The reference is the preferred origin, as it needs no audit."""
    model = _most_lenient(float_model(session, member.backend, prepared.program) for member in members)
    origin = min(members, key=lambda member: not member.identity.profile.is_reference).backend
    return Side(members[0].outputs, model, lambda _: origin)


def _most_lenient(models: Iterable[FloatModel]) -> FloatModel:
    return max(models, key=lambda model: model.leniency)


@dataclass(frozen=True)
class Vote:
    winner: Group | None
    losers: tuple[Group, ...]
    reason: str
    notes: tuple[str, ...] = ()


def vote(session: Session, prepared: Prepared, groups: Sequence[Group]) -> Vote:
    """What is beyond rounding loses to what is within. Otherwise a majority decides, if there is one."""
    within, beyond = [g for g in groups if g.is_within], [g for g in groups if g.is_beyond]
    if within and beyond:
        names = " and ".join(map(str, beyond))
        how = (
            "wrong in exact arithmetic"
            if all(g.assessment.misses_exact for g in beyond)
            else "beyond rounding"
        )
        reason = f"{names}: {how}, where {within[0]} {'are' if len(within[0].members) > 1 else 'is'} not"
        found = Vote(within[0], tuple(beyond), reason)
        if not any(g.assessment.misses_exact or not g.assessment.misses_finite for g in beyond):
            return found
        return replace(found, notes=_notes(_by_spec(session, prepared, [within[0], *beyond])))
    if prepared.allows_rounding and len(within) == len(groups):
        return Vote(groups[0], (), "they differ only by rounding")
    by_spec = _by_spec(session, prepared, groups)
    winner, reason = _majority(groups, prepared.program.has_floats, by_spec)
    if len(within) == len(groups) and prepared.program.has_floats and winner is None:
        reason += "; all are within rounding, which --allow rounding passes"
    return Vote(winner, tuple(groups[1:]) if winner else (), reason, _notes(by_spec))


def _by_spec(session: Session, prepared: Prepared, groups: Sequence[Group]) -> BySpec | None:
    with contextlib.suppress(XladiffError):
        answers = [found.outputs for found in groups]
        return session.reader(WORKER).apply(
            compare_with_spec, prepared.program, prepared.inputs, answers, Effort.UNASKED.value
        )
    return None


def _notes(by_spec: BySpec | None) -> tuple[str, ...]:
    listed = [freedom.value for freedom in SpecFreedom if by_spec and freedom in by_spec.freedoms]
    return (f"on the way to the elements that differ, {'; '.join(listed)}",) if listed else ()


def _majority(groups: Sequence[Group], has_floats: bool, by_spec: BySpec | None) -> tuple[Group | None, str]:
    first, second = groups[:2]
    if by_spec is not None and by_spec.are_equal:
        return None, "only what the spec leaves open differs: a NaN's payload, or the sign of a zero"
    if len(first.families) == len(second.families):
        shared = [found for found in groups if len(found.members) > len(found.families)]
        aside = f" ({shared[0]} are one witness)" if shared and len(shared[0].families) == 1 else ""
        return None, f"there is no majority of independent backends{aside}"
    if has_floats and all(profile.uses_llvm for profile in first.profiles):
        return None, f"{first} agree, but XLA and IREE share float habits, so they do not outvote {second}"
    for other, agrees in zip(groups[1:], by_spec.agrees[1:] if by_spec else (), strict=False):
        if agrees:
            return None, f"{first} agree, but exact arithmetic sides with {other}"
    return first, f"{first} agree, and are independent"
