"""What capture adds to a loop, and two real programs captured and replayed."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measuring import MIB, Figure, Finished, python

_DISTILGPT2_BYTES = 4 * 81_912_576


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    os.environ["JAX_PLATFORMS"] = backend
    try:
        yield _overhead(folder / "loop")
        if importlib.util.find_spec("flax") and importlib.util.find_spec("optax"):
            yield from _replayed("flax_training", folder / "flax", backend)
        words = [] if importlib.util.find_spec("huggingface_hub") and backend == "cpu" else ["--random"]
        yield from _replayed("decode", folder / "decode", backend, *words)
        size = sum(path.stat().st_size for path in (folder / "decode").rglob("*") if path.is_file())
        detail = f"{size / MIB:.0f} MiB"
        yield Figure(
            "size of ten calls of decode over its weights'", size / _DISTILGPT2_BYTES, detail, at_most=1.1
        )
    finally:
        del os.environ["JAX_PLATFORMS"]


def _captured(script: list[str], *options: object, statuses: tuple[int, ...] = (0,)) -> Finished:
    return python("-m", "xladiff", "capture", *options, "--", sys.executable, *script, statuses=statuses)


def _overhead(folder: Path) -> Figure:
    script = ["-m", "benchmarks.scripts.loop"]
    # In turns, so that a busy spell hits both.
    pairs = [
        (_captured(script, "-o", folder, "--force").json["seconds"], python(*script).json["seconds"])
        for _ in range(7)
    ]
    ours, plain = map(median, zip(*pairs, strict=True))
    detail = f"{1e3 * ours:.1f} ms against {1e3 * plain:.1f} ms of CPU time"
    return Figure("time of a loop after the kept calls, over its own", ours / plain, detail, at_most=1.1)


def _replayed(name: str, folder: Path, backend: str, *words: str) -> Iterator[Figure]:
    script = ["-m", f"benchmarks.scripts.{name}", *words]
    plain, captured = python(*script), _captured(script, "-o", folder, "--calls", 10)
    detail = f"it prints {plain.printed.strip()}, in {captured.seconds:.1f} s against {plain.seconds:.1f} s"
    yield Figure(
        f"{name} prints the same when captured", plain.printed == captured.printed, detail, at_least=1
    )
    runs = {
        "replay": python("-m", "xladiff", "sweep", folder, "-b", backend, "-j", 1, "--json", statuses=(0, 1)),
        "another run": _captured(script, "--against", folder, "--json", statuses=(0, 1, 3)),
    }
    for kind, run in runs.items():
        exact = [result["status"] == "exact" for result in run.json["results"]]
        detail = f"{sum(exact)} of {len(exact)}"
        # A GPU chooses its kernels by timing them, so another compile may round otherwise.
        least = 1 if backend == "cpu" else None
        yield Figure(
            f"share of {name}'s calls that are exact in {kind}", sum(exact) / len(exact), detail, least
        )
