"""A sweep of 1,000 cases, against a loop over the baseline."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.cases import corpus
from benchmarks.measuring import Figure, baseline, python

CASES = 1000
PACK = 64


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    cases = corpus(folder / "corpus", CASES)
    # Every case costs the baseline the same start, so a sample stands for the loop.
    each = mean(baseline(backend, case).seconds for case in cases[: 21 if backend == "cpu" else 6])
    modes = [("cold", [], 20), ("warm", [], 100), ("packed", ["--no-cache", "--pack", str(PACK)], 50)]
    for name, options, target in modes:
        sweep = python("-m", "xladiff", "sweep", folder / "corpus", "-b", backend, *options, "--json")
        assert [result["status"] for result in sweep.json["results"]] == ["exact"] * CASES
        detail = f"{CASES / sweep.seconds:.0f} cases a second against {1 / each:.2f}"
        yield Figure(
            f"{name}: rate over the baseline's", each * CASES / sweep.seconds, detail, at_least=target
        )
