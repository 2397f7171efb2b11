"""Runs an op alone if it passed only because it may have been fused with the ops that feed it.

In a narrow type, a rounding that fusion skips can change a result as much as a fault does. An op that runs
alone cannot be fused, so it must meet its own bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from xladiff.auditing.findings import Finding
from xladiff.auditing.op_findings import examine
from xladiff.base import Array, Rounding
from xladiff.ir import Graph, Op, Value
from xladiff.model import Testcase
from xladiff.ops import FloatModel
from xladiff.oracle import OpContext


@dataclass(frozen=True)
class Isolated:
    """Ops side by side, each with arguments of its own that hold the operands which it had."""

    testcase: Testcase
    findings: tuple[Finding, ...]  # one for each op


class ExcusedOp(NamedTuple):
    op: Op
    operands: Sequence[Array]
    finding: Finding


def isolated(graph: Graph, excused: Sequence[ExcusedOp]) -> Isolated:
    ops, inputs = [], dict[Value, Array]()
    for op, operands, _ in excused:
        ops.append(replace(op, operands=tuple(Value(value.type) for value in op.operands)))
        inputs.update(zip(ops[-1].operands, operands, strict=True))
    testcase = Testcase.of_ops(graph, ops, [value for op in ops for value in op.results], inputs)
    return Isolated(testcase, tuple(finding for _, _, finding in excused))


def faults_alone(alone: Isolated, outputs: Sequence[Array], model: FloatModel) -> list[Finding]:
    testcase, main, faults = alone.testcase, alone.testcase.main, []
    context = OpContext(testcase.graph, model, dict(zip(main.arguments, testcase.inputs, strict=True)), {})
    results = dict(zip(main.returns, outputs, strict=True))
    for op, before in zip(main.ops, alone.findings, strict=True):
        found = examine(op, [results[value] for value in op.results], context)
        if found.rounding is Rounding.BEYOND:
            excerpt = Testcase(*context.excerpt(op, 0))
            faults.append(replace(found, number=before.number, trips=before.trips, excerpt=excerpt))
    return faults
