"""XLA turns a product with a mask into a select, which gives a zero for 0 * inf where a NaN is due.

Libraries write such products and then discard those elements, so a lost NaN is excused if no output changes.
"""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from xladiff.auditing.runner import OutOfTime
from xladiff.auditing.tracer import Tracer
from xladiff.base import Array, Rounding, XladiffError, identical
from xladiff.ir import Op
from xladiff.model import Testcase
from xladiff.oracle import Compute, outputs_of


def judge_lost_nans(tracer: Tracer) -> None:
    findings = tracer.found.findings
    lost = [x for x in findings.values() if x.lost_nan is not None]
    rounding, outcome = Rounding.UNKNOWN, ", and it is not known whether an output depends on them"
    with contextlib.suppress(OutOfTime, XladiffError):
        if lost and tracer.testcase.graph.devices == 1:
            instead = {tracer.ops[finding.number]: finding.lost_nan for finding in lost}
            if tracer.runner.in_worker(_changes_nothing, tracer.testcase, instead):
                rounding, outcome = Rounding.WITHIN, ", but no output depends on them"
            else:
                rounding, outcome = Rounding.BEYOND, ""
    for finding in lost:
        evidence = finding.evidence + outcome
        findings[finding.number] = replace(finding, rounding=rounding, evidence=evidence, lost_nan=None)


def _changes_nothing(testcase: Testcase, instead: Mapping[Op, Array]) -> bool:
    def losing_nans(op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
        results = compute(operands)
        return [np.where(np.isnan(x), instead[op], x) for x in results] if op in instead else results

    plain = outputs_of(testcase.graph, testcase.inputs, max_steps=None)
    return identical(plain, outputs_of(testcase.graph, testcase.inputs, losing_nans, max_steps=None))
