"""The gradients of a convolution, as convolutions. torch-mlir has them only for the plainest kind."""

from collections.abc import Mapping
from typing import Any

import torch

aten = torch.ops.aten


def convolution_gradients(given: Mapping[str, Any]) -> tuple[torch.Tensor | None, ...]:
    """Of the input, the weight and the bias, from the arguments of `convolution_backward` by name."""
    upstream, image, weight, groups = (given[name] for name in ("grad_output", "input", "weight", "groups"))
    rank, is_transposed = image.dim() - 2, given["transposed"]
    stride, padding, dilation = ((list(given[x]) * rank)[:rank] for x in ("stride", "padding", "dilation"))
    # A transposed convolution is the gradient of a plain one, whose input and output it swaps.
    large, small = (upstream, image) if is_transposed else (image, upstream)

    def of_input() -> torch.Tensor:
        axes = zip(large.shape[2:], weight.shape[2:], stride, padding, dilation, strict=True)
        unread = [(size + 2 * pad - gap * (width - 1) - 1) % step for size, width, step, pad, gap in axes]
        rest = (False, [0] * rank) if is_transposed else (True, unread)
        return _cropped(
            aten.convolution(upstream, weight, None, stride, padding, dilation, *rest, groups), image
        )

    def of_weight() -> torch.Tensor:
        """The sum runs over the batch, so the batch and the channels change places."""
        by_channel = large.unflatten(1, (groups, -1)).transpose(0, 2).flatten(1, 2)
        window = dilation, padding, stride, False, [0] * rank, groups
        return _cropped(
            aten.convolution(by_channel, small.transpose(0, 1), None, *window).transpose(0, 1), weight
        )

    def of_bias() -> torch.Tensor:
        return upstream.sum((0, *range(2, 2 + rank)))

    wanted = zip((of_input, of_weight, of_bias), given["output_mask"], strict=True)
    return tuple(gradient() if is_wanted else None for gradient, is_wanted in wanted)


def _cropped(gradient: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return gradient[tuple(map(slice, like.shape))]
