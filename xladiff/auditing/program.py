"""Auditing a whole program: first with every value exposed, then with fewer if the plain run differs."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import replace

from xladiff.auditing.exposing.hiding import implied_values
from xladiff.auditing.exposing.segments import flattened
from xladiff.auditing.findings import Findings
from xladiff.auditing.lost_nans import judge_lost_nans
from xladiff.auditing.narrow_accumulators import with_accumulator_tested
from xladiff.auditing.plain_run import FEW_OPS, Clearance, PlainRun
from xladiff.auditing.runner import OutOfTime, Runner
from xladiff.auditing.tracer import Tracer
from xladiff.base import Array, Rounding, XladiffError, identical
from xladiff.ir import count_ops
from xladiff.model import Testcase


def audit_testcase(
    runner: Runner,
    testcase: Testcase,
    plain: Sequence[Array],
    explained: Collection[int] = (),
    rounding: Rounding | None = None,
) -> Findings:
    """`plain` holds the outputs of the unmodified program, and `rounding` the envelope's answer, if known.

    If the time runs out, the remaining ops are left unchecked.
    """
    (tracer, exposed), cleared = _traced(runner, flattened(testcase), explained), Clearance(None)
    judge_lost_nans(tracer)
    if exposed is not None and not tracer.faults:
        plain_run = PlainRun(tracer, plain, exposed)
        try:
            cleared = plain_run.clear(rounding)
        except (OutOfTime, XladiffError) as error:
            plain_run.blame(Rounding.UNKNOWN, f"the plain run is not cleared, as {error.message}")
        judge_lost_nans(tracer)
    with contextlib.suppress(OutOfTime, XladiffError):
        for fault in tracer.faults:
            tracer.found.findings[fault.number] = with_accumulator_tested(runner, fault)
    found, reach = tracer.found, tracer.reach
    return Findings(
        tuple(replace(each, outputs=reach[at]) for at, each in sorted(found.findings.items())),
        tuple(replace(born, op=replace(born.op, outputs=reach[at])) for at, born in found.births.items()),
        same_bits=None if exposed is None else identical(exposed, plain),
        notes=(cleared.note,) if cleared.note else (),
        evidence=cleared.evidence,
    )


def _traced(
    runner: Runner, testcase: Testcase, explained: Collection[int]
) -> tuple[Tracer, Sequence[Array] | None]:
    """The first exposed run. If a faulty op reads a hidden value, it is redone with all values exposed."""
    implied = implied_values(testcase.main) if count_ops(testcase.graph) > FEW_OPS else set()
    tracer = Tracer(runner, testcase, explained, implied)
    exposed = tracer.trace()
    if any(not implied.isdisjoint(tracer.ops[each.number].operands) for each in tracer.faults):
        thorough = Tracer(runner, testcase, explained)
        outputs = thorough.trace()
        if thorough.faults:
            return thorough, outputs
    return tracer, exposed
