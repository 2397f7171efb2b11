"""Any backend with each op compiled alone, so that nothing fuses or simplifies."""

from collections.abc import Sequence
from dataclasses import replace

from xladiff.backends.protocol import Backend, Executable
from xladiff.base import Array
from xladiff.ir import Block, Op, Value, attributes, single_op_graph, taken_branch, to_text
from xladiff.mlir import as_graph, load
from xladiff.model import BackendSpec, Program, Source
from xladiff.ops import definition


class EagerExecutable(Executable):
    """Interprets control flow and calls itself. Any other op runs on the backend, with its regions."""

    def __init__(self, backend: Backend, program: Program, spec: BackendSpec) -> None:
        self._backend, self._spec, self._label = backend, replace(spec, eager=False), program.label
        self._graph, self._options = as_graph(program), program.compile_options
        self._by_text: dict[str, Executable] = {}
        self._by_op: dict[Op, tuple[Executable, tuple[Value, ...]]] = {}
        self._constants = {op.result: op for op in self._graph.walk() if op.literal is not None}

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        return self._block(self._graph.main, inputs, {})

    def _block(self, block: Block, arguments: Sequence[Array], outer: dict[Value, Array]) -> Sequence[Array]:
        values = outer | dict(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            values.update(zip(op.results, self._op(op, values), strict=True))
        return [values[value] for value in block.returns]

    def _op(self, op: Op, values: dict[Value, Array]) -> Sequence[Array]:
        operands: Sequence[Array] = [values[value] for value in op.operands]
        if op.literal is not None:
            return [op.literal]
        if callee := attributes.callee(op):
            return self._block(self._graph.functions[callee], operands, {})
        if definition(op).is_loop:
            condition, body = op.regions
            while self._block(condition, operands, values)[0]:
                operands = self._block(body, operands, values)
            return operands
        if definition(op).is_branch:
            return self._block(taken_branch(op, operands[0]), [], values)
        if not op.results:
            return []
        executable, used = self._compiled(op)
        return executable.run([values[value] for value in used])

    def _compiled(self, op: Op) -> tuple[Executable, tuple[Value, ...]]:
        if op not in self._by_op:
            graph, used = single_op_graph(op, self._graph, self._constants)
            text = to_text(graph)
            if text not in self._by_text:
                program = load(
                    Source(self._label, text.encode(), compile_options=self._options), self._spec.name
                )
                self._by_text[text] = self._backend.compile(program, self._spec)
            self._by_op[op] = self._by_text[text], used
        return self._by_op[op]
