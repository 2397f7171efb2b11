"""One call of xla_run.py, against the baseline."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.cases import small_case
from benchmarks.measuring import ROOT, Figure, baseline, python


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    case = small_case(folder / "case", 3)
    table = tomllib.loads((case / "case.toml").read_text())
    specs = [spec.replace("@", f"@{case}/") for spec in (*table["inputs"], "--", *table["expected"])]
    gate = ("-I", ROOT / "xla_run.py", backend, case / "model.mlir", "main", *specs)
    # In turns, so that a busy spell hits both. The first pair warms the file cache.
    pairs = [
        (python(*gate).seconds, baseline(backend, case).seconds) for _ in range(16 if backend == "cpu" else 6)
    ]
    ours, theirs = map(median, zip(*pairs[1:], strict=True))
    detail = f"{ours:.2f} s against {theirs:.2f} s"
    yield Figure(
        "time of a call over the baseline's", ours / theirs, detail, at_most=1.1 if backend == "cpu" else 0.6
    )
