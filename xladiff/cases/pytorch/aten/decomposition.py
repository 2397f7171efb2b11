"""A trace in the simple ops that torch-mlir knows, with the roundings that PyTorch's kernels make."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.proxy_tensor import make_fx

from xladiff.base import Unsupported
from xladiff.cases.pytorch.aten.repairs import decompositions
from xladiff.cases.pytorch.aten.roundings import as_kernel_computes
from xladiff.cases.pytorch.origins import ORIGIN, OpOrigin
from xladiff.cases.pytorch.tracing import (
    Tensors,
    first_line,
    mark_new_nodes,
    quietly,
    replay,
    writes_in_place,
)

aten = torch.ops.aten
Run = Callable[[fx.Node, Any, Any], Any]


def decomposed(graph: fx.Graph, inputs: Tensors, failed: Collection[Any]) -> fx.Graph:
    """The graph in simple ops, each with its origin. `failed` are ops that torch-mlir gave up on."""
    table = decompositions(failed)
    graph = _retraced(_without_mutation(graph, inputs), inputs, as_kernel_computes, table)
    if any(map(writes_in_place, graph.nodes)):  # as the decomposition of batch norm does
        return _retraced(_without_mutation(graph, inputs), inputs, _as_aten, table)
    return graph


def _without_mutation(graph: fx.Graph, inputs: Tensors) -> fx.Graph:
    if not any(map(writes_in_place, graph.nodes)):
        return graph
    return _retraced(graph, inputs, _as_aten, None)


def _as_aten(node: fx.Node, arguments: Any, keywords: Any) -> Any:
    """Run a primitive as its ATen op, since the primitives of decompositions cannot be functionalized."""
    return getattr(node.target, "impl_aten", node.target)(*arguments, **keywords)


def _retraced(graph: fx.Graph, inputs: Tensors, run: Run, table: Mapping[Any, Any] | None) -> fx.Graph:
    """Trace the graph again through `run`: with these decompositions, or else functionalized."""
    origin = OpOrigin()

    def run_at_origin(node: fx.Node, arguments: Any, keywords: Any) -> Any:
        nonlocal origin
        origin = node.meta.get(ORIGIN, origin)
        return run(node, arguments, keywords)

    def flat(*tensors: torch.Tensor) -> Sequence[Any]:
        mark_new_nodes(lambda _: origin)
        if table is not None:
            return replay(graph, tensors, run_at_origin)
        return torch.func.functionalize(lambda *xs: replay(graph, xs, run_at_origin))(*tensors)

    try:
        with quietly(), torch.no_grad(), torch._C._DisableAutocast():
            result = make_fx(flat, table, "fake", _disable_torch_fn_metadata_mode=True)(*inputs).graph
    except Exception as error:
        raise Unsupported(f"{origin.op}{origin} cannot be lowered: {first_line(error)}") from error
    if table is None:
        # What is left of a write to an input or to a buffer is a copy into it, which no output needs.
        for node in result.find_nodes(op="call_function", target=aten.copy_.default):
            if not node.users:
                result.erase_node(node)
    result.eliminate_dead_code()
    return result
