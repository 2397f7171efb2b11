"""What the generator is asked for, and what it gives."""

from dataclasses import dataclass

from xladiff.graph.ir import Graph
from xladiff.values.types import Array, Element


@dataclass(frozen=True)
class Steering:
    ops: frozenset[str] = frozenset()  # every program has one of these kinds
    elements: frozenset[Element] = frozenset()  # and a value of one of these types
    wrapping: bool = False  # integers may overflow


UNSTEERED = Steering()


@dataclass(frozen=True)
class Sample:
    graph: Graph
    inputs: tuple[Array, ...]
    expected: tuple[Array, ...]
