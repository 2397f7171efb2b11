"""What capture adds to a loop, and two real programs captured and replayed."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measuring import MIB, Figure, Finished, python

_DISTILGPT2_BYTES = 4 * 81_912_576
_MODELS = {"cpu": [(2, 512), (16, 128)], "cuda": [(4, 2048), (48, 512)]}  # layers and their width
_STEPS = 200


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    os.environ["JAX_PLATFORMS"] = backend
    try:
        for layers, width in _MODELS[backend]:
            yield _overhead(folder / "loop", layers, width)
        # Not every Flax works with every jax.
        if python("-c", "import optax; from flax import nnx; print(1)", statuses=(0, 1)).printed:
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


def _overhead(folder: Path, layers: int, width: int) -> Figure:
    script = ["-m", "benchmarks.scripts.loop", str(layers), str(width), str(_STEPS)]
    script.append(str(python(*script).json["batch"]))
    # In turns, so that a busy spell hits both.
    pairs = [
        (_captured(script, "-o", folder, "--force").json["seconds"], python(*script).json["seconds"])
        for _ in range(3)
    ]
    ours, plain = map(median, zip(*pairs, strict=True))
    name = f"time of a step with {6 * layers} arrays of {12 * layers * width**2 / MIB:.0f} MiB, over its own"
    return Figure(name, ours / plain, f"{1e3 * ours:.1f} ms against {1e3 * plain:.1f} ms", at_most=1.2)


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
        statuses = [result["status"] for result in run.json["results"]]
        # A GPU need not give the same bits twice.
        passed = statuses.count("exact") + statuses.count("within-tolerance") * (backend != "cpu")
        detail = f"{statuses.count('exact')} of {len(statuses)} are exact"
        yield Figure(
            f"share of {name}'s calls that pass in {kind}", passed / len(statuses), detail, at_least=1
        )
