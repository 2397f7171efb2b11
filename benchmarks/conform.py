"""The whole conformance table, cold, on two workers."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Figure, python


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    table = python("-m", "xladiff", "conform", "-b", backend, "-j", "2", "--json", statuses=(0, 1, 3))
    cells = table.json["cells"]
    judged = [cell for cell in cells if cell["status"] in ("exact", "within-tolerance", "differs")]
    yield Figure("cells with a verdict on their bits", len(judged), f"of {len(cells):,}", at_least=800)
    detail = f"{table.seconds:.0f} s for the whole table"
    yield Figure("seconds for 800 of them", table.seconds * 800 / len(judged), detail, at_most=180)
