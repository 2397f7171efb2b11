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


ATOMIC = """
import jax, numpy as np

@jax.jit
def step(table, rows):
    messages = jax.numpy.sin(table[rows] + rows[:, None])
    return table / 2 + jax.ops.segment_sum(messages, rows // 16, len(table)) / 999

rng = np.random.default_rng(0)
table = rng.standard_normal((256, 64), "f4")
for _ in range(20):
    table = step(table, rng.integers(0, 256, 1 << 16))
    table = table.at[0, 0].add({shift})
"""


def test_atomic_additions_are_not_taken_for_a_change(tmp_path):
    def command(shift):
        script = write(tmp_path / "script.py", ATOMIC.format(shift=shift))
        return (
            "--",
            "env",
            "JAX_PLATFORMS=cuda",
            "XLA_PYTHON_CLIENT_PREALLOCATE=false",
            sys.executable,
            script,
        )

    folder = tmp_path / "run"
    assert "step gave other bits when repeated" in xladiff("capture", "-o", folder, *command(0)).err
    assert xladiff("capture", "--against", folder, *command(0)).status == 0
    assert xladiff("sweep", folder, "-b", "cuda", "--json").statuses == ["within-tolerance"] * 3
    assert xladiff("capture", "--against", folder, *command(1)).status == 3


ATTENTION = """
import jax, jax.numpy as jnp, numpy as np

@jax.jit
def step(w, x):
    def loss(w):
        q, k, v = jnp.einsum("btd,ndhk->nbthk", x, w)
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation="cudnn")
        return jnp.mean(jnp.square((x + mixed.reshape(x.shape)).astype("f4")))

    return w - jax.grad(loss)(w)

rng = np.random.default_rng(0)
w, x = rng.standard_normal((3, 128, 2, 64)) / 11, rng.standard_normal((2, 128, 128))
step(w.astype(jnp.bfloat16), x.astype(jnp.bfloat16))
"""


def test_a_step_with_cudnn_attention_passes_once_its_calls_are_accepted(tmp_path):
    settings = "JAX_PLATFORMS=cuda", "XLA_PYTHON_CLIENT_PREALLOCATE=false"
    command = "--", "env", *settings, sys.executable, write(tmp_path / "script.py", ATTENTION)
    assert xladiff("capture", "-o", tmp_path / "run", *command).status == 0
    sweep = "sweep", tmp_path / "run", "-b", "reference", "--json", "--allow"
    outcome = xladiff(*sweep, "rounding")
    calls = {op["call"] for op in outcome.result["rounding_detail"]["ops"]}
    assert outcome.status == 3 and calls and all("cudnn" in str(call) for call in calls), outcome.out
    accepted = xladiff(*sweep, ",".join(["rounding", *(f"call:{call}" for call in calls)]))
    assert (accepted.status, accepted.statuses) == (0, ["within-tolerance"]), accepted.out
