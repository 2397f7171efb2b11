"""The latency of each config of a kernel, at sizes where it has been verified."""

import functools
import math
import time
from dataclasses import replace
from datetime import UTC, datetime

from xladiff.base.values.types import TensorType
from xladiff.ir.graph import Op
from xladiff.kernels.libraries.layouts import CONTIGUOUS
from xladiff.kernels.results import ConfigRun, KernelRun, KernelTiming
from xladiff.kernels.trials.calls import run_kernel
from xladiff.kernels.trials.runner import TrialRunner
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome
from xladiff.kernels.verifier import KernelVerifier
from xladiff.ops.registry import definition
from xladiff.timing.clock import Latency, TimingBudget

_BUDGET = TimingBudget()
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 10_000
_MOST_SECONDS_FOR_A_CALL = 2.0


def with_timings(run: KernelRun, verifier: KernelVerifier) -> KernelRun:
    """The run with each config timed at the same sizes, even one that gives wrong values."""
    runner, configs = verifier.runner, {each.number: each for each in run.configs}
    numbers = [config.number for config in run.configs if _returns_values(config)]
    candidates = verifier.planner.for_timing()
    for trial in candidates:
        seconds = math.inf if trial.sizes == candidates[-1].sizes else _MOST_SECONDS_FOR_A_CALL
        trials = [replace(trial, config=number) for number in numbers]
        outcomes = [runner.attempt(each, seconds=seconds) for each in trials]
        is_final = trial is candidates[-1] or all(outcome.digests for outcome in outcomes)
        for each, outcome in zip(trials, outcomes, strict=True):
            # A failure counts even at sizes that are then passed over for smaller ones.
            if is_final or outcome.kind.is_failure:
                configs[each.config] = verifier.extended(configs[each.config], each, outcome)
            if is_final:
                configs[each.config] = replace(configs[each.config], timing=_timing(runner, each, outcome))
        if is_final:
            break
    return replace(run, configs=tuple(configs.values()))


def _returns_values(config: ConfigRun) -> bool:
    return all(failure.outcome.kind is OutcomeKind.WRONG for failure in config.failures)


def _timing(runner: TrialRunner, trial: KernelTrial, outcome: TrialOutcome) -> KernelTiming | None:
    """None if the kernel did not run in this trial, or if an earlier process died while timing it."""
    key = f"timing {trial}"
    if not outcome.digests or key in runner.log.outcomes:
        return None
    library, prepared = runner.library, runner.judge_for(trial).prepared
    inputs = [library.place(array, CONTIGUOUS, 0) for array in prepared.inputs]
    upstream = [library.place(array, CONTIGUOUS, 0) for array in prepared.upstream]
    call = functools.partial(run_kernel, runner.spec, library, trial.config, prepared, inputs, upstream)
    with runner.log.calling(key):
        for _ in range(_BUDGET.warmup):
            library.seconds_of(call)
        samples: list[float] = []
        deadline = time.monotonic() + _BUDGET.seconds
        while len(samples) < (_MOST_SAMPLES if time.monotonic() < deadline else _FEWEST_SAMPLES):
            samples.append(library.seconds_of(call))
    main = prepared.lowered.graph.main
    return KernelTiming(
        Latency.of(samples),
        runner.times.compile_seconds(trial),
        trial.sizes,
        TensorType.of(max(prepared.inputs, key=lambda array: array.size)).element.name,
        tuple(sorted({op.kind for op in main.ops})),
        sum(map(_flops, main.ops)),
        sum(value.type.nbytes for value in (*main.arguments, *main.returns)),
        outcome.largest_errors,
        library.architecture,
        library.version,
        datetime.now(UTC).isoformat(timespec="seconds"),
    )


def _flops(op: Op) -> int:
    found = definition(op)
    return 2 * op.result.type.size * found.terms(op) if found.is_contraction and found.terms else 0
