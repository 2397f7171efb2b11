"""Where the NaNs and infinities of the outputs are born, found by going back from the outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing import Nonfinite
from xladiff.base import Array
from xladiff.ir import Dataflow
from xladiff.ops import Role, widen
from xladiff.triage.stability.birth_reasons import birth_reason, constant_in, is_derivative, reports_failure
from xladiff.triage.stability.runs.arithmetic import role_of
from xladiff.triage.stability.runs.digits import Position
from xladiff.triage.stability.runs.nan_watch import NanWatch
from xladiff.triage.stability.runs.paired_run import Execution
from xladiff.triage.stability.runs.trails import RecordedRun, Site, Trail, spread_over
from xladiff.triage.stability.samples import Numbering, sample_finding

_MOST_TRAILS = 64
_MOST_TRAIL_STEPS = 100_000


@dataclass
class _NonfiniteFollower:
    """Follows a NaN or an infinity back, and keeps the earliest site of each kind that it has met."""

    flow: Dataflow
    watch: NanWatch
    birth: Site | None = None  # where it is made from finite operands
    first_nan: Site | None = None  # where an infinity becomes a NaN
    leak: Site | None = None  # where it is multiplied by zero, as if that masked it
    choice: Site | None = None  # the select that took it, if only casts lie between that and here

    def step_back(self, site: Site) -> Position | None:
        op, execution, sources = site.op, site.execution, site.sources
        if not op.operands:  # a constant
            return None
        values = [widen(each.rounded) for each in site.operands]
        if op.kind == "select":
            self.choice = site
            return self._through_select(site, 1 if values[0][0] else 2)
        if op.kind == "bitcast_convert":
            nan = self.watch.nan_behind(execution.operands[0], site.index)
            if nan is not None:
                return nan
        self.choice = self.choice if op.kind == "convert" else None
        for test in (np.isnan, np.isinf):
            carriers = [at for at, array in enumerate(values) if test(array).any()]
            if not carriers:
                continue
            at = min(carriers, key=lambda at: execution.operands[sources[at].operand].origin)  # the oldest
            term = int(test(values[at]).argmax())
            if test is np.isinf and np.isnan(site.value.rounded[0]):
                self.first_nan = site
            is_product = op.kind == "multiply" or role_of(op) is Role.CONTRACTION
            if (is_product or (op.kind == "divide" and at == 1)) and values[1 - at][term] == 0:
                self.leak = site
            return execution.operands[sources[at].operand].origin, int(sources[at].indices[term])
        self.birth = site
        return None

    def instead_of_data(self, execution: Execution) -> None:
        return None

    def _through_select(self, site: Site, taken: int) -> Position:
        """jax's functions often answer a NaN, or a routine's failure, by choosing a constant NaN."""
        owner, operands = site.execution.owner, site.execution.operands
        if constant_in(self.flow, site.op.operands[taken]) is not None:
            other = operands[3 - taken]
            if reports_failure(self.flow, owner) and (is_nan := np.isnan(other.rounded)).any():
                return other.origin, int(is_nan.argmax())
            if found := self.watch.nan_behind(operands[0], site.index if operands[0].rounded.ndim else 0):
                self.choice = None
                return found
        return operands[taken].origin, site.index


def traced_birth(
    flow: Dataflow, recording: RecordedRun, watch: NanWatch, nonfinite: Mapping[int, Array], number: Numbering
) -> Nonfinite | None:
    """The earliest birth of these flat elements of each output. None if they were only passed on."""
    count = min(_MOST_TRAILS, _MOST_TRAIL_STEPS // max(recording.run.executions, 1))
    trails = [
        Trail(output, recording.outputs[output].origin, index, _NonfiniteFollower(flow, watch))
        for output, indices in nonfinite.items()
        for index in spread_over(indices, max(1, count // len(nonfinite)))
    ]
    return _earliest(flow, recording, trails, number)


def swallowed_birth(
    flow: Dataflow, recording: RecordedRun, watch: NanWatch, number: Numbering
) -> Nonfinite | None:
    """The birth of a NaN that an argmax or a cast turned into an integer, which hides its harm."""
    if watch.swallowed is None:
        return None
    owner, position = watch.swallowed
    trail = Trail(0, *position, _NonfiniteFollower(flow, watch))
    born = _earliest(flow, recording, [trail], number)
    if born is None or trail.follower.birth is None:  # a constant NaN is put there on purpose
        return None
    name = f"{owner.kind} from {owner.location}" if owner.location else owner.kind
    evidence = "; ".join(filter(None, [born.op.evidence, f"the {name} then makes an integer of it"]))
    return replace(born, op=replace(born.op, evidence=evidence, outputs=()))


def _earliest(
    flow: Dataflow, recording: RecordedRun, trails: Sequence[Trail[_NonfiniteFollower]], number: Numbering
) -> Nonfinite | None:
    recording.trace_back(trails)
    sites = [(site, trail) for trail in trails if (site := _birthplace(trail))]
    if not sites:
        return None
    site, trail = min(sites, key=lambda each: each[0].execution.number)
    owner, leak, masking = site.execution.owner, trail.follower.leak, None
    if site is leak:
        what = "NaN" if any(np.isnan(x.rounded).any() for x in site.execution.operands) else "infinity"
        whence = "that was given as an input" if trail.is_at_input else "that is a constant"
        reason = f"a zero does not mask the {what} {whence}, since their product is NaN"
    else:
        reason = birth_reason(flow, site)
        if leak is not None:
            masking = sample_finding(leak, "a zero does not mask it, since their product is NaN", number)
    outputs = {each.output for other, each in sites if other.execution.owner is owner}
    op = replace(sample_finding(site, reason, number), outputs=tuple(sorted(outputs)))
    kind = "inf" if np.isinf(site.value.rounded[0]) else "nan"
    return Nonfinite(op, kind, "program", leak=masking, is_derivative=is_derivative(flow, owner))


def _birthplace(trail: Trail[_NonfiniteFollower]) -> Site | None:
    """The site to report for a finished trail. An infinite constant is a mask, and so no birth."""
    follower, choice = trail.follower, trail.follower.choice
    if follower.birth or follower.first_nan or trail.is_at_input:
        return follower.birth or follower.first_nan or follower.leak
    return choice if choice and np.isnan(choice.value.rounded[0]) else follower.leak
