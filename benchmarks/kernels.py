"""`verify` on kernels with planted bugs and on healthy ones, beside `allclose` and FlashAttention's rule."""

import importlib.util
import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.kernel_zoo.campaign import run_zoo, zoo_jobs
from benchmarks.measuring import Figure
from xladiff.model import DIFFERS, PASS

_SEEDS = 10


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    names = ["numpy", "pallas"]
    if backend == "cuda":
        names += ["triton", "library"]
    elif importlib.util.find_spec("triton"):
        os.environ["TRITON_INTERPRET"] = "1"
        names += ["triton"]
    jobs = zoo_jobs([f"benchmarks.kernel_zoo.{name}_kernels" for name in names], _SEEDS)
    results = list(run_zoo(jobs, os.cpu_count() or 1))
    wrong, healthy = [each for each in results if each.bug], [each for each in results if not each.bug]
    missed = ", ".join(f"{r.kernel} {r.bug} {r.type}" for r in wrong if r.exit_status != DIFFERS)
    found = sum(each.exit_status == DIFFERS for each in wrong)
    yield Figure(
        "share of bugs found", found / len(wrong), f"of {len(wrong)}; missed: {missed or 'none'}", 0.98
    )
    alarms = [f"{r.kernel} {r.type} seed {r.seed}" for r in healthy if r.exit_status != PASS]
    yield Figure("healthy runs that do not pass", len(alarms), f"of {len(healthy)}: {alarms}", at_most=0)
    for rule, key in (("allclose", "allclose_fails"), ("FlashAttention's rule", "flash_rule_fails")):
        yield Figure(f"share of bugs that {rule} finds", statistics.mean(getattr(r, key) for r in wrong))
        yield Figure(f"false alarms of {rule}", sum(getattr(each, key) for each in healthy))
    yield Figure("median seconds of a pass", statistics.median(r.seconds for r in healthy), at_most=10)
    yield Figure(
        "median seconds to a failure", statistics.median(r.seconds_to_failure for r in wrong), at_most=2
    )
    if backend == "cuda":
        yield from _real_sizes()


def _real_sizes() -> Iterator[Figure]:
    from benchmarks.kernel_zoo import real_sizes

    for name in real_sizes.REAL_SIZES:
        (seconds, healthy), (_, wrong) = real_sizes.run(name)
        yield Figure(f"seconds for {name} at a real size", seconds, f"{healthy.trials} trials", at_most=30)
        yield Figure(
            f"right verdicts for {name}", healthy.passed + (wrong.exit_status == DIFFERS), at_least=2
        )
