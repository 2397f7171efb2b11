"""The time and the peak memory of `check --allow rounding` on published models, over a plain check's."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measuring import MIB, Figure, Finished, python
from benchmarks.models import PRETRAINED

_TURNS = 3


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    os.environ.pop("XLADIFF_CACHE_DIR", None)  # each check compiles, as a first one does
    weights = [] if backend == "cpu" else ["--set", "random=1"]
    # In a process of its own, which leaves its memory behind.
    for case in python(
        "-m", "benchmarks.models", folder, *PRETRAINED, *weights, "--types", "f32", "bf16"
    ).printed.splitlines():
        yield from costs(Path(case), backend)


def costs(case: Path, backend: str) -> Iterator[Figure]:
    table, name = tomllib.loads((case / "case.toml").read_text()), case.parent.name
    specs = [spec.replace("@", f"@{case}/") for spec in (*table["inputs"], "--", *table["expected"])]

    # In bf16 the ops are judged too, and the answer may be a fault, or that the envelope is blunt.
    most, statuses = (10, (0, 1, 3)) if name.endswith("bf16") else (4, (0,))

    def both(weigh: bool) -> tuple[Finished, Finished]:
        check, words = ("-m", "xladiff", "check"), (backend, case / table["module"], "main", *specs)
        return (
            python(*check, "--allow", "rounding", *words, statuses=statuses, weigh=weigh),
            python(*check, *words, statuses=(1,), weigh=weigh),
        )

    ours, plain = (each.peak_bytes for each in both(weigh=True))
    detail = f"{ours // MIB} MiB against {plain // MIB} MiB"
    yield Figure(f"{name}: peak memory over a plain check's", ours / plain, detail, at_most=most / 2)
    turns = zip(*(both(weigh=False) for _ in range(_TURNS)), strict=True)
    slow, quick = (median(each.seconds for each in runs) for runs in turns)
    detail = f"{slow:.1f} s against {quick:.1f} s"
    yield Figure(f"{name}: time over a plain check's", slow / quick, detail, at_most=most)
