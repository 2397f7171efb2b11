"""A minute of exact programs, from a new seed into an empty folder."""

import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measuring import Figure, python


def campaign(folder: Path, backend: str, mode: str, seconds: int) -> Any:
    options = ("-b", backend, "--mode", mode, "--seconds", seconds, "--seed", secrets.randbelow(1_000_000))
    return python("-m", "xladiff", "fuzz", *options, "-o", folder, "--json", statuses=(0, 1, 3)).json


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    found = campaign(folder / "findings", backend, "exact", 60)
    programs, findings = found["programs"], len(found["findings"])
    detail = f"seed {found['seed']}, {found['ops'] / programs:.0f} ops each, {findings} findings"
    target = 30 if backend == "cpu" else None
    yield Figure("programs a second, findings included", programs / found["seconds"], detail, at_least=target)
