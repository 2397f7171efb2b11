"""An op with the ops that feed it, as a program of its own."""

from xladiff.ir.graph import Op
from xladiff.model.testcase import Testcase
from xladiff.oracle.neighbours import Neighbours


def excerpt_of(op: Op, around: Neighbours, depth: int) -> Testcase:
    return Testcase.of_ops(around.graph, [*around.within(op, depth), op], op.results, around.values)
