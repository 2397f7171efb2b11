"""One kernel before `verify`, and before the two rules that kernels are usually tested with."""

import time
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

import xladiff
from benchmarks.kernel_zoo.problems import Problem, ZooKernel
from xladiff.base import element_named
from xladiff.kernels import CONTIGUOUS
from xladiff.kernels.arrays import to_host
from xladiff.kernels.libraries import open_library
from xladiff.kernels.spec.spellings import Spelling
from xladiff.kernels.trials.values import NORMAL, draw


@dataclass(frozen=True)
class ZooResult:
    kernel: str
    bug: str
    type: str
    seed: int
    exit_status: int
    allclose_fails: bool
    flash_rule_fails: bool
    trials: int
    seconds: float  # of its trials, beside the kernel's compiles
    seconds_to_failure: float
    wall_seconds: float
    report: str


def judge(kernel: ZooKernel, bug: str, type: str, seed: int) -> ZooResult:
    problem, function, started = kernel.problem, kernel.with_bug(bug), time.monotonic()
    options = {"sizes": problem.sizes, "library": kernel.library, "seed": seed, **kernel.options}
    result = xladiff.verify(function, problem.reference, *problem.inputs, types={"T": type}, **options)
    wall, outcomes = time.monotonic() - started, [each for _, each in result.runs[0].configs[0].outcomes]
    first = next((at for at, each in enumerate(outcomes) if each.kind.is_failure), len(outcomes))
    seconds = [sum(each.seconds for each in part) for part in (outcomes, outcomes[: first + 1])]
    usual = _usual_rules(kernel, bug, type, seed)
    return ZooResult(
        kernel.name,
        bug,
        type,
        seed,
        result.exit_status,
        *usual,
        result.trials,
        seconds[0],
        seconds[1],
        wall,
        str(result),
    )


def _usual_rules(kernel: ZooKernel, bug: str, type: str, seed: int) -> tuple[bool, bool]:
    """Both look at the forward result, at one round shape with normal values.

    `allclose` allows 1e-2, and 1e-4 in f32. FlashAttention's rule allows twice the largest error of the
    formula when that runs op by op in the kernel's type.
    """
    inputs, library = _round_inputs(kernel.problem, type, seed), open_library(kernel.library, None)
    found = to_host(kernel.with_bug(bug)(*(library.place(x, CONTIGUOUS, 0).array for x in inputs)))
    with jax.default_device(jax.devices("cpu")[0]):
        eager = np.asarray(kernel.problem.formula(*map(jax.numpy.asarray, inputs)), np.float64)
        with jax.enable_x64(True):
            true = np.asarray(
                kernel.problem.formula(*(x if x.dtype.kind == "i" else x.astype(float) for x in inputs))
            )
    tolerance, found = 1e-4 if type == "f32" else 1e-2, found.astype(np.float64)
    is_near = np.abs(found - true).max() <= 2 * np.abs(eager - true).max()
    return not np.allclose(found, true, tolerance, tolerance), not is_near


def _round_inputs(problem: Problem, type: str, seed: int) -> list[Any]:
    rng, sizes, types = np.random.default_rng(seed), problem.round_sizes, {"T": element_named(type)}
    return [
        draw(Spelling.parse(each).type(sizes, types), NORMAL, 0, rng)
        if isinstance(each, str)
        else each(
            rng, **{name: sizes[name] for name in each.__code__.co_varnames[1 : each.__code__.co_argcount]}
        )
        for each in problem.inputs
    ]
