"""One call of xla_run.py, against the baseline."""

import tomllib
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.cases import small_case
from benchmarks.measuring import ROOT, Figure, Finished, baseline, python


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    case = small_case(folder / "case", 3)
    table = tomllib.loads((case / "case.toml").read_text())
    specs = [spec.replace("@", f"@{case}/") for spec in (*table["inputs"], "--", *table["expected"])]
    # With jax 0.10, half the baseline's time is the import of ml_dtypes, which jaxlib needs too.
    target = 0.6 if backend != "cpu" else 0.7 if version("jax").startswith("0.10.") else 0.5
    words = backend, case / "model.mlir", "main", *specs
    yield _in_turns("a call", words, lambda: baseline(backend, case), 15 if backend == "cpu" else 5, target)
    if backend == "cpu":
        yield _sharded(folder)


def _sharded(folder: Path) -> Figure:
    script, module = ROOT / "benchmarks" / "sharded_baseline.py", folder / "sharded.mlir"
    python("-I", script, module)
    x = np.arange(256, dtype=np.int32).reshape(16, 16)
    np.savez(folder / "inputs.npz", x, x)
    np.save(folder / "product.npy", x @ x)
    words = "cpu", module, "main", folder / "inputs.npz", "--", folder / "product.npy"
    return _in_turns("a call on eight devices", words, lambda: python("-I", script), 7, 1)


def _in_turns(
    name: str, words: Sequence[object], other: Callable[[], Finished], count: int, target: float
) -> Figure:
    """So that a busy spell hits both. The first pair warms the file cache."""
    pairs = [(python("-I", ROOT / "xla_run.py", *words).seconds, other().seconds) for _ in range(count + 1)]
    ours, theirs = map(median, zip(*pairs[1:], strict=True))
    detail = f"{ours:.2f} s against {theirs:.2f} s"
    return Figure(f"time of {name} over the baseline's", ours / theirs, detail, at_most=target)
