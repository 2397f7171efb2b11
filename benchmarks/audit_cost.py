"""What `audit`, `explain` and `reduce` cost on published models, over what a plain check does."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import MIB, Figure, Finished, python
from benchmarks.planting import mark

_FAULT = "dropped-term"


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    os.environ.pop("XLADIFF_CACHE_DIR", None)  # each run compiles, as a first one does
    weights = [] if backend == "cpu" else ["--set", "random=1"]
    for case in python(
        "-m", "benchmarks.models", folder, "minilm", "distilgpt2", *weights
    ).printed.splitlines():
        yield from costs(Path(case), backend)


def costs(case: Path, backend: str) -> Iterator[Figure]:
    table, name = tomllib.loads((case / "case.toml").read_text()), case.parent.name
    values = [spec.replace("@", f"@{case}/") for spec in (*table["inputs"], "--", *table["expected"])]
    module, marked = case / table["module"], case / "planted.mlir"
    check, audit = ("check", backend, module, "main", *values), ("audit", case, "-b", backend)

    plain, ours = _xladiff(*check, statuses=(1,), weigh=True), _xladiff(*audit, weigh=True)
    detail = f"{ours.peak_bytes // MIB} MiB against {plain.peak_bytes // MIB} MiB"
    yield Figure(
        f"{name}: audit's peak memory over a check's", ours.peak_bytes / plain.peak_bytes, detail, at_most=3
    )
    seconds = min(_xladiff(*check, statuses=(1,)).seconds for _ in range(2))

    def timed(what: str, run: Finished, most: float) -> Figure:
        detail = f"{run.seconds:.1f} s against {seconds:.1f} s"
        return Figure(f"{name}: {what}'s time over a check's", run.seconds / seconds, detail, at_most=most)

    yield timed("audit", _xladiff(*audit), 8)
    line = mark(module, marked, _FAULT)
    planted = ("-b", f"planted+fault={_FAULT}+on={backend}", "--json", marked, "main", *values)
    explained = _xladiff("explain", *planted, statuses=(1,))
    (result,) = explained.json["results"]
    if (result["cause"], result["op"]["line"]) != ("miscompile", line):
        raise SystemExit(f"error: the fault is at line {line}, but explain says {result}")
    yield timed("explain", explained, 20)
    reduced = _xladiff("reduce", "-o", case / "small", *planted)
    yield Figure(
        f"{name}: ops that reduce leaves", reduced.json["ops"], f"in {reduced.seconds:.0f} s", at_most=3
    )


def _xladiff(*words: object, statuses: tuple[int, ...] = (0,), weigh: bool = False) -> Finished:
    return python("-m", "xladiff", *words, statuses=statuses, weigh=weigh)
