"""Pooling and interpolation, forward and backward, as windows along one spatial axis at a time."""

import math
from collections.abc import Mapping
from typing import Any

import torch

Arguments = Mapping[str, Any]  # of the op, by name
# For each element of the result along an axis, the positions that it reads, and the weight of each.
Window = tuple[torch.Tensor, torch.Tensor]


def resampled(op: str, given: Arguments, shape: torch.Size, narrow: torch.dtype | None) -> torch.Tensor:
    """An average pool or a linear interpolation, or the gradient of one. `shape` is that of the result."""
    is_backward = op.endswith("backward")
    values = given["grad_output" if is_backward else "self"]
    inner, outer = (shape, values.shape) if is_backward else (values.shape, shape)
    places = torch.zeros((), dtype=torch.long, device=values.device)  # of each term of a gradient
    for axis in range(-1, -1 - _rank(op), -1):
        if "upsample" in op:
            positions, weights = _interpolation(given, axis, inner[axis], outer[axis], values, narrow)
        else:
            positions, is_inside, count = _pool(given, axis, inner[axis], outer[axis], values.device)
            if divisor := given.get("divisor_override"):
                count = torch.full_like(count, divisor if axis == -1 else 1)
            weights = is_inside.to(values.dtype) / count
        dim = len(shape) + axis
        weights = weights.reshape(*weights.shape, *[1] * (values.dim() - dim - 1))
        if is_backward:
            values = (values.unsqueeze(dim + 1) * weights).flatten(dim, dim + 1)
            places = positions.reshape(-1, *[1] * places.dim()) * math.prod(shape[dim + 1 :]) + places
        else:
            values = values.index_select(dim, positions.flatten()).unflatten(dim, positions.shape) * weights
    # One sum over the whole window, since kernels differ in how they group its terms.
    if is_backward:
        return _added_at(places.expand(values.shape), values, shape, _rank(op))
    return values.sum(tuple(range(-1, -2 * _rank(op), -2)))


def max_pooled(op: str, given: Arguments, shape: torch.Size) -> tuple[torch.Tensor, torch.Tensor]:
    """The maxima, and the flat position of each in its plane. The first of equal maxima is chosen."""
    values = given["self"]
    plane = values.shape[-_rank(op) :]
    places = torch.arange(math.prod(plane), device=values.device).reshape(plane).expand(values.shape)
    for axis in range(-1, -1 - len(plane), -1):
        positions, is_inside, _ = _pool(given, axis, values.shape[axis], shape[axis], values.device)
        windows = _read(values.movedim(axis, -1), positions).masked_fill(~is_inside, -math.inf)
        chosen = windows.argmax(-1, keepdim=True)
        places = _read(places.movedim(axis, -1), positions).gather(-1, chosen).squeeze(-1).movedim(-1, axis)
        values = windows.amax(-1).movedim(-1, axis)
    return values, places


def max_pool_gradient(op: str, given: Arguments) -> torch.Tensor:
    return _added_at(given["indices"], given["grad_output"], given["self"].shape, _rank(op))


def _added_at(places: torch.Tensor, terms: torch.Tensor, shape: torch.Size, rank: int) -> torch.Tensor:
    """The sum of the terms at each flat place in the plane, which is the last `rank` axes."""
    zeros = terms.new_zeros(shape).flatten(-rank)
    return zeros.scatter_add(zeros.dim() - 1, places.flatten(-rank), terms.flatten(-rank)).reshape(shape)


def _rank(op: str) -> int:
    return next(rank for rank in (1, 2, 3) if f"{rank}d" in op)


def _read(values: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    return values.index_select(values.dim() - 1, positions.flatten()).unflatten(-1, positions.shape)


def _pool(
    given: Arguments, axis: int, size: int, count: int, device: torch.device
) -> tuple[torch.Tensor, ...]:
    """For each window along the axis: its positions, a mask of the valid ones, and an average's divisor."""

    def setting(name: str, default: int) -> int:
        """The op takes one number for all axes, alone or in a list, or one for each."""
        listed = given.get(name) or default
        if isinstance(listed, int):
            return listed
        return int(listed[axis] if len(listed) > 1 else listed[0])

    steps = torch.arange(count, device=device).unsqueeze(1)
    if "kernel_size" not in given:  # an adaptive pool
        first, end = steps * size // count, ((steps + 1) * size + count - 1) // count
        positions = first + torch.arange(-(-size // count) + bool(size % count), device=device)
        return torch.minimum(positions, end - 1), positions < end, end - first
    width, padding = setting("kernel_size", 1), setting("padding", 0)
    offsets = torch.arange(width, device=device) * setting("dilation", 1)
    positions = steps * setting("stride", width) - padding + offsets
    is_inside = (positions >= 0) & (positions < size)
    counted = positions < size + padding if given.get("count_include_pad") else is_inside
    return positions.clamp(0, size - 1), is_inside, counted.long().sum(1, keepdim=True)


def _interpolation(
    given: Arguments, axis: int, size: int, count: int, like: torch.Tensor, narrow: torch.dtype | None
) -> Window:
    """The two neighbours of each result along the axis, with a weight for each, as in the kernels.

    PyTorch's decomposition computes `a + t * (b - a)` instead, which can be exact where the kernels round.
    """
    factor = given.get("scales", given.get(f"scales_{'dhw'[axis]}"))
    steps = torch.arange(count, device=like.device).to(like.dtype).unsqueeze(1)
    if count == size:
        source = steps
    elif given["align_corners"]:
        source = steps * ((size - 1) / max(count - 1, 1) if count > 1 else 0.0)
    else:
        source = ((steps + 0.5) * (1 / factor if factor else size / count) - 0.5).clamp(min=0)
    left = source.long().clamp(max=size - 1)
    share = (source - left).clamp(0, 1).to(narrow or like.dtype).to(like.dtype)
    weights = torch.cat([(1 - share).to(narrow or like.dtype).to(like.dtype), share], 1)
    return torch.cat([left, (left + 1).clamp(max=size - 1)], 1), weights
