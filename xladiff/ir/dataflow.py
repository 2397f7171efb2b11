"""Which op makes each value of a graph, and which ops read it."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from xladiff.ir.graph import Graph, Op, Value


class Dataflow:
    def __init__(self, graph: Graph) -> None:
        self.producers: dict[Value, Op] = {}
        self.readers: dict[Value, list[Op]] = defaultdict(list)
        for op in graph.walk():
            self.producers |= dict.fromkeys(op.results, op)
            for value in op.operands:
                self.readers[value].append(op)

    def source(self, value: Value, skip: Callable[[Op], bool]) -> Op | None:
        """The op that makes the value, going back through the first operand of ops that match `skip`."""
        op = self.producers.get(value)
        while op is not None and skip(op):
            op = self.producers.get(op.operands[0])
        return op

    def consumers(self, op: Op, skip: Callable[[Op], bool]) -> Iterator[Op]:
        """The ops that read the op's results, looking through ops that match `skip`."""
        for reader in (user for value in op.results for user in self.readers[value]):
            yield from self.consumers(reader, skip) if skip(reader) else [reader]
