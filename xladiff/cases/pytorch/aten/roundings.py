"""Where PyTorch's kernels round. A kernel for bf16 or f16 computes in f32, and as a rule rounds once."""

import inspect
import math
import re
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import fx
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from xladiff.cases.pytorch.aten.attention import fused_attention, is_fused_attention
from xladiff.cases.pytorch.aten.formulas import (
    batch_norm,
    convolution_gradients,
    gelu,
    layer_norm_gradients,
    rounded,
    trilinear,
)
from xladiff.cases.pytorch.aten.repairs import with_plain_operands
from xladiff.cases.pytorch.aten.resampling import max_pool_gradient, max_pooled, resampled
from xladiff.cases.pytorch.origins import op_name
from xladiff.cases.pytorch.tracing import named_arguments

aten = torch.ops.aten


def _ops(*names: str) -> set[Any]:
    return {getattr(aten, name) for line in names for name in line.split()}


_NARROW = (torch.bfloat16, torch.float16)
_UNINITIALIZED = re.compile(r"aten\.(new_)?empty(_like|_strided|_permuted)?")
_RESAMPLING = re.compile(r"aten\.((_adaptive_)?avg_pool|upsample_(bi|tri)?linear)[123]d(_backward)?")
_MAX_POOL = re.compile(r"aten\.(adaptive_max_pool[23]d|max_pool[23]d_with_indices)(_backward)?")
# Kernels that only move or choose values, where a detour through f32 would add a rounding that is never made.
_MOVING = _ops(
    "_to_copy _unsafe_view cat clone constant_pad_nd copy embedding flip gather index index_select",
    "masked_fill repeat roll select_scatter slice_scatter stack tril triu unsafe_split where",
    "abs amax amin max maximum min minimum neg relu",
)
_EXTREMA = _ops("amax amin aminmax argmax argmin max min")
# Kernels that add each term to their narrow result, or are chains of other kernels.
_NARROW_THROUGHOUT = _ops("addbmm col2im index_add index_put scatter scatter_add")
# The CPU's kernels that round a number among their operands to the narrow type. That of a product does not.
_NARROWING_NUMBERS = _ops("add pow rsub sub")
# Kernels that keep each step of their formula in the narrow type.
_STEPWISE = _ops(
    "addr grid_sampler_2d linalg_cross logit logsumexp",
    "binary_cross_entropy_with_logits glu_backward huber_loss_backward soft_margin_loss",
)


def as_kernel_computes(node: fx.Node, arguments: Any, keywords: Any) -> Any:
    """Inside a trace, compute the node with the ops and roundings of PyTorch's kernel for it."""
    op, results = node.target, tree_leaves(node.meta.get("val"))
    if not isinstance(op, torch._ops.OpOverload):
        return op(*arguments, **keywords)
    if is_fused_attention(op_name(op)):
        found = fused_attention(named_arguments(op, arguments, keywords))
        return (*found, *[None] * len(results))[: len(results)]
    if op is aten.view.default:  # strides may change with a decomposition, and mean nothing to StableHLO
        return aten.reshape(*arguments)
    dtypes = [getattr(each, "dtype", None) for each in results]
    if op.overloadpacket in _EXTREMA and arguments[0].dtype == torch.uint8:
        # torch-mlir starts such a reduction from the limits of a signed type.
        return _in_types(op(arguments[0].short(), *arguments[1:], **keywords), dtypes)
    narrow = _narrow_type(op, (arguments, keywords), dtypes)
    if narrow is None:
        return _computed(op, arguments, keywords, results[0] if results else None, None)
    arguments, keywords = tree_map_only((torch.Tensor, torch.dtype), _at_least_single, (arguments, keywords))
    return _in_types(_computed(op, arguments, keywords, results[0], narrow), dtypes)


def _in_types(found: Any, dtypes: Sequence[Any]) -> Any:
    if isinstance(found, torch.Tensor):
        return found.to(dtypes[0])
    return [x if x is None or dtype is None else x.to(dtype) for x, dtype in zip(found, dtypes, strict=True)]


def _narrow_type(op: Any, operands: Any, results: Collection[torch.dtype | None]) -> torch.dtype | None:
    """The 16-bit type that the op reads, if it computes in f32 from that type."""
    if op.is_view or op.overloadpacket in _MOVING | _NARROW_THROUGHOUT or _MAX_POOL.fullmatch(op_name(op)):
        return None
    if not any(dtype is not None and dtype.is_floating_point for dtype in results):
        return None
    return next((x.dtype for x in tree_leaves(operands) if torch.is_tensor(x) and x.dtype in _NARROW), None)


def _computed(op: Any, arguments: Any, keywords: Any, first: Any, narrow: torch.dtype | None) -> Any:
    """The op's results before their last rounding. `first` is the traced value of the first of them."""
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
    if op is aten.native_layer_norm_backward.default and given["input"].is_cpu and given["input"].numel():
        return layer_norm_gradients(given)
    if op is aten.col2im.default:  # its decomposition is wrapped in a cast to f32
        return inspect.unwrap(decomposition_table[op])(*arguments, **keywords)
    if op.overloadpacket in _NARROWING_NUMBERS and first.dtype == narrow and first.is_cpu:
        return _with_narrow_numbers(op, given, narrow)
    if _RESAMPLING.fullmatch(name):
        return resampled(name, given, first.shape, narrow)
    if _MAX_POOL.fullmatch(name):
        is_backward = name.endswith("backward")
        return max_pool_gradient(name, given) if is_backward else max_pooled(name, given, first.shape)
    if narrow is not None and op in decomposition_table and (steps := _rounded_steps(op, given)) is not None:
        with _RoundingSteps(narrow, steps):
            return decomposition_table[op](*arguments, **keywords)
    return op(*with_plain_operands(op, arguments), **keywords)


def _with_narrow_numbers(op: Any, given: dict[str, Any], narrow: torch.dtype) -> torch.Tensor:
    def stored(operand: Any) -> torch.Tensor:
        return rounded(_as_tensor(operand), narrow) if _is_number(operand) else operand

    if op.overloadpacket is aten.pow:
        base, exponent = given["self"], given["exponent"]
        # A number that fits stays one, so that a square is still a product.
        fits = not torch.is_tensor(exponent) and math.frexp(exponent)[0] * 256 % 1 == 0
        return torch.pow(stored(base), exponent if fits else stored(exponent))
    left, right = stored(given["self"]), stored(given["other"])
    if op.overloadpacket is aten.rsub:
        left, right = right, left
    if given["alpha"] != 1:  # the elements after the last whole vector round this product
        right = rounded(right * stored(given["alpha"]), narrow)
    return left + right if op.overloadpacket is aten.add else left - right


def _is_number(operand: Any) -> bool:
    return not torch.is_tensor(operand) or operand.dim() == 0


def _as_tensor(number: Any) -> torch.Tensor:
    """The number as a computed f32 tensor. torch-mlir would fold the rounding of a constant into it."""
    if torch.is_tensor(number):
        return number.float()
    return torch.arange(1, dtype=torch.float32).reshape(()) + number


def _rounded_steps(op: Any, given: dict[str, Any]) -> Collection[Any] | None:
    """The steps of the op's formula that its kernel rounds to the narrow type. An empty tuple means all."""
    if op.overloadpacket in _STEPWISE:
        return ()
    if op is aten._log_softmax.default and given["self"].is_cpu:
        return aten.sum, aten.log
    return None


class _RoundingSteps(TorchDispatchMode):
    """While a decomposition runs, rounds the results of the ops in `steps` to the narrow type."""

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
