"""Where the NaNs and infinities of the outputs are born. Those that reach no output are never met."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing.findings import Finding, Nonfinite
from xladiff.base.values.types import Array
from xladiff.ops.definition import Role
from xladiff.ops.precision import widen
from xladiff.triage.stability.birth_reasons import ProgramFacts
from xladiff.triage.stability.runs.arithmetic import role_of
from xladiff.triage.stability.runs.digits import Position
from xladiff.triage.stability.runs.nan_watch import NanWatch
from xladiff.triage.stability.runs.paired_run import Execution
from xladiff.triage.stability.runs.sources import OperandElements
from xladiff.triage.stability.runs.trails import RecordedRun, Trail, spread_over
from xladiff.triage.stability.samples import Numbering, sample_finding

_MOST_TRAILS = 64
_MOST_TRAIL_STEPS = 100_000


@dataclass(frozen=True)
class _Site:
    execution: Execution
    result: int
    index: int

    @property
    def value(self) -> Array:
        return np.asarray(self.execution.results[self.result].rounded.flat[self.index])

    def finding(self, evidence: str, number: Numbering) -> Finding:
        return sample_finding(self.execution, self.result, self.index, evidence, number)


@dataclass
class _NonfiniteFollower:
    """Each site is the earliest of its kind so far."""

    facts: ProgramFacts
    watch: NanWatch
    birth: _Site | None = None  # makes it from finite operands
    first_nan: _Site | None = None  # makes a NaN from an infinity
    leak: _Site | None = None  # multiplies it by zero, as if that masked it
    choice: _Site | None = None  # the select that took it, if nothing else has been computed since

    def step_back(
        self, execution: Execution, result: int, index: int, sources: Sequence[OperandElements]
    ) -> Position | None:
        op, site = execution.op, _Site(execution, result, index)
        if not op.operands:  # a constant
            return None
        values = [widen(execution.operands[each.operand].at(each.indices).rounded) for each in sources]
        if op.kind == "select":
            self.choice = site
            return self._through_select(site, 1 if values[0][0] else 2)
        if op.kind == "bitcast_convert" and (found := self.watch.nan_behind(execution.operands[0], index)):
            return found
        self.choice = self.choice if op.kind == "convert" else None
        for test in (np.isnan, np.isinf):
            terms = [(at, int(test(x).argmax())) for at, x in enumerate(values) if test(x).any()]
            if not terms:
                continue
            at, term = min(terms, key=lambda each: execution.operands[sources[each[0]].operand].origin)
            if test is np.isinf and np.isnan(site.value):
                self.first_nan = site
            is_product = op.kind == "multiply" or role_of(op) is Role.CONTRACTION
            if (is_product or (op.kind == "divide" and at == 1)) and values[1 - at][term] == 0:
                self.leak = site
            return execution.operands[sources[at].operand].origin, int(sources[at].indices[term])
        self.birth = site
        return None

    def instead_of_data(self, execution: Execution) -> None:
        return None

    def _through_select(self, site: _Site, taken: int) -> Position:
        """jax's functions often answer a NaN, or a routine's failure, by choosing a constant NaN."""
        owner, operands = site.execution.owner, site.execution.operands
        if self.facts.constant(site.execution.op.operands[taken]) is not None:
            other = operands[3 - taken]
            if self.facts.reports_failure(owner) and (is_nan := np.isnan(other.rounded)).any():
                return other.origin, int(is_nan.argmax())
            if found := self.watch.nan_behind(operands[0], site.index * bool(operands[0].rounded.ndim)):
                self.choice = None
                return found
        return operands[taken].origin, site.index


def traced_birth(
    facts: ProgramFacts,
    recording: RecordedRun,
    watch: NanWatch,
    nonfinite: Mapping[int, Array],
    number: Numbering,
) -> Nonfinite | None:
    """`nonfinite` has the flat indices to go back from, by output. None if all come straight from outside."""
    count = min(_MOST_TRAILS, _MOST_TRAIL_STEPS // max(recording.run.executions, 1))
    trails = [
        Trail(output, recording.outputs[output].origin, index, _NonfiniteFollower(facts, watch))
        for output, indices in nonfinite.items()
        for index in spread_over(indices, max(1, count // len(nonfinite)))
    ]
    return _earliest(facts, recording, trails, number)


def swallowed_birth(
    facts: ProgramFacts, recording: RecordedRun, watch: NanWatch, number: Numbering
) -> Nonfinite | None:
    """An argmax or a cast makes an integer of a NaN, which then does its harm unseen."""
    if watch.swallowed is None:
        return None
    owner, position = watch.swallowed
    trail = Trail(0, *position, _NonfiniteFollower(facts, watch))
    born = _earliest(facts, recording, [trail], number)
    if born is None or trail.follower.birth is None:  # a constant NaN is put there on purpose
        return None
    at = f" from {owner.location}" * bool(owner.location)
    evidence = "; ".join(
        filter(None, [born.op.evidence, f"the {owner.kind}{at} then makes an integer of it"])
    )
    return replace(born, op=replace(born.op, evidence=evidence, outputs=()))


def _earliest(
    facts: ProgramFacts,
    recording: RecordedRun,
    trails: Sequence[Trail[_NonfiniteFollower]],
    number: Numbering,
) -> Nonfinite | None:
    recording.trace_back(trails)
    sites = [(site, trail) for trail in trails if (site := _birthplace(trail))]
    if not sites:
        return None
    site, trail = min(sites, key=lambda each: each[0].execution.number)
    outputs = {each.output for other, each in sites if other.execution.owner is site.execution.owner}
    follower, given = (
        trail.follower,
        "that was given as an input" if trail.is_at_input else "that is a constant",
    )
    if site is follower.leak:
        reason = f"a zero does not mask the {_what_enters(site)} {given}, since their product is NaN"
    else:
        reason = facts.reason(site.execution, site.index)
    return _born(facts, site, None if site is follower.leak else follower.leak, reason, number, outputs)


def _birthplace(trail: Trail[_NonfiniteFollower]) -> _Site | None:
    """An infinite constant is a mask, which is meant. So is a NaN that is put in the outputs as padding."""
    follower = trail.follower
    if follower.birth or follower.first_nan or trail.is_at_input:
        return follower.birth or follower.first_nan or follower.leak
    choice = follower.choice
    is_nan = choice and np.isnan(choice.value)
    return choice if is_nan else follower.leak


def _what_enters(site: _Site) -> str:
    arrays = [each.rounded for each in site.execution.operands]
    return "NaN" if any(np.isnan(each).any() for each in arrays) else "infinity"


def _born(
    facts: ProgramFacts, site: _Site, leak: _Site | None, reason: str, number: Numbering, outputs: set[int]
) -> Nonfinite:
    op = replace(site.finding(reason, number), outputs=tuple(sorted(outputs)))
    masked = leak.finding("a zero does not mask it, since their product is NaN", number) if leak else None
    kind = "inf" if np.isinf(site.value) else "nan"
    return Nonfinite(
        op, kind, "program", leak=masked, is_derivative=facts.is_derivative(site.execution.owner)
    )
