"""Where PyTorch's kernels round. One for bf16 or f16 computes in f32, and as a rule rounds once."""

import re
from collections.abc import Collection
from typing import Any

import torch
from torch import fx
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from xladiff.cases.pytorch.aten.attention import fused_attention, is_fused_attention
from xladiff.cases.pytorch.aten.formulas import batch_norm, convolution_gradients, gelu, rounded, trilinear
from xladiff.cases.pytorch.aten.repairs import with_plain_operands
from xladiff.cases.pytorch.aten.resampling import max_pool_gradient, max_pooled, resampled
from xladiff.cases.pytorch.origins import op_name
from xladiff.cases.pytorch.tracing import named_arguments

aten = torch.ops.aten

_NARROW = (torch.bfloat16, torch.float16)
_UNINITIALIZED = re.compile(r"aten\.(new_)?empty(_like|_strided|_permuted)?")
_RESAMPLING = re.compile(r"aten\.((_adaptive_)?avg_pool|upsample_(bi|tri)?linear)[123]d(_backward)?")
_MAX_POOL = re.compile(r"aten\.(adaptive_max_pool[23]d|max_pool[23]d_with_indices)(_backward)?")
# These only move or choose values, where a detour through f32 would add a rounding that is never made.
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
# These add each term to their narrow result, or are chains of other kernels.
_NARROW_THROUGHOUT = {
    *(aten.index_add, aten.index_put, aten.scatter, aten.scatter_add, aten.addbmm),
}
# These keep each step of their formula in the narrow type.
_STEPWISE = {
    *(aten.addr, aten.linalg_cross, aten.logit, aten.logsumexp, aten.grid_sampler_2d),
    *(aten.binary_cross_entropy_with_logits, aten.soft_margin_loss, aten.glu_backward),
}


def as_kernel_computes(node: fx.Node, arguments: Any, keywords: Any) -> Any:
    """In a trace, the ops that stand for the node."""
    op, results = node.target, tree_leaves(node.meta.get("val"))
    if not isinstance(op, torch._ops.OpOverload):
        return op(*arguments, **keywords)
    if is_fused_attention(op_name(op)):
        found = fused_attention(named_arguments(op, arguments, keywords))
        return (*found, *[None] * len(results))[: len(results)]
    if op is aten.view.default:  # strides may change with a decomposition, and mean nothing to StableHLO
        return aten.reshape(*arguments)
    dtypes = [getattr(each, "dtype", None) for each in results]
    narrow = _narrow_type(op, (arguments, keywords), dtypes)
    if narrow is not None:
        arguments, keywords = tree_map_only(
            (torch.Tensor, torch.dtype), _at_least_single, (arguments, keywords)
        )
    found = _computed(op, arguments, keywords, results[0] if results else None, narrow)
    if narrow is None or isinstance(found, torch.Tensor):
        return found if narrow is None else found.to(dtypes[0])
    return [x if x is None or dtype is None else x.to(dtype) for x, dtype in zip(found, dtypes, strict=True)]


def _narrow_type(op: Any, operands: Any, results: Collection[torch.dtype | None]) -> torch.dtype | None:
    """Of an op that reads that type and computes in f32."""
    if op.is_view or op.overloadpacket in _MOVING | _NARROW_THROUGHOUT or _MAX_POOL.fullmatch(op_name(op)):
        return None
    if not any(dtype is not None and dtype.is_floating_point for dtype in results):
        return None
    return next((x.dtype for x in tree_leaves(operands) if torch.is_tensor(x) and x.dtype in _NARROW), None)


def _computed(op: Any, arguments: Any, keywords: Any, first: Any, narrow: torch.dtype | None) -> Any:
    name, given = op_name(op), named_arguments(op, arguments, keywords)
    if _UNINITIALIZED.fullmatch(name):
        return torch.zeros(first.shape, dtype=first.dtype, device=first.device)
    if op is aten.convolution_backward.default:
        return convolution_gradients(given)
    if op.overloadpacket in (aten.gelu, aten.gelu_backward) and given["approximate"] == "none":
        return gelu(given)
    if op is aten._trilinear.default:
        return trilinear(given, narrow)
    if op is aten.native_batch_norm.default:
        return batch_norm(given, narrow)
    if op.overloadpacket in (aten.add, aten.sub, aten.rsub) and first.dtype == narrow and first.is_cpu:
        # The CPU makes a tensor of the narrow type from a number that is added, but not from a factor.
        arguments = [
            *(rounded(_as_tensor(each), narrow) if _is_number(each) else each for each in arguments[:2]),
            *arguments[2:],
        ]
        op = op.overloadpacket
    if _RESAMPLING.fullmatch(name):
        return resampled(name, given, first.shape, narrow)
    if _MAX_POOL.fullmatch(name):
        return (
            max_pool_gradient(name, given)
            if name.endswith("backward")
            else max_pooled(name, given, first.shape)
        )
    if narrow is not None and op in decomposition_table and (steps := _rounded_steps(op, given)) is not None:
        with _RoundingSteps(narrow, steps):
            return decomposition_table[op](*arguments, **keywords)
    return op(*with_plain_operands(op, arguments), **keywords)


def _is_number(operand: Any) -> bool:
    return not torch.is_tensor(operand) or operand.dim() == 0


def _as_tensor(number: Any) -> torch.Tensor:
    """Not as a constant, whose rounding torch-mlir would fold: a compiler may skip that rounding."""
    return (
        number.float()
        if torch.is_tensor(number)
        else torch.arange(1, dtype=torch.float32).reshape(()) + number
    )


def _rounded_steps(op: Any, given: dict[str, Any]) -> Collection[Any] | None:
    """The ops of its formula whose results a kernel keeps in the narrow type. An empty set stands for all."""
    if op.overloadpacket in _STEPWISE:
        return ()
    if op is aten._log_softmax.default and given["self"].is_cpu:
        return aten.sum, aten.log
    return None


class _RoundingSteps(TorchDispatchMode):
    def __init__(self, narrow: torch.dtype, steps: Collection[Any]) -> None:
        super().__init__()
        self._narrow, self._steps = narrow, steps

    def __torch_dispatch__(self, op: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        result = op(*arguments, **(keywords or {}))
        is_step = op.overloadpacket in self._steps if self._steps else op.overloadpacket not in _MOVING
        if not is_step or op.is_view or op._schema.is_mutable:
            return result
        return tree_map_only(torch.Tensor, lambda value: rounded(value, self._narrow), result)


def _at_least_single(value: Any) -> Any:
    if isinstance(value, torch.dtype):
        return torch.float32 if value in _NARROW else value
    return value.float() if value.dtype in _NARROW else value
