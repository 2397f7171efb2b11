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
    is_harmless = False
    with contextlib.suppress(OutOfTime, XladiffError):
        if lost and tracer.testcase.graph.devices == 1:
            instead = {tracer.ops[each.number]: each.lost_nan for each in lost}
            is_harmless = tracer.runner.in_worker(_changes_nothing, tracer.testcase, instead)
    for finding in lost:
        if is_harmless:
            evidence = f"{finding.evidence}, but no output depends on them"
            findings[finding.number] = replace(finding, lost_nan=None, evidence=evidence)
        else:
            findings[finding.number] = replace(finding, lost_nan=None, rounding=Rounding.BEYOND)


def _changes_nothing(testcase: Testcase, instead: Mapping[Op, Array]) -> bool:
    def losing_nans(op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
        results = compute(operands)
        return [np.where(np.isnan(x), instead[op], x) for x in results] if op in instead else results

    plain = outputs_of(testcase.graph, testcase.inputs, max_steps=None)
    return identical(plain, outputs_of(testcase.graph, testcase.inputs, losing_nans, max_steps=None))
