"""A trace in the simple ops that torch-mlir knows, with the roundings that PyTorch's kernels make."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._decomp import get_decompositions
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves, tree_map_only
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from xladiff.base.errors import Unsupported
from xladiff.cases.pytorch.attention import fused_attention, is_fused_attention
from xladiff.cases.pytorch.places import PLACE, Place, op_name
from xladiff.cases.pytorch.tracing import (
    Tensors,
    first_line,
    mark_new_nodes,
    named_arguments,
    quietly,
    replay,
)

aten = torch.ops.aten
Run = Callable[[fx.Node, Any, Any], Any]

_NARROW = (torch.bfloat16, torch.float16)
# They only move or choose values. Computing them in f32 would add a rounding that is never made.
_MOVING = {
    *(
        aten._to_copy,
        aten._unsafe_view,
        aten.cat,
        aten.clone,
        aten.constant_pad_nd,
        aten.copy,
        aten.embedding,
    ),
    *(aten.flip, aten.gather, aten.index, aten.index_select, aten.masked_fill, aten.repeat, aten.roll),
    *(
        aten.select_scatter,
        aten.slice_scatter,
        aten.stack,
        aten.tril,
        aten.triu,
        aten.unsafe_split,
        aten.where,
    ),
    *(aten.abs, aten.amax, aten.amin, aten.max, aten.maximum, aten.min, aten.minimum, aten.neg, aten.relu),
}
_ALSO_DECOMPOSED = [aten.native_batch_norm]


def decomposed(graph: fx.Graph, inputs: Tensors) -> fx.Graph:
    """Every node of the result keeps the place of the op that it stands for."""
    graph = _without_mutation(graph, inputs)
    graph = _retraced(
        graph, inputs, _as_kernel_computes, get_decomposition_table() | get_decompositions(_ALSO_DECOMPOSED)
    )
    return _without_mutation(graph, inputs)


def _without_mutation(graph: fx.Graph, inputs: Tensors) -> fx.Graph:
    if not any(node.target._schema.is_mutable for node in graph.nodes if hasattr(node.target, "_schema")):
        return graph
    return _retraced(graph, inputs, lambda node, args, kwargs: node.target(*args, **kwargs), None)


def _retraced(
    graph: fx.Graph, inputs: Tensors, run: Run, decompositions: Mapping[Any, Any] | None
) -> fx.Graph:
    """Without decompositions, it takes out the ops that write in place."""
    place = Place()

    def run_at_place(node: fx.Node, arguments: Any, keywords: Any) -> Any:
        nonlocal place
        place = node.meta.get(PLACE, place)
        return run(node, arguments, keywords)

    def flat(*tensors: torch.Tensor) -> Sequence[Any]:
        mark_new_nodes(lambda _: place)
        if decompositions is not None:
            return replay(graph, tensors, run_at_place)
        return torch.func.functionalize(lambda *xs: replay(graph, xs, run_at_place))(*tensors)

    try:
        with quietly(), torch.no_grad(), torch._C._DisableAutocast():
            result = make_fx(flat, decompositions, "fake", _disable_torch_fn_metadata_mode=True)(
                *inputs
            ).graph
    except Exception as error:
        raise Unsupported(f"{place.op}{place} cannot be lowered: {first_line(error)}") from error
    # What is left of a write to an input or to a buffer is a copy into it, which no output needs.
    for node in (
        result.find_nodes(op="call_function", target=aten.copy_.default) if decompositions is None else ()
    ):
        if not node.users:
            result.erase_node(node)
    result.eliminate_dead_code()
    return result


def _as_kernel_computes(node: fx.Node, arguments: Any, keywords: Any) -> Any:
    """A kernel for bf16 or f16 computes in f32, however many steps it has, and rounds each result once."""
    op, results = node.target, tree_leaves(node.meta.get("val"))
    if is_fused_attention(op_name(op)):
        found = fused_attention(named_arguments(op, arguments, keywords))
        return (*found, *[None] * len(results))[: len(results)]
    if op is aten.view.default:  # strides may change with a decomposition, and mean nothing to StableHLO
        return aten.reshape(*arguments)
    dtypes = [getattr(each, "dtype", None) for each in results]
    operands = [getattr(each, "dtype", None) for each in tree_leaves((arguments, keywords))]
    computes = isinstance(op, torch._ops.OpOverload) and not op.is_view and op.overloadpacket not in _MOVING
    gives_floats = any(dtype is not None and dtype.is_floating_point for dtype in dtypes)
    if op is operator.getitem or not (computes and gives_floats and set(operands) & set(_NARROW)):
        return op(*arguments, **keywords)
    wide = tree_map_only((torch.Tensor, torch.dtype), _at_least_single, (arguments, keywords))
    found = op(*wide[0], **wide[1])
    if isinstance(found, torch.Tensor):
        return found.to(dtypes[0])
    return [x if x is None or dtype is None else x.to(dtype) for x, dtype in zip(found, dtypes, strict=True)]


def _at_least_single(value: Any) -> Any:
    if isinstance(value, torch.dtype):
        return torch.float32 if value in _NARROW else value
    return value.float() if value.dtype in _NARROW else value
