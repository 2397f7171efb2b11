"""What a worker reports of running a program."""

from dataclasses import dataclass

from xladiff.values.types import Array


@dataclass(frozen=True)
class Run:
    outputs: tuple[Array, ...]
    other_outputs: tuple[Array, ...] | None = None  # of the first repeat that gave other bits
    cached: bool = False


@dataclass(frozen=True)
class Timing:
    run: Run
    compile_seconds: float
    latencies: tuple[float, ...]  # in seconds
    flops: float | None
    bytes_accessed: float | None
