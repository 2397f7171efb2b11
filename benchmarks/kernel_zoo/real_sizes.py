"""Kernels at the sizes of a real model, given as example tensors on a GPU."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn import functional

import xladiff
from benchmarks.kernel_zoo import problems


def _attention(q: Any, k: Any, v: Any) -> Any:
    return functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0]


def _without_last_term(a: Any, b: Any) -> Any:
    return a[:, :-1] @ b[:-1]


def _with_stale_last_tile(q: Any, k: Any, v: Any) -> Any:
    output = _attention(q, k, v)
    output[-1, -64:] = output[-1, -128:-64]
    return output


# For each: the problem, the shapes of its inputs, a healthy kernel and a wrong one.
REAL_SIZES: dict[
    str, tuple[problems.Problem, list[tuple[int, ...]], Callable[..., Any], Callable[..., Any]]
] = {
    "matmul": (problems.MATMUL, [(8192, 8192)] * 2, torch.matmul, _without_last_term),
    "attention": (problems.ATTENTION, [(32, 8192, 128)] * 3, _attention, _with_stale_last_tile),
}


def run(name: str) -> Iterator[tuple[float, xladiff.Verification]]:
    """The seconds and the result, of the healthy kernel and then of the wrong one."""
    problem, shapes, *kernels = REAL_SIZES[name]
    examples = [torch.randn(shape, dtype=torch.bfloat16, device="cuda") for shape in shapes]
    for kernel in kernels:
        started = time.monotonic()
        result = xladiff.verify(kernel, problem.reference, *examples)
        yield time.monotonic() - started, result
