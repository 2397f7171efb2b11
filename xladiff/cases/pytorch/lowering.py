"""Lowers a traced PyTorch program to StableHLO, and checks the lowering."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xladiff.base import Array, Unsupported
from xladiff.cases.pytorch.aten.decomposition import decomposed
from xladiff.cases.pytorch.aten.repairs import fallback_for
from xladiff.cases.pytorch.conversion import NoLowering, to_stablehlo
from xladiff.cases.pytorch.tensors import as_array
from xladiff.cases.pytorch.tracing import AtenTrace, Tensors
from xladiff.cases.pytorch.validation import first_disagreement
from xladiff.ir import Graph
from xladiff.mlir import bindings, to_graph


@dataclass(frozen=True)
class LoweredTrace:
    trace: AtenTrace
    code: bytes  # MLIR bytecode, whose main takes `closed_over` and then the inputs
    graph: Graph
    closed_over: tuple[Array, ...]

    def validate(self, inputs: Sequence[Array]) -> None:
        """Raises `Unsupported` unless the module computes on these inputs what PyTorch's kernels do."""
        output = first_disagreement(self.trace.graph, self.graph, [*self.closed_over, *inputs])
        if output is not None:
            raise Unsupported(
                f"the lowering to StableHLO differs from PyTorch's float64 run in output {output}, "
                "so nothing is judged by it"
            )


class Lowerer:
    """Remembers the ops that torch-mlir gave up on, so that a later trace has them decomposed at once."""

    def __init__(self) -> None:
        self._failed: set[Any] = set()

    def lower(
        self,
        trace: AtenTrace,
        inputs: Tensors,
        input_names: Sequence[str] = (),
        output_names: Sequence[str] = (),
    ) -> LoweredTrace:
        """The trace as a module for inputs of these types. Raises `Unsupported` if it cannot be lowered."""
        tensors = [tensor.detach() for tensor in (*trace.closed_over, *inputs)]
        while True:
            simple = decomposed(trace.graph, tensors, self._failed)
            try:
                code = to_stablehlo(simple, [*trace.closed_over_names, *input_names], output_names)
                break
            except NoLowering as error:
                if not (new := {op for op in error.ops if fallback_for(op)} - self._failed):
                    raise Unsupported(error.message) from None
                self._failed |= new
        with bindings.parsed(code) as module:
            graph = to_graph(module)
        return LoweredTrace(trace, code, graph, tuple(as_array(each).copy() for each in trace.closed_over))
