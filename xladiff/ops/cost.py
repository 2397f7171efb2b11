"""A rough count of the scalar steps in a graph, to tell whether a slow evaluation would take minutes."""

import math
from collections.abc import Mapping

from xladiff.ir import attributes
from xladiff.ir.dimensions import ConvolutionDimensions, DotDimensions
from xladiff.ir.graph import Block, Graph, Op, Value

_UNKNOWN_TRIPS = 100
# Running a region costs the interpreter about as much as this many plain elements.
_REGION_STEPS = 4


def estimate_work(graph: Graph) -> float:
    return _Estimate(graph).block(graph.main)


class _Estimate:
    def __init__(self, graph: Graph) -> None:
        self._functions = graph.functions
        self._known: dict[str, float] = {}
        self._scalars = {
            op.result: op.literal for op in graph.walk() if op.literal is not None and op.literal.ndim == 0
        }

    def block(self, block: Block) -> float:
        return sum(map(self._op, block.ops))

    def _op(self, op: Op) -> float:
        if name := attributes.callee(op):
            if name not in self._known:
                self._known[name] = 0
                self._known[name] = self.block(self._functions[name]) if name in self._functions else 0
            return self._known[name]
        inner = sum(map(self.block, op.regions))
        if op.kind == "while":
            return self._trips(op) * inner
        if op.kind in ("if", "case"):
            return inner
        return _steps(op) * (1 + _REGION_STEPS * inner) + 1

    def _trips(self, loop: Op) -> float:
        """A counted loop compares its counter with a constant."""
        condition = loop.regions[0]
        initial: Mapping[Value, Value] = dict(zip(condition.arguments, loop.operands, strict=True))
        compared = [
            initial.get(value, value) for op in condition.ops if op.kind == "compare" for value in op.operands
        ]
        bounds = [self._scalars[value] for value in compared if value in self._scalars]
        trips = max((abs(int(bound)) for bound in bounds if bound.dtype.kind in "iu"), default=0)
        return trips if trips > 1 else _UNKNOWN_TRIPS


def _steps(op: Op) -> float:
    sizes = [value.type.size for value in op.results] or [0]
    if op.kind in ("dot", "dot_general"):
        shape = op.operands[0].type.shape
        return sizes[0] * math.prod(shape[axis] for axis in DotDimensions.of(op).lhs.contracting)
    if op.kind == "convolution":
        return sizes[0] * ConvolutionDimensions.of(op).terms(op.operands[1].type.shape)
    if op.kind in ("reduce_window", "select_and_scatter"):
        return sizes[0] * math.prod(attributes.integers(op, "window_dimensions"))
    if op.kind == "sort":
        return sizes[0] * math.log2(sizes[0] + 1)
    if op.kind in ("reduce", "scatter"):
        return max(value.type.size for value in op.operands)
    return sum(sizes)
