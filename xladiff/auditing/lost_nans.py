"""XLA turns a product with a mask into a select, which gives a zero for 0 * inf where a NaN is due.

Libraries write such products and then discard those elements. So it is a fault only if an output shows it.
"""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from xladiff.auditing.runner import OutOfTime
from xladiff.auditing.tracer import Tracer
from xladiff.base.compare.outputs import identical
from xladiff.base.compare.tolerance import Rounding
from xladiff.base.errors import XladiffError
from xladiff.base.values.types import Array
from xladiff.ir.graph import Op
from xladiff.model.testcase import Testcase
from xladiff.oracle import evaluate
from xladiff.oracle.evaluation.calculator import Compute


def judge_lost_nans(tracer: Tracer) -> None:
    findings = tracer.found.findings
    lost = [x for x in findings.values() if x.lost_nan is not None]
    is_harmless = False
    with contextlib.suppress(OutOfTime, XladiffError):
        if lost and tracer.testcase.graph.devices == 1:
            instead = {tracer.ops[each.number]: each.lost_nan for each in lost}
            is_harmless = tracer.runner.in_worker(_changes_nothing, tracer.testcase, instead)
    for each in lost:
        harmless = replace(each, lost_nan=None, evidence=f"{each.evidence}, but no output depends on them")
        findings[each.number] = (
            harmless if is_harmless else replace(each, lost_nan=None, rounding=Rounding.BEYOND)
        )


def _changes_nothing(testcase: Testcase, instead: Mapping[Op, Array]) -> bool:
    def losing(op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
        results = compute(operands)
        return [np.where(np.isnan(x), instead[op], x) for x in results] if op in instead else results

    plain, changed = (
        evaluate(
            testcase.graph,
            testcase.inputs,
            intercept=each,
            max_steps=None,
            keep_values=False,
            track_freedoms=False,
        )
        for each in (None, losing)
    )
    return identical(plain.outputs, changed.outputs)
