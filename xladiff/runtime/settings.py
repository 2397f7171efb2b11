"""How programs are run: limits, the number at a time, and where."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from xladiff.base.errors import BadInput, clip
from xladiff.model.backend import BackendSpec
from xladiff.runtime.cache import ExecutableCache

MAX_SECONDS = 1e6
_WORKERS_PER_GPU = 8


def parse_seconds(text: str | float, name: str) -> float:
    try:
        if 0 < float(text) <= MAX_SECONDS:
            return float(text)
    except ValueError:
        pass
    raise BadInput(
        f"{name} must be a number of seconds above 0 and up to {MAX_SECONDS:g}, not {clip(str(text))!r}"
    )


def default_timeout() -> float:
    return parse_seconds(os.environ.get("XLADIFF_TIMEOUT") or 300, "XLADIFF_TIMEOUT")


@dataclass(frozen=True)
class Settings:
    timeout: float = field(default_factory=default_timeout)
    jobs: int | None = None
    memory_limit: int | None = None
    cache: ExecutableCache | None = None
    scheduler: str | None = None


def default_jobs(backends: Iterable[BackendSpec]) -> int:
    """One for each core, but no more than the accelerators share well."""
    jobs = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for backend in backends:
        if backend.name == "tpu":
            return 1  # a TPU admits one process
        if backend.name == "cuda":
            jobs = min(jobs, _WORKERS_PER_GPU * (_count_gpus() if backend.index is None else 1))
    return jobs


def _count_gpus() -> int:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return max(1, len(visible.split(",") if visible else glob.glob("/dev/nvidia[0-9]*")))
