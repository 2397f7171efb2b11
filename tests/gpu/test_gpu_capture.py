"""Capturing on a CUDA device."""

import sys

import pytest

from tests.support import HAS_GPU, table_of, write, xladiff

pytestmark = pytest.mark.skipif(not HAS_GPU, reason="needs a CUDA device and the extra cuda")

SCRIPT = """
import functools, jax, numpy as np

@functools.partial(jax.jit, donate_argnums=0)
def step(state, key):
    jax.debug.print("{}", state[0])
    return state * 3 + jax.random.bits(key, state.shape)

@jax.jit
def product(x):
    return x @ x

state, key = jax.device_put(np.arange(8, dtype="u4")), jax.random.key(0)
with jax.transfer_guard_device_to_host("disallow"):
    product(np.random.default_rng(0).standard_normal((256, 256), "f4"))
for _ in range(5):
    given, state = state, step(state, key)
    assert given.is_deleted()
"""


def test_a_capture_replays_and_is_compared_with_the_cpu(tmp_path):
    def on(platform):
        settings = (f"JAX_PLATFORMS={platform}", "XLA_PYTHON_CLIENT_PREALLOCATE=false")
        return "--", "env", *settings, sys.executable, write(tmp_path / "script.py", SCRIPT)

    folder = tmp_path / "run"
    assert xladiff("capture", "-o", folder, *on("cuda,cpu")).status == 0
    assert table_of(folder / "step-2")["provenance"]["trusted"] == "cuda"
    assert (
        xladiff("sweep", folder, "-k", "step-", "-b", "cuda", "-b", "cpu", "--json").statuses == ["exact"] * 6
    )
    outcome = xladiff("capture", "--against", folder, "--json", *on("cpu"))
    (differing,) = (result for result in outcome.json["results"] if result["status"] != "exact")
    assert (outcome.status, differing["function"], differing["changed"]) == (1, "product", "compiler")
