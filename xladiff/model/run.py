"""What a worker reports of running a program."""

from dataclasses import dataclass

from xladiff.base import Array


@dataclass(frozen=True)
class Disagreement:
    """Two devices that should hold the same shard of an output, and hold unequal ones."""

    output: int
    shard: str  # as in [0:4, 8:16]
    devices: tuple[int, int]


@dataclass(frozen=True)
class Run:
    outputs: tuple[Array, ...]
    # The outputs of the first repeat that gave other bits. If devices disagree, those of the other devices.
    other_outputs: tuple[Array, ...] | None = None
    cached: bool = False
    disagreement: Disagreement | None = None


@dataclass(frozen=True)
class Timing:
    run: Run
    compile_seconds: float
    latencies: tuple[float, ...]  # in seconds
    flops: float | None
    bytes_accessed: float | None
