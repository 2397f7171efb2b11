"""What `+eager` does, as Python: control flow and calls as code, and each other op as its own module."""

from collections.abc import Iterable, Iterator, Sequence

from xladiff.ir import Block, Graph, Op, Value, attributes, single_op_graph, to_text
from xladiff.ops import definition


class OpByOp:
    """The source of a script in which `function0` is main.

    Its `lines` call `op(number, *values)`, which runs one of the `modules`, and `number_of(value)`.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._names: dict[Value, str] = {}
        self._functions = {name: f"function{number}" for number, name in enumerate(graph.functions, 1)}
        self._constants = {op.result: op for op in graph.walk() if op.literal is not None}
        self.modules: dict[str, Sequence[Value]] = {}  # the results of each, by its text
        self.lines = list(self._function("function0", graph.main))
        for name, block in graph.functions.items():
            self.lines += self._function(self._functions[name], block)

    def _variables(self, values: Iterable[Value]) -> str:
        return ", ".join(self._names.setdefault(value, f"v{len(self._names)}") for value in values)

    def _function(self, name: str, block: Block) -> Iterator[str]:
        yield f"def {name}({self._variables(block.arguments)}):"
        yield from (f"    {line}" if line else "" for op in block.ops if op.results for line in self._op(op))
        yield f"    return [{self._variables(block.returns)}]"
        yield ""

    def _op(self, op: Op) -> Iterator[str]:
        results, operands = f"[{self._variables(op.results)}]", self._variables(op.operands)
        if callee := attributes.callee(op):
            yield f"{results} = {self._functions[callee]}({operands})"
        elif definition(op).is_loop or definition(op).is_branch:
            names = [f"{self._names[op.results[0]]}_region{number}" for number in range(len(op.regions))]
            for name, region in zip(names, op.regions, strict=True):
                yield from self._function(name, region)
            yield from _control(op, names, results, operands)
        else:
            graph, used = single_op_graph(op, self._graph, self._constants)
            text = to_text(graph)
            self.modules.setdefault(text, op.results)
            yield f"{results} = op({list(self.modules).index(text)}, {self._variables(used)})"


def _control(op: Op, regions: Sequence[str], results: str, operands: str) -> Iterator[str]:
    if definition(op).is_loop:
        yield f"{results} = {operands},"
        yield f"while number_of(*{regions[0]}(*{results})):"
        yield f"    {results} = {regions[1]}(*{results})"
        return
    numbered = [(1, regions[0])] if op.kind == "if" else enumerate(regions[:-1])
    table = ", ".join(f"{number}: {name}" for number, name in numbered)
    yield f"{results} = {{{table}}}.get(number_of({operands}), {regions[-1]})()"
