"""What a worker gets of one exposed run, and what it finds in it."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from xladiff.auditing.findings import Finding, Nonfinite, Place
from xladiff.auditing.isolation import Isolated
from xladiff.base import Array, Rounding
from xladiff.ir import Op, Value
from xladiff.model import Testcase
from xladiff.oracle import Cause

_FAULTS_KEPT, _OTHERS_KEPT = 8, 2


@dataclass(frozen=True)
class Trace:
    testcase: Testcase  # the segment, as the user's program has it
    values: Mapping[Value, Array]  # the exposed ones
    counters: Mapping[Op, Value]  # as in `Exposure`
    capacities: Mapping[Op, int]  # as in `Exposure`
    opened: Collection[Op]  # the loops, branches and manual regions whose inner values are exposed
    numbers: Mapping[Op, int]  # the ops that are to be judged, with their numbers
    hidden: Collection[Value]  # the values that are not exposed
    # In a later pass, the newly hidden values, whose readers are judged again.
    fused: Collection[Value] | None
    first: int  # the first trip of the outermost loops that was recorded
    decisive: Collection[int]  # once one of these ops is a miscompile, only NaNs are still looked for
    is_decided: bool  # whether that has happened in an earlier run


@dataclass
class Replayed:
    findings: dict[int, Finding] = field(default_factory=dict)
    births: dict[int, Nonfinite] = field(default_factory=dict)  # by op, in the order of the run
    calls: int = 0  # to the oracle, which take most of the time
    excused: Isolated | None = None  # the ops that are lawful only thanks to the ops that feed them

    def note(self, finding: Finding) -> None:
        known = self.findings.get(finding.number)
        if known is None or finding.outranks(known):
            self.findings[finding.number] = finding

    def drop_excerpts(self, keeps_values: bool) -> None:
        """For each cause, only the first faults and the largest errors keep their values."""
        counts = Counter[tuple[Cause | None, Rounding]]()
        for each in sorted(self.findings.values(), key=lambda each: each.urgency):
            counts[each.cause, each.rounding] += each.excerpt is not None
            is_fault = each.rounding is Rounding.BEYOND or each.lost_nan is not None
            most = _FAULTS_KEPT if is_fault else _OTHERS_KEPT * keeps_values
            if counts[each.cause, each.rounding] > most:
                self.findings[each.number] = replace(each, excerpt=None)


def too_many_trips(loop: Op, judged: int, count: int) -> Finding:
    evidence = f"only the first {judged:,} of its {count:,} trips were judged"
    return Finding(Place.of(loop), Rounding.UNKNOWN, evidence=evidence)
