"""Ops that torch-mlir lowers wrongly or not at all, in terms of other ops.

PyTorch's own decompositions serve wherever they can, so this holds only what they leave out.
"""

import functools
import re
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch._decomp import decomposition_table, get_decompositions
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from xladiff.cases.pytorch.tracing import named_arguments

aten = torch.ops.aten
Decomposition = Callable[..., Any]
_COPYING_BACKWARD = re.compile(r"(_?upsample_nearest(_exact)?|replication_pad|reflection_pad)[123]d_backward")
_COMPARISONS = (aten.eq, aten.ge, aten.gt, aten.le, aten.lt, aten.ne)
_SHIFTS = {
    **dict.fromkeys(("__lshift__", "bitwise_left_shift"), aten.bitwise_left_shift.Tensor),
    **dict.fromkeys(("__rshift__", "bitwise_right_shift"), aten.bitwise_right_shift.Tensor),
}


def decompositions(failed: Collection[Any]) -> dict[Any, Decomposition]:
    """The decomposition of each op that gets one. `failed` are ops that torch-mlir gave up on."""
    remainders = dict.fromkeys((aten.remainder.Tensor, aten.remainder.Scalar), _once(_remainder))
    return _always() | remainders | {op: _once(fallback) for op in failed if (fallback := fallback_for(op))}


def _once(decomposition: Decomposition) -> Decomposition:
    """Guard a decomposition that calls its own op, so that the inner call stays as it is."""
    is_running = False

    def guarded(*arguments: Any, **keywords: Any) -> Any:
        nonlocal is_running
        if is_running:
            return NotImplemented
        is_running = True
        try:
            return decomposition(*arguments, **keywords)
        finally:
            is_running = False

    return guarded


@functools.cache
def _always() -> dict[Any, Any]:
    return {
        **get_decomposition_table(),
        **get_decompositions([aten.native_batch_norm_backward]),
        **get_decompositions([aten.native_layer_norm_backward, aten.native_group_norm_backward]),
        aten.diagonal_scatter.default: fallback_for(aten.diagonal_scatter.default),
        aten.slice_scatter.default: _slice_scatter,
        aten._unsafe_index.Tensor: aten.index.Tensor,
        aten._unsafe_index_put.default: aten.index_put.default,
        **dict.fromkeys((aten.eq.Tensor, aten.ge.Tensor, aten.le.Tensor), _with_itself(torch.logical_not)),
        aten.ne.Tensor: _with_itself(torch.clone),
        aten.rsub.Scalar: _subtracted_from,
    }


def _with_itself(of_nans: Decomposition) -> Decomposition:
    """torch-mlir folds `x == x` to true, although that is how `isfinite` and others find a NaN."""
    return lambda left, right: (
        of_nans(left.isnan()) if left is right and left.is_floating_point() else NotImplemented
    )


def _subtracted_from(values: torch.Tensor, number: float, alpha: float = 1) -> Any:
    """torch-mlir would round the number to f32."""
    return values * -alpha + number if values.dtype == torch.float64 else NotImplemented


def fallback_for(op: Any) -> Decomposition | None:
    """A decomposition to try once torch-mlir has given up on the op, if there is one."""
    if not isinstance(op, torch._ops.OpOverload):
        return None
    name = op.overloadpacket.__name__
    view = getattr(aten, name.removesuffix("_copy").removesuffix("_scatter"), op)
    if _COPYING_BACKWARD.fullmatch(name):
        return functools.partial(_gradient_of_copying, op)
    if name in _SHIFTS:
        return functools.partial(_shifted, _SHIFTS[name])
    if op is aten.abs.default:  # StableHLO has it only for signed types
        return lambda values: NotImplemented if values.is_signed() else values.clone()
    if name.startswith("_foreach_") and hasattr(aten, name.removeprefix("_foreach_")):
        return functools.partial(_for_each, getattr(aten, name.removeprefix("_foreach_")))
    if op is aten.index_put.default:
        return _index_put
    if name in ("diagonal", "diagonal_copy", "unfold", "unfold_copy"):
        return lambda values, *more, **named: values.reshape(-1)[_positions(view, values, more, named)]
    if name in ("diagonal_scatter", "select_scatter"):
        return lambda values, new, *more, **named: _put(values, _positions(view, values, more, named), new)
    if name.endswith("_copy") and getattr(getattr(view, op._overloadname, None), "is_view", False):
        return view
    if op in (aten.scatter.src, aten.scatter_add.default):
        return functools.partial(_scatter, adds=op is aten.scatter_add.default)
    return decomposition_table.get(op) or getattr(op, "impl_aten", None)


def _remainder(left: torch.Tensor, right: Any) -> torch.Tensor:
    """PyTorch's remainder has the sign of the divisor, and torch-mlir's that of the dividend."""
    dtype = torch.result_type(left, right)
    if not torch.is_tensor(right):
        right = torch.full((), right, dtype=dtype, device=left.device)
    left, right = torch.broadcast_tensors(left.to(dtype), right.to(dtype))
    rest = aten.remainder.Tensor(left, right)
    zero = 0.0 if dtype.is_floating_point else 0
    return torch.where((rest != zero) & ((rest < zero) != (right < zero)), rest + right, rest)


def _for_each(op: Any, tensors: Any, *others: Any, **keywords: Any) -> list[torch.Tensor]:
    lists = (each if isinstance(each, list | tuple) else [each] * len(tensors) for each in others)
    return [op(*operands, **keywords) for operands in zip(tensors, *lists, strict=True)]


def _shifted(shift: Any, values: Any, count: Any) -> torch.Tensor:
    """The shift is made in i64, since torch-mlir takes the top bit of an unsigned number for a sign."""
    device = (values if torch.is_tensor(values) else count).device
    wide = (x.long() if torch.is_tensor(x) else torch.full((), x, device=device) for x in (values, count))
    return shift(*torch.broadcast_tensors(*wide)).to(torch.result_type(values, count))


def _slice_scatter(
    values: torch.Tensor, new: torch.Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> torch.Tensor:
    if step != 1:
        return _put(values, _positions(aten.slice, values, (dim, start, end, step), {}), new)
    first, count = slice(start, end).indices(values.shape[dim])[0], new.shape[dim]
    end = first + count
    parts = values.narrow(dim, 0, first), new, values.narrow(dim, end, values.shape[dim] - end)
    return torch.cat([part for part in parts if part.shape[dim]] or [values], dim)


def _positions(view: Any, values: torch.Tensor, arguments: Any, keywords: Any) -> torch.Tensor:
    """The flat index in `values` of each element that the view shows, from PyTorch's own strides."""
    with _disable_current_modes():
        shown = view(torch.empty(values.shape, device="meta"), *arguments, **keywords)
    positions = torch.full((), shown.storage_offset(), device=values.device)
    for size, stride in zip(shown.shape, shown.stride(), strict=True):
        positions = positions.unsqueeze(-1) + torch.arange(size, device=values.device) * stride
    return positions


def _numbered(values: torch.Tensor) -> torch.Tensor:
    return torch.arange(values.numel(), device=values.device).reshape(values.shape)


def _gradient_of_copying(op: Any, *arguments: Any, **keywords: Any) -> torch.Tensor:
    """The forward op, run on the positions themselves, tells where each element of the gradient belongs."""
    given = named_arguments(op, arguments, keywords)
    forward = getattr(aten, op.overloadpacket.__name__.removesuffix("_backward")).default
    zeros = given["grad_output"].new_zeros(given.get("input_size") or given["self"].shape)
    settings = (given[each.name] for each in forward._schema.arguments[1:])
    return _put(zeros, forward(_numbered(zeros), *settings), given["grad_output"], adds=True)


def _index_put(
    values: torch.Tensor, indices: Any, new: torch.Tensor, accumulate: bool = False
) -> torch.Tensor:
    masks = [each for each in indices if each is not None and each.dtype == torch.bool]
    if not masks:
        return _put(values, aten.index(_numbered(values), indices), new, accumulate)
    if len(indices) > 1 or new.numel() > 1:
        return NotImplemented
    mask = masks[0].reshape(*masks[0].shape, *[1] * (values.dim() - masks[0].dim()))
    return torch.where(mask, values + new.reshape(()) if accumulate else new.reshape(()), values)


def _scatter(
    values: torch.Tensor, axis: int, index: torch.Tensor, new: torch.Tensor, adds: bool
) -> torch.Tensor:
    if values.dim() == 1 and axis == 0 and index.shape == new.shape:
        return NotImplemented
    return _put(values, _numbered(values).gather(axis, index), new[tuple(map(slice, index.shape))], adds)


def _put(
    values: torch.Tensor, positions: torch.Tensor, new: torch.Tensor, adds: bool = False
) -> torch.Tensor:
    """Scatter `new` to these flat positions, in the one form of scatter that torch-mlir always takes."""
    scatter = torch.scatter_add if adds else torch.scatter
    flat = scatter(values.reshape(-1), 0, positions.reshape(-1), new.expand(positions.shape).reshape(-1))
    return flat.reshape(values.shape)


def with_plain_operands(op: Any, arguments: Any) -> Any:
    """The op's arguments, with negative indices wrapped and operands broadcast for torch-mlir."""
    if op in (aten.index.Tensor, aten.index_put.default):
        values, indices, *rest = arguments
        if all(each is None or each.dtype not in (torch.bool, torch.uint8) for each in indices):
            pairs = zip(indices, values.shape, strict=False)
            return values, [x if x is None else torch.where(x < 0, x + size, x) for x, size in pairs], *rest
    if getattr(op, "overloadpacket", None) in (aten.clamp_min, aten.clamp_max, aten.fmax, aten.fmin):
        shape = torch.broadcast_shapes(*(each.shape for each in arguments if torch.is_tensor(each)))
        return tree_map_only(torch.Tensor, lambda each: each.expand(shape) if each.dim() else each, arguments)
    if getattr(op, "overloadpacket", None) in _COMPARISONS and type(arguments[1]) is int:
        # torch-mlir misreads a constant float tensor that is compared with an integer.
        return (arguments[0], float(arguments[1])) if arguments[0].is_floating_point() else arguments
    return arguments
