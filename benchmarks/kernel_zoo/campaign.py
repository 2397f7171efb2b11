"""Every kernel of the zoo, healthy and with each of its bugs, in several processes."""

import importlib
import multiprocessing
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import NamedTuple

from benchmarks.kernel_zoo.judges import ZooResult, judge


class ZooJob(NamedTuple):
    module: str
    place: int
    bug: str
    type: str
    seeds: Sequence[int]  # in one process, which then compiles the kernel once


def zoo_jobs(modules: Sequence[str], seeds: int, only: str = "") -> list[ZooJob]:
    is_interpreted = bool(os.environ.get("TRITON_INTERPRET"))
    return [
        ZooJob(module, place, bug, type, range(1 if bug else seeds))
        for module in modules
        for place, kernel in enumerate(importlib.import_module(module).KERNELS)
        for bug, types in {"": (), **kernel.bugs}.items()
        for type in types or kernel.types
        if re.search(only, f"{kernel.name} {bug or 'healthy'} {type}")
        and not (is_interpreted and kernel.library == "torch" and type == "bf16")
    ]


def _run(job: ZooJob) -> list[ZooResult]:
    kernel = importlib.import_module(job.module).KERNELS[job.place]
    return [judge(kernel, job.bug, job.type, seed) for seed in job.seeds]


def run_zoo(jobs: Sequence[ZooJob], processes: int) -> Iterator[ZooResult]:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        longest_first = sorted(jobs, key=lambda job: -len(job.seeds))
        for done in as_completed([pool.submit(_run, job) for job in longest_first]):
            yield from done.result()
