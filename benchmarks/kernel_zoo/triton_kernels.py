"""Kernels in Triton. Without a GPU they need TRITON_INTERPRET=1."""

# Triton evaluates the annotations of a kernel, and knows only its own.
# mypy: allow-incomplete-defs, allow-untyped-defs

from typing import Any

import torch
import triton
import triton.language as tl

from benchmarks.kernel_zoo import problems
from benchmarks.kernel_zoo.problems import NARROW, ZooKernel

_BLOCK = 1024


@triton.jit
def _swiglu(gate, up, out, count, BUG: tl.constexpr, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    g = tl.load(gate + places, places < count).to(tl.float32)
    u = tl.load(up + places, places < count).to(tl.float32)
    sigmoid = tl.exp(g) / (1 + tl.exp(g)) if BUG == "sigmoid_overflows" else tl.sigmoid(g)
    end = count + 1 if BUG == "stores_one_more" else count
    tl.store(out + places, g * sigmoid * u, places < end)


def swiglu(gate: Any, up: Any, bug: str = "") -> Any:
    if bug != "ignores_strides":
        gate, up = gate.contiguous(), up.contiguous()
    out = torch.empty(gate.shape, dtype=gate.dtype, device=gate.device)
    _swiglu[(triton.cdiv(out.numel(), _BLOCK),)](gate, up, out, out.numel(), bug, _BLOCK)
    return out


@triton.jit
def _split_sum(x, totals, rows, width, row_step, step, BUG: tl.constexpr):
    own, columns = tl.program_id(0) * 64 + tl.arange(0, 64), tl.program_id(1) * 32 + tl.arange(0, 32)
    places = x + own[:, None] * row_step + columns[None, :] * step
    if BUG == "masks_after_loading":
        part = tl.load(places, own[:, None] < rows, 0.0).to(tl.float32) * (columns[None, :] < width)
    else:
        part = tl.load(places, (own[:, None] < rows) & (columns[None, :] < width), 0.0).to(tl.float32)
    tl.atomic_add(totals + own, tl.sum(part, 1), own < rows)


def split_sum(x: Any, bug: str = "") -> Any:
    allocate = torch.empty if bug == "totals_not_zeroed" else torch.zeros
    totals = allocate(len(x), dtype=x.dtype if bug == "narrow_atomics" else torch.float32, device=x.device)
    _split_sum[(triton.cdiv(len(x), 64), triton.cdiv(x.shape[1], 32))](x, totals, *x.shape, *x.stride(), bug)
    return totals.to(x.dtype)


@triton.jit
def _cross_entropy(logits, labels, losses, slopes, width, BUG: tl.constexpr):
    row, top, total = tl.program_id(0), -3e38, 0.0
    label, start = tl.load(labels + row), row * width
    for offset in range(0, width, 256):
        columns = offset + tl.arange(0, 256)
        x = tl.load(logits + start + columns, columns < width, -float("inf")).to(tl.float32)
        new = tl.maximum(top, tl.max(x, 0))
        total = total * tl.exp(top - new) + tl.sum(tl.exp(x - new), 0)
        top = new
    tl.store(losses + row, top + tl.log(total) - tl.load(logits + start + label).to(tl.float32))
    for offset in range(0, width, 256):
        columns = offset + tl.arange(0, 256)
        x = tl.load(logits + start + columns, columns < width, 0.0).to(tl.float32)
        is_label = (columns - offset if BUG == "label_in_every_tile" else columns) == label
        tl.store(slopes + start + columns, tl.exp(x - top) / total - is_label.to(tl.float32), columns < width)


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Any, labels: Any, bug: str) -> Any:
        losses, slopes = logits.new_empty(len(logits)), logits.new_empty(logits.shape, dtype=torch.float32)
        _cross_entropy[(len(logits),)](logits, labels, losses, slopes, logits.shape[1], bug)
        context.slopes, context.bug = slopes, bug
        return losses

    @staticmethod
    def backward(context: Any, upstream: Any) -> Any:
        factor = upstream[:1] if context.bug == "one_upstream_for_all" else upstream
        return (context.slopes * factor[:, None]).to(upstream.dtype), None, None


def cross_entropy(logits: Any, labels: Any, bug: str = "") -> Any:
    return _CrossEntropy.apply(logits.contiguous(), labels.contiguous(), bug)


KERNELS = [
    ZooKernel(
        "triton swiglu",
        problems.SWIGLU,
        swiglu,
        "torch",
        dict.fromkeys(("sigmoid_overflows", "stores_one_more", "ignores_strides"), ()),
    ),
    ZooKernel(
        "triton split_sum",
        problems.ROW_SUM,
        split_sum,
        "torch",
        {"masks_after_loading": (), "totals_not_zeroed": (), "narrow_atomics": NARROW},
    ),
    ZooKernel(
        "triton cross_entropy",
        problems.CROSS_ENTROPY,
        cross_entropy,
        "torch",
        dict.fromkeys(("label_in_every_tile", "one_upstream_for_all"), ()),
        options={"grad": True},
    ),
]
