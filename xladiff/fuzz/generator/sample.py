"""What the generator is asked for, and what it gives."""

from dataclasses import dataclass
from enum import StrEnum

from xladiff.base import Array, Element
from xladiff.ir import Graph
from xladiff.model import Testcase


class Mode(StrEnum):
    EXACT = "exact"
    FLOAT = "float"
    SHARDED = "sharded"


@dataclass(frozen=True)
class Steering:
    """What the user wants in every program."""

    ops: frozenset[str] = frozenset()  # every program has one of these kinds
    elements: frozenset[Element] = frozenset()  # and a value of one of these types
    wrapping: bool = False  # integers may overflow
    large: bool = False  # sizes that reach an accelerator's library kernels

    def is_followed_by(self, graph: Graph) -> bool:
        ops = list(graph.walk())
        elements = (value.type.element for op in ops for value in op.operands + op.results)
        has_op = not self.ops or any(op.kind in self.ops for op in ops)
        return bool(ops) and has_op and (not self.elements or not self.elements.isdisjoint(elements))


@dataclass(frozen=True, eq=False)
class Sample(Testcase):
    """A generated program with its inputs, and the outputs that the reference gives."""

    expected: tuple[Array, ...]  # for a float program, only one of many right answers
