"""Saved benchmark results, and how new ones compare with them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xladiff.checking import ResultKey, key_of_result, key_of_verdict, stored_run
from xladiff.timing.bench import Measurement
from xladiff.timing.clock import Change, Latency

History = Mapping[ResultKey, Latency]


@dataclass(frozen=True)
class Comparison:
    earlier: Latency
    ratio: float  # of the medians: above 1 is slower
    change: Change


def read_history(path: Path) -> History:
    with stored_run(path, "the result of a bench", "bench --output") as document:
        timed = [result for result in document["results"] if result["median_latency_us"] is not None]
        return {key_of_result(result): _latency(result) for result in timed}


def _latency(result: dict[str, Any]) -> Latency:
    result = {"p10_latency_us": result["min_latency_us"]} | result
    names = ("min", "p10", "median", "p90", "p99", "max")
    least, p10, median, p90, p99, most = (float(result[f"{name}_latency_us"]) for name in names)
    if not 0 < median < math.inf:
        raise ValueError
    # A file that was edited or scaled may hold a median outside its other figures.
    return Latency(least, min(p10, median), median, max(p90, median), p99, most, int(result["num_iters"]))


def compare_with(history: History, now: Measurement) -> Comparison | None:
    """None if the case was not timed in both runs."""
    earlier = history.get(key_of_verdict(now.verdict))
    if earlier is None or now.figures is None:
        return None
    latency = now.figures.latency
    return Comparison(earlier, latency.median / earlier.median, latency.change_from(earlier))
