"""What the generator is asked for, and what it gives."""

from dataclasses import dataclass
from enum import StrEnum

from xladiff.base.values.types import Array, Element
from xladiff.ir.graph import Graph
from xladiff.model.testcase import Testcase


class Mode(StrEnum):
    EXACT = "exact"
    FLOAT = "float"
    SHARDED = "sharded"


@dataclass(frozen=True)
class Steering:
    ops: frozenset[str] = frozenset()  # every program has one of these kinds
    elements: frozenset[Element] = frozenset()  # and a value of one of these types
    wrapping: bool = False  # integers may overflow
    large: bool = False  # sizes that reach an accelerator's library kernels


UNSTEERED = Steering()


@dataclass(frozen=True, eq=False)
class Sample:
    graph: Graph
    inputs: tuple[Array, ...]
    expected: tuple[Array, ...]  # of a float program, only one of many right answers

    @property
    def testcase(self) -> Testcase:
        return Testcase(self.graph, self.inputs)
