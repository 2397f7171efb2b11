"""A graph as MLIR text, in the generic form, which needs no knowledge of any op's syntax."""

from collections.abc import Iterable, Iterator

from xladiff.ir.attributes import symbol
from xladiff.ir.graph import Attributes, Block, Graph, Op, Signature, Value
from xladiff.ir.literals import format_dense
from xladiff.ir.meshes import Mesh


def to_text(graph: Graph) -> str:
    lines = [_mesh(name, mesh) for name, mesh in graph.meshes.items()]
    lines += _Printer().function("@main", graph.main, graph.signature)
    for name, block in graph.functions.items():
        signature = graph.signatures.get(name) or Signature.plain(block)
        lines += _Printer().function(f"private {symbol(name)}", block, signature)
    if graph.attributes:
        lines = [
            f"module attributes{_dictionary(graph.attributes)} {{",
            *(f"  {line}" for line in lines),
            "}",
        ]
    return "\n".join(lines) + "\n"


def _mesh(name: str, mesh: Mesh) -> str:
    # StableHLO's collectives that name a mesh's axes read them from the attribute `stablehlo.mesh`.
    axes = ", ".join(f'{{name = "{axis}", size = {size} : i64}}' for axis, size in mesh.axes)
    fields = f"axes = [{axes}]"
    if mesh.device_ids:
        fields += f", device_ids = dense<{list(mesh.device_ids)}> : tensor<{len(mesh.device_ids)}xi64>"
    return f"sdy.mesh {symbol(name)} = {mesh} {{stablehlo.mesh = {{{fields}}}}}"


def _dictionary(attributes: Attributes) -> str:
    listed = ", ".join(f"{_key(name)} = {text}" for name, text in attributes.items())
    return f" {{{listed}}}" if listed else ""


def _types(values: Iterable[Value]) -> str:
    return f"({', '.join(value.type.mlir for value in values)})"


def _key(name: str) -> str:
    """An attribute's name is quoted as a symbol's is."""
    return symbol(name).removeprefix("@")


class _Printer:
    def __init__(self) -> None:
        self._names: dict[Value, str] = {}
        self._count = 0

    def function(self, heading: str, block: Block, signature: Signature) -> Iterator[str]:
        arguments = ", ".join(
            f"{self._define(value)}: {value.type.mlir}{_dictionary(given)}"
            for value, given in zip(block.arguments, signature.argument_attributes, strict=True)
        )
        results = ", ".join(
            value.type.mlir + _dictionary(given)
            for value, given in zip(block.returns, signature.result_attributes, strict=True)
        )
        own = f" attributes{_dictionary(signature.attributes)}" if signature.attributes else ""
        yield f"func.func {heading}({arguments}) -> ({results}){own} {{"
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
        literal = {} if op.literal is None else {"value": format_dense(op.literal)}
        tail = f"{_dictionary({**op.attributes, **literal})} : {_types(op.operands)} -> {_types(op.results)}"
        if not op.regions:
            yield head + tail
            return
        terminator = "sdy.return" if op.name.startswith("sdy.") else "stablehlo.return"
        for index, region in enumerate(op.regions):
            yield f"{indent}}}, {{" if index else f"{head} ({{"
            if region.arguments:
                yield f"{indent}^bb0({self._parameters(region)}):"
            yield from self._body(region, terminator, indent + "  ")
        yield f"{indent}}}){tail}"
