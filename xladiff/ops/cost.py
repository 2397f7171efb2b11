"""A rough count of the scalar steps in a graph, to tell whether a slow evaluation would take minutes."""

from xladiff.ir import Block, Graph, Op, attributes, counted_trips
from xladiff.ops.registry import definition

_DEFAULT_TRIPS = 100
# Running a region costs the interpreter about as much as this many plain elements.
_REGION_STEPS = 4


def estimate_work(graph: Graph) -> float:
    """The number of scalar steps that one run of the graph takes, to within a small factor."""
    return _WorkCounter(graph).block(graph.main)


class _WorkCounter:
    def __init__(self, graph: Graph) -> None:
        self._functions = graph.functions
        self._known: dict[str, float] = {}
        self._constants = {op.result: op.literal for op in graph.walk() if op.literal is not None}

    def block(self, block: Block) -> float:
        return sum(map(self._op, block.ops))

    def _op(self, op: Op) -> float:
        if name := attributes.callee(op):
            if name not in self._known:
                self._known[name] = 0  # in case it calls itself
                self._known[name] = self.block(self._functions[name]) if name in self._functions else 0
            return self._known[name]
        inner = sum(map(self.block, op.regions))
        if definition(op).is_loop:
            trips = counted_trips(op, self._constants)
            return (trips if trips > 1 else _DEFAULT_TRIPS) * inner
        if definition(op).is_control:
            return inner
        return _steps(op) * (1 + _REGION_STEPS * inner) + 1


def _steps(op: Op) -> float:
    found = definition(op)
    if found.cost:
        return found.cost(op)
    if found.terms:
        return op.results[0].type.size * found.terms(op)
    return sum(value.type.size for value in op.results)
