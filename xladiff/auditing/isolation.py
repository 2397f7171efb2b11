"""An op that is right only thanks to its neighbours runs once more without them.

In a narrow type, a rounding that a neighbour skips changes as much as a fault does. Alone, the op has no
such excuse.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xladiff.auditing.findings import Finding
from xladiff.auditing.op_findings import examine
from xladiff.base.values.types import Array
from xladiff.ir.graph import Graph, Op, Value
from xladiff.model.testcase import Testcase
from xladiff.oracle import FloatModel, Rounding
from xladiff.oracle.single_op.context import OpContext


@dataclass(frozen=True)
class Isolated:
    """Ops side by side, each with arguments of its own that hold the operands which it had."""

    testcase: Testcase
    findings: tuple[Finding, ...]  # one for each op


def isolated(graph: Graph, excused: Sequence[tuple[Op, Sequence[Array], Finding]]) -> Isolated:
    ops = [replace(op, operands=tuple(Value(value.type) for value in op.operands)) for op, _, _ in excused]
    given = dict(
        zip((v for op in ops for v in op.operands), (x for each in excused for x in each[1]), strict=True)
    )
    testcase = Testcase.of_ops(graph, ops, [value for op in ops for value in op.results], given)
    return Isolated(testcase, tuple(finding for _, _, finding in excused))


def faults_alone(alone: Isolated, outputs: Sequence[Array], model: FloatModel) -> list[Finding]:
    main, faults = alone.testcase.main, []
    around = OpContext(
        alone.testcase.graph, model, dict(zip(main.arguments, alone.testcase.inputs, strict=True)), {}
    )
    results = dict(zip(main.returns, outputs, strict=True))
    for op, before in zip(main.ops, alone.findings, strict=True):
        found = examine(op, [results[value] for value in op.results], around)
        if found.rounding is Rounding.BEYOND:
            faults.append(
                replace(
                    found, number=before.number, trips=before.trips, excerpt=Testcase(*around.excerpt(op, 0))
                )
            )
    return faults
