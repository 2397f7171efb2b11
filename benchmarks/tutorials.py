"""Whether XLA is right on programs from tutorials: how many get an answer, and how long that takes."""

import ast
import importlib.util
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import ROOT, Figure, python

SCRIPTS = sorted((ROOT / "benchmarks" / "scripts" / "tutorials").glob("[a-z]*.py"))
_PASSES = ("exact", "within-tolerance")
_MOST_TIMES_ITS_OWN_RUN, _SECONDS_ALWAYS_ALLOWED = 5, 8


def missing_libraries(script: Path) -> list[str]:
    imports = [node for node in ast.parse(script.read_text()).body if isinstance(node, ast.Import)]
    names = {alias.name.partition(".")[0] for node in imports for alias in node.names}
    return sorted(name for name in names if importlib.util.find_spec(name) is None)


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    if missing := sorted({name for script in SCRIPTS for name in missing_libraries(script)}):
        raise SystemExit(f"error: the benchmark tutorials needs: pip install {' '.join(missing)}")
    unanswered = []
    for script in SCRIPTS:
        run, command = folder / script.stem, ["env", f"JAX_PLATFORMS={backend}", sys.executable, script]
        own = python("-c", "import os, sys; os.execvp('env', sys.argv[1:])", *command).seconds
        python("-m", "xladiff", "capture", "-o", run, "--", *command, statuses=(0, 3))
        words = ["sweep", run, "-b", "reference", "--allow", "rounding", "-j", 1, "--json"]
        sweep = python("-m", "xladiff", *words, statuses=(0, 1, 3))
        # The programs are healthy, so only a pass is of use.
        statuses = Counter(result["status"] for result in sweep.json["results"])
        counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
        if failed := [each for each in sweep.json["results"] if each["status"] not in _PASSES]:
            unanswered.append(script.stem)
            counts += f": {failed[0]['message']}"
        yield Figure(
            f"time of {script.stem}'s sweep over that of the script",
            sweep.seconds / own,
            f"{sweep.seconds:.1f} s against {own:.1f} s; {counts}",
            at_most=round(max(_MOST_TIMES_ITS_OWN_RUN, _SECONDS_ALWAYS_ALLOWED / own), 1),
        )
    detail = f"of {len(SCRIPTS)}" + f"; not {', '.join(unanswered)}" * bool(unanswered)
    yield Figure(
        "share of scripts with a usable answer", 1 - len(unanswered) / len(SCRIPTS), detail, at_least=1
    )
