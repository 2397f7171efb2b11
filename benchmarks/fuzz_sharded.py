"""Four minutes of sharded programs, from a new seed into an empty folder."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.fuzz import campaign
from benchmarks.measuring import Figure


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    """Always on `cpu`, which has as many devices as a program needs."""
    found = campaign(folder / "findings", "cpu", "sharded", 240)
    wrong = [each for each in found["findings"] if (each["cause"], each["mode"]) == ("miscompile", "sharded")]
    ops = "; ".join(", ".join(each["ops"]) for each in wrong)
    detail = f"seed {found['seed']}, {found['programs']} programs: {ops}"
    yield Figure("distinct miscompiles that are exact unsharded", len(wrong), detail, at_least=4)
