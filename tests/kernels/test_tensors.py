"""Kernels that take PyTorch's tensors, against references in jax."""

import importlib.util
import os

import jax.numpy as jnp
import pytest

from tests.support import ROOT, python
from xladiff import verify

torch = pytest.importorskip("torch")


def doubled(x):
    return jnp.multiply(x, 2)


def of_doubling(kernel, type="bf16", **options):
    return verify(kernel, doubled, f"5x7x{type}", library="torch", device="cpu", **options)


@pytest.mark.parametrize("type", ["bf16", "f32"])
def test_a_right_kernel_passes_with_its_gradient(type):
    empty = torch.empty
    assert of_doubling(lambda x: x + x, type, grad=True).status == "exact"
    assert torch.empty is empty and "new_empty" not in vars(torch.Tensor)


@pytest.mark.parametrize(
    "kernel, words",
    [
        (lambda x: x.new_empty(x.shape).add_(x, alpha=2), "memory that it allocates"),
        (lambda x: x.mul_(2), "writes to its input"),
        (lambda x: x.as_strided(x.shape, (7, 1)) * 2, "only with transposed inputs"),
        (
            lambda x: torch.empty(35, dtype=x.dtype).as_strided((36,), (1,)).zero_()[:35].view(5, 7) + x * 2,
            "past the end",
        ),
        (lambda x: torch.zeros(35).as_strided((36,), (1,)).add_(1)[0] * 2 * x, "past the end"),
    ],
)
def test_misuse_of_memory(kernel, words):
    result = of_doubling(kernel)
    assert result.exit_status == 1 and words in str(result)


def test_a_kernel_with_a_gradient_may_work_in_place():
    assert of_doubling(lambda x: x.mul_(2), grad=True, allow="in-place", trial="values=normal")


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")
def test_tritons_interpreter_is_not_trusted_in_bf16():
    code = """
import xladiff
from benchmarks.kernel_zoo import problems, triton_kernels
for type in ("bf16", "f16"):
    inputs = [f"3x5x{type}"] * 2
    result = xladiff.verify(triton_kernels.swiglu, problems.SWIGLU.reference, *inputs, library="torch")
    print(result.exit_status, len(result.failures), result)
assert xladiff.verify(lambda x: x + x, lambda x: x * 2, "3xbf16", library="torch"), "it launches no Triton"
"""
    outcome = python("-c", code, cwd=ROOT, env=os.environ | {"TRITON_INTERPRET": "1"})
    assert "AssertionError" not in outcome.err
    first, second, *_ = outcome.out.splitlines()
    assert (
        first.startswith("3 0 unsupported") and "silently wrong in bf16" in first and second.startswith("0 0")
    )
