"""The whole conformance table, cold, on two workers."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Figure, python


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    table = python("-m", "xladiff", "conform", "-b", backend, "-j", "2", "--json", statuses=(0, 1, 3))
    cells = table.json["cells"]
    judged = [cell for cell in cells if cell["status"] in ("exact", "within-tolerance", "differs")]
    yield Figure("cells with a verdict on their bits", len(judged), f"of {len(cells):,}", at_least=800)
    yield Figure("seconds for the whole table", table.seconds, at_most=180)
