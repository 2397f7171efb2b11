"""The time of `audit` on long elementwise chains, and on the step of a script that trains in bf16."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.measuring import ROOT, Figure, python

_SHORT, _LONG = 200, 2000


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    os.environ.pop("XLADIFF_CACHE_DIR", None)  # each run compiles, as a first one does
    jax.config.update("jax_platforms", "cpu")
    (_, short), (check, long) = (_on_a_chain(folder, backend, ops) for ops in (_SHORT, _LONG))
    detail = f"{long:.1f} s against {check:.1f} s"
    yield Figure(f"audit of {_LONG:,} chained ops over their check", long / check, detail, at_most=10)
    detail = f"{long:.1f} s against {short:.1f} s"
    yield Figure(f"the same over the audit of {_SHORT}", long / short, detail, at_most=_LONG / _SHORT)
    if importlib.util.find_spec("flax"):
        yield _on_a_training_step(folder, backend)


def _on_a_chain(folder: Path, backend: str, ops: int) -> tuple[float, float]:
    """The seconds of a check, and of an audit."""

    def chain(x: jax.Array) -> jax.Array:
        for factor in np.random.default_rng(0).uniform(0.5, 1.5, ops // 4).astype(np.float32):
            x = jnp.tanh(x * factor + 0.25) - factor
        return x

    x, module, values = np.linspace(0, 1, 64, dtype=np.float32), folder / "chain.mlir", folder / "x.npy"
    module.write_text(jax.jit(chain).lower(x).as_text())
    np.save(values, x)
    check = python("-m", "xladiff", "check", backend, module, "main", values, "--", values, statuses=(1,))
    return check.seconds, python("-m", "xladiff", "audit", module, "main", values, "-b", backend).seconds


def _on_a_training_step(folder: Path, backend: str) -> Figure:
    os.environ["JAX_PLATFORMS"], script = backend, ROOT / "benchmarks" / "scripts" / "language_model.py"
    own = python(script).seconds
    python("-m", "xladiff", "capture", "-o", folder / "run", "--", sys.executable, script)
    del os.environ["JAX_PLATFORMS"]
    audit = python("-m", "xladiff", "audit", folder / "run" / "train_step-1", "-b", backend).seconds
    detail = f"{audit:.1f} s against {own:.1f} s"
    return Figure("audit of a training step over its script's run", audit / own, detail, at_most=3)
