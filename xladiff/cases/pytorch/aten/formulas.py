"""Kernels whose formula is not that of PyTorch's decomposition. Each takes its op's arguments by name."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import torch

aten = torch.ops.aten


def rounded(value: torch.Tensor, narrow: torch.dtype | None) -> torch.Tensor:
    """An f32 value rounded to the narrow type, if there is one, but still in f32."""
    return value.to(narrow).float() if narrow is not None and value.dtype == torch.float32 else value


def gelu(given: Mapping[str, Any]) -> torch.Tensor:
    """The CPU's kernels approximate 1 + erf to 7e-7. Adding 5 and subtracting 4 models that as a rounding."""
    values = given["self"]
    erf = torch.erf(values * math.sqrt(0.5))
    share = (erf + 5 - 4 if values.is_cpu and values.dtype == torch.float32 else erf + 1) * 0.5
    if "grad_output" not in given:
        return values * share
    slope = share + values * torch.exp(values * values * -0.5) / math.sqrt(2 * math.pi)
    return given["grad_output"] * slope


def trilinear(given: Mapping[str, Any], narrow: torch.dtype | None) -> torch.Tensor:
    """The kernel makes two products in a row, and stores the first in the narrow type."""
    first, second, third = (
        functools.reduce(torch.unsqueeze, sorted(given[f"expand{at}"]), given[f"i{at}"]) for at in (1, 2, 3)
    )
    early = [axis for axis in given["sumdim"] if axis in given["expand3"]]
    stored = rounded((first * second).sum(early, keepdim=True) if early else first * second, narrow)
    return (stored * third).sum(given["sumdim"]) if given["sumdim"] else stored * third


def batch_norm(given: Mapping[str, Any], narrow: torch.dtype | None) -> tuple[torch.Tensor, ...]:
    """The kernels fold the mean into one shift for each channel, which rounds more than subtracting it."""
    values, mean, variance = given["input"], given["running_mean"], given["running_var"]
    if given["training"]:
        variance, mean = torch.var_mean(values, (0, *range(2, values.dim())), correction=0)
    inverse = torch.rsqrt(variance + given["eps"])
    if given["training"] and values.is_cpu:
        mean, inverse = rounded(mean, narrow), rounded(inverse, narrow)
    scale = inverse if given["weight"] is None else inverse * given["weight"]
    shift = -mean * scale if given["bias"] is None else given["bias"] - mean * scale
    shape = (-1, *[1] * (values.dim() - 2))
    return values * scale.reshape(shape) + shift.reshape(shape), mean, inverse


def layer_norm_gradients(given: Mapping[str, Any]) -> list[torch.Tensor | None]:
    """The CPU's kernel is that of a group norm. It multiplies by the input before it takes the mean off."""
    values, shape = given["input"], given["normalized_shape"]
    size = math.prod(shape)
    rows = values.numel() // size
    matrices = (given[name].reshape(rows, -1) for name in ("grad_out", "input", "mean", "rstd"))
    weight = None if given["weight"] is None else given["weight"].reshape(size)
    found = aten.native_group_norm_backward(*matrices, weight, rows, size, 1, 1, given["output_mask"])
    pairs = zip(found, (values.shape, shape, shape), strict=True)
    return [None if gradient is None else gradient.reshape(like) for gradient, like in pairs]


def convolution_gradients(given: Mapping[str, Any]) -> tuple[torch.Tensor | None, ...]:
    """The gradients of the input, weight and bias, which torch-mlir has only in plain cases."""
    upstream, image, weight, groups = (given[name] for name in ("grad_output", "input", "weight", "groups"))
    rank, is_transposed = image.dim() - 2, given["transposed"]
    stride, padding, dilation = ((list(given[x]) * rank)[:rank] for x in ("stride", "padding", "dilation"))
    # A transposed convolution is the gradient of a plain one, whose input and output it swaps.
    large, small = (upstream, image) if is_transposed else (image, upstream)

    def of_input() -> torch.Tensor:
        axes = zip(large.shape[2:], weight.shape[2:], stride, padding, dilation, strict=True)
        unread = [(size + 2 * pad - gap * (width - 1) - 1) % step for size, width, step, pad, gap in axes]
        rest = (False, [0] * rank) if is_transposed else (True, unread)
        gradient = aten.convolution(upstream, weight, None, stride, padding, dilation, *rest, groups)
        return _cropped(gradient, image)

    def of_weight() -> torch.Tensor:
        """The sum runs over the batch, so the batch and the channels change places."""
        by_channel = large.unflatten(1, (groups, -1)).transpose(0, 2).flatten(1, 2)
        window = dilation, padding, stride, False, [0] * rank, groups
        gradient = aten.convolution(by_channel, small.transpose(0, 1), None, *window)
        return _cropped(gradient.transpose(0, 1), weight)

    def of_bias() -> torch.Tensor:
        return upstream.sum((0, *range(2, 2 + rank)))

    wanted = zip((of_input, of_weight, of_bias), given["output_mask"], strict=True)
    return tuple(gradient() if is_wanted else None for gradient, is_wanted in wanted)


def _cropped(gradient: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return gradient[tuple(map(slice, like.shape))]
