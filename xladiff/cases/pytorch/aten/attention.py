"""Fused attention in plain ops, with the roundings that its kernels make.

Every fused kernel, on the CPU and on a GPU, adds up in f32 but rounds the factors of each product to the
inputs' type. PyTorch's own decomposition does not, so it would demand more accuracy than the kernels have.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

import torch

_FUSED = re.compile(r"aten\._scaled_dot_product_(flash|efficient|cudnn)_attention(_for_cpu)?(_backward)?")


def is_fused_attention(op: str) -> bool:
    return _FUSED.fullmatch(op) is not None


def fused_attention(given: Mapping[str, Any]) -> tuple[torch.Tensor | None, ...]:
    """The op's results, from its arguments by name: the output alone, or else the four gradients."""
    stored = given["query"].dtype
    wide = torch.promote_types(stored, torch.float32)
    groups = given["query"].shape[1] // given["key"].shape[1]
    query = given["query"].to(wide)
    key, value = (_repeated(given[name].to(wide), groups) for name in ("key", "value"))
    scale = 1 / math.sqrt(query.shape[-1]) if given["scale"] is None else given["scale"]
    scores, largest = _masked(query @ key.mT * scale, given)
    exponentials = (scores - largest).exp()
    total = exponentials.sum(-1, keepdim=True)
    total = total.masked_fill(total == 0, 1)  # a row that is all masked gets zeros

    def rounded(factor: torch.Tensor) -> torch.Tensor:
        return factor.to(stored).to(wide)

    if "grad_out" not in given and "grad_out_" not in given:
        return ((rounded(exponentials) @ value / total).to(stored),)
    upstream = given.get("grad_out", given.get("grad_out_")).to(wide)
    weights = (scores - (largest + total.log())).exp()  # the forward pass saves only this sum
    of_scores = weights * (upstream @ value.mT - (upstream * given["out"].to(wide)).sum(-1, keepdim=True))
    of_query = rounded(of_scores) @ key * scale
    of_key = _summed(rounded(of_scores).mT @ query * scale, groups)
    of_value = _summed(rounded(weights).mT @ upstream, groups)
    return tuple(each.to(stored) for each in (of_query, of_key, of_value, of_scores))


def _masked(scores: torch.Tensor, given: Mapping[str, Any]) -> tuple[torch.Tensor, torch.Tensor]:
    """The scores with their masks, and the largest of each row, or 0 if the row is all masked."""
    if (mask := given.get("attn_mask", given.get("attn_bias"))) is not None:
        scores = scores + mask.to(scores.dtype)
    if given["is_causal"]:
        rows, columns = (torch.arange(size, device=scores.device) for size in scores.shape[-2:])
        scores = scores.masked_fill(columns > rows[:, None], -math.inf)
    largest = scores.amax(-1, keepdim=True)
    return scores, largest.masked_fill(largest == -math.inf, 0)


def _repeated(heads: torch.Tensor, groups: int) -> torch.Tensor:
    return heads if groups == 1 else heads.unsqueeze(2).expand(-1, -1, groups, -1, -1).flatten(1, 2)


def _summed(heads: torch.Tensor, groups: int) -> torch.Tensor:
    return heads if groups == 1 else heads.unflatten(1, (-1, groups)).sum(2)
