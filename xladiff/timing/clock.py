"""Timing one program on one backend, and telling a change from noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from xladiff.base import identical
from xladiff.checking import Prepared
from xladiff.model import BackendSpec, Timing
from xladiff.runtime import Session

Change = Literal["faster", "slower", "noise"]

_ROUNDS = 3
_LONGEST_REPEATED_SECONDS = 5
_LEAST_RATIO = 1.1
_LEAST_MICROSECONDS = 10  # waking a thread varies by this much
_LEAST_SAMPLES = 5


@dataclass(frozen=True)
class TimingBudget:
    warmup: int = 3
    iterations: int | None = None
    seconds: float = 0.3  # of timed runs, where their number is not given


@dataclass(frozen=True)
class Latency:
    """The distribution of a program's run times, in microseconds."""

    min: float
    p10: float
    median: float
    p90: float
    p99: float
    max: float
    samples: int

    @staticmethod
    def of(seconds: Sequence[float]) -> "Latency":
        least, p10, median, p90, p99, most = (1e6 * np.percentile(seconds, [0, 10, 50, 90, 99, 100])).tolist()
        return Latency(least, p10, median, p90, p99, most, len(seconds))

    def change_from(self, before: "Latency") -> Change:
        """A change counts only if the medians are well apart and the p10-to-p90 ranges do not overlap."""
        quick, slow = sorted((self, before), key=lambda latency: latency.median)
        is_apart = slow.median > max(_LEAST_RATIO * quick.median, quick.median + _LEAST_MICROSECONDS)
        if not is_apart or slow.p10 <= quick.p90 or min(self.samples, before.samples) < _LEAST_SAMPLES:
            return "noise"
        return "faster" if quick is self else "slower"


def time_program(session: Session, prepared: Prepared, backend: BackendSpec, budget: TimingBudget) -> Timing:
    """Each round compiles anew, since latency varies more between compiles than between runs."""
    session.identity(backend)  # raises early if the backend is absent
    program = session.portable(prepared.program, backend)
    compiler, rounds = session.compiler(backend), list[Timing]()
    remaining, seconds = budget.iterations, budget.seconds / _ROUNDS
    for rounds_left in range(_ROUNDS, 0, -1):
        # A slow program is not compiled again, unless it takes that to reach the number of iterations.
        is_slow = bool(rounds) and _seconds(rounds[0]) > _LONGEST_REPEATED_SECONDS
        if remaining == 0 or (is_slow and remaining is None):
            break
        iterations = remaining if remaining is None or is_slow else math.ceil(remaining / rounds_left)
        rounds.append(compiler.time(program, backend, prepared.inputs, budget.warmup, iterations, seconds))
        if remaining is not None:
            remaining -= len(rounds[-1].latencies)
    return _pooled(rounds)


def _seconds(timing: Timing) -> float:
    return timing.compile_seconds + sum(timing.latencies)


def _pooled(rounds: Sequence[Timing]) -> Timing:
    """The rounds as one timing, whose run also shows any outputs that differ between rounds."""
    first = rounds[0].run.outputs
    seen = (outputs for each in rounds for outputs in (each.run.outputs, each.run.other_outputs) if outputs)
    other = next((outputs for outputs in seen if not identical(outputs, first)), None)
    disagreeing = (each.run for each in rounds if each.run.disagreement)
    return replace(
        rounds[0],
        run=next(disagreeing, replace(rounds[0].run, other_outputs=other)),
        compile_seconds=min(each.compile_seconds for each in rounds),
        latencies=tuple(latency for each in rounds for latency in each.latencies),
    )
