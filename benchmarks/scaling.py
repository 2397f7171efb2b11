"""A cold sweep of ten times the cases, against one of 1,000."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import corpus
from benchmarks.measuring import MIB, Figure, python


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    corpus(folder / "corpus", 10_000)
    sweep = ("-m", "xladiff", "sweep", folder / "corpus", "-b", backend, "--no-cache")
    few, many = python(*sweep, "--shard", "1/10", weigh=True), python(*sweep, weigh=True)
    yield Figure(
        "time", many.seconds / few.seconds, f"{many.seconds:.0f} s against {few.seconds:.0f} s", at_most=10
    )
    detail = f"{many.peak_child_bytes // MIB} MiB against {few.peak_child_bytes // MIB} MiB"
    yield Figure(
        "peak memory of a worker", many.peak_child_bytes / few.peak_child_bytes, detail, at_most=1.25
    )
