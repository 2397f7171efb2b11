"""Two minutes of float programs on each of two backends that have one function 0.02% off."""

import os
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks.fuzz import campaign
from benchmarks.measuring import ROOT, Figure

_PLANTED = ({"function": "log_plus_one"}, {"function": "tanh", "after": "multiply"})


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    """Always on the CPU, where the tests' `inexact` backend runs."""
    for planted in _PLANTED:
        spelling = "+".join(["inexact", *map("=".join, planted.items())])
        with mock.patch.dict(os.environ, PYTHONPATH=str(ROOT / "tests" / "plugins")):
            found = campaign(folder / planted["function"], spelling, "float", 120)
        hits = [each for each in found["findings"] if set(planted.values()) <= set(each["ops"])]
        detail = (
            f"seed {found['seed']}, {found['programs']} programs, {len(found['findings'])} findings in all"
        )
        yield Figure(f"findings of {spelling}", len(hits), detail, at_least=1)
