"""Running a command for its time and memory, and holding a figure against its target."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).resolve().parents[1]
MIB = 1 << 20


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_missed(self) -> bool:
        return self.value < (self.at_least or 0) or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        targets = [f"target {word} {bound:g}" for word, bound in bounds.items() if bound is not None]
        notes = "; ".join(filter(None, [self.detail, *targets, "MISSED" * self.is_missed]))
        return f"{self.name}: {self.value:.4g}" + (f" ({notes})" if notes else "")


@dataclass(frozen=True)
class Finished:
    seconds: float
    printed: str
    peak_bytes: int  # of all its processes together, with shared pages counted once
    peak_child_bytes: int

    @property
    def json(self) -> Any:
        return json.loads(self.printed)


def python(*words: object, statuses: tuple[int, ...] = (0,), weigh: bool = False) -> Finished:
    """Weighing takes time of its own, so a run is for one or the other."""
    command, peak, child_peak = [sys.executable, *map(str, words)], 0, 0
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, cwd=ROOT)
        while weigh and process.poll() is None:
            with contextlib.suppress(psutil.Error):
                held = [each.memory_full_info().pss for each in (process, *process.children(recursive=True))]
                peak, child_peak = max(peak, sum(held)), max([child_peak, *held[1:]])
            time.sleep(max(0.005, (time.perf_counter() - started) / 500))
        status, seconds = process.wait(), time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if status not in statuses:
            raise SystemExit(
                f"error: {' '.join(command)} exited {status}: {(err.read() + out.read())[-2000:]}"
            )
        return Finished(seconds, out.read(), peak, child_peak)


def baseline(backend: str, case: Path) -> Finished:
    return python("-I", ROOT / "benchmarks" / "baseline.py", backend, case)
