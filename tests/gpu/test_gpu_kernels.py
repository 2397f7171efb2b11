"""What `verify` shows only on a CUDA device."""

import importlib.util

import pytest

from tests.support import HAS_GPU, write, xladiff

pytestmark = pytest.mark.skipif(
    not HAS_GPU or not importlib.util.find_spec("triton"), reason="needs a CUDA device and Triton"
)

KERNEL = """
import jax.numpy as jnp, torch, triton, triton.language as tl, xladiff

@triton.jit
def _copy(x, y, WIDTH: tl.constexpr):
    places = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.store(y + places, tl.load(x + places))

@xladiff.kernel(reference=jnp.copy, inputs=["Mx4096xi8"], sizes={"M": [3, 2**19 + 8]}, library="torch")
def copy(x):
    y = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    _copy[(len(x),)](x.contiguous(), y, 4096)
    return y
"""


def test_an_offset_past_32_bits_fails_one_trial(tmp_path):
    outcome = xladiff("verify", write(tmp_path / "copying.py", KERNEL), "--json")
    assert outcome.status == 1 and outcome.result["trials"] > 10
    assert [each["sizes"] for each in outcome.result["failures"]] == [{"M": 2**19 + 8}]
