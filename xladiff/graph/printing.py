"""A graph as MLIR text, in the generic form, which needs no knowledge of any op's syntax."""

import re
from collections.abc import Iterable, Iterator

from xladiff.graph.attributes import symbol
from xladiff.graph.ir import Block, Graph, Op, Value
from xladiff.graph.literals import format_dense


def to_text(graph: Graph) -> str:
    lines = list(_Printer().function("@main", graph.main))
    for name, block in graph.functions.items():
        lines += _Printer().function(f"private {symbol(name)}", block)
    return "\n".join(lines) + "\n"


def _types(values: Iterable[Value]) -> str:
    return f"({', '.join(value.type.mlir for value in values)})"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][\w.$]*", name, re.ASCII) else symbol(name)[1:]


class _Printer:
    def __init__(self) -> None:
        self._names: dict[Value, str] = {}
        self._count = 0

    def function(self, heading: str, block: Block) -> Iterator[str]:
        yield f"func.func {heading}({self._parameters(block)}) -> {_types(block.returns)} {{"
        yield from self._body(block, "func.return", "  ")
        yield "}"

    def _define(self, value: Value) -> str:
        self._names[value] = f"%v{self._count}"
        self._count += 1
        return self._names[value]

    def _parameters(self, block: Block) -> str:
        return ", ".join(f"{self._define(value)}: {value.type.mlir}" for value in block.arguments)

    def _uses(self, values: Iterable[Value]) -> str:
        return ", ".join(self._names[value] for value in values)

    def _body(self, block: Block, terminator: str, indent: str) -> Iterator[str]:
        for op in block.ops:
            yield from self._op(op, indent)
        yield f'{indent}"{terminator}"({self._uses(block.returns)}) : {_types(block.returns)} -> ()'

    def _op(self, op: Op, indent: str) -> Iterator[str]:
        call = f'"{op.name}"({self._uses(op.operands)})'
        results = ", ".join(self._define(value) for value in op.results)
        head = f"{indent}{results} = {call}" if results else indent + call
        attributes = [f"{_key(name)} = {text}" for name, text in op.attributes.items()]
        if op.literal is not None:
            attributes.append(f"value = {format_dense(op.literal)}")
        tail = f" {{{', '.join(attributes)}}}" if attributes else ""
        tail += f" : {_types(op.operands)} -> {_types(op.results)}"
        if not op.regions:
            yield head + tail
            return
        for index, region in enumerate(op.regions):
            yield f"{indent}}}, {{" if index else f"{head} ({{"
            if region.arguments:
                yield f"{indent}^bb0({self._parameters(region)}):"
            yield from self._body(region, "stablehlo.return", indent + "  ")
        yield f"{indent}}}){tail}"
