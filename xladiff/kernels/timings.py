"""The latency of each config of a kernel, at sizes where it has been verified."""

import functools
import math
import time
from dataclasses import replace

from xladiff.base import TensorType
from xladiff.ir import Op
from xladiff.kernels.libraries.layouts import CONTIGUOUS
from xladiff.kernels.results import ConfigRun, KernelFailure, KernelRun, KernelTiming
from xladiff.kernels.trials.calls import reporting_errors, run_kernel
from xladiff.kernels.trials.runner import TrialRunner
from xladiff.kernels.trials.trial import EarlyOutcome, KernelTrial, OutcomeKind, TrialOutcome
from xladiff.kernels.verifier import KernelVerifier
from xladiff.model import Identity
from xladiff.ops import definition
from xladiff.timing import Figures, Latency, TimingBudget, now

_BUDGET = TimingBudget()
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 10_000
_MOST_SECONDS_FOR_A_CALL = 2.0


def with_timings(run: KernelRun, verifier: KernelVerifier) -> KernelRun:
    """The run with each config timed at the same sizes, even one that gives wrong values."""
    runner, configs = verifier.runner, {each.number: each for each in run.configs}
    numbers = [config.number for config in run.configs if _returns_values(config)]
    candidates = verifier.planner.for_timing()
    for candidate in candidates:
        seconds = math.inf if candidate.sizes == candidates[-1].sizes else _MOST_SECONDS_FOR_A_CALL
        trials = [replace(candidate, config=number) for number in numbers]
        outcomes = [runner.attempt(trial, seconds=seconds) for trial in trials]
        is_final = candidate is candidates[-1] or all(outcome.digests for outcome in outcomes)
        for trial, outcome in zip(trials, outcomes, strict=True):
            # A failure counts even at sizes that are then passed over for smaller ones.
            if is_final or outcome.kind.is_failure:
                configs[trial.config] = verifier.extended(configs[trial.config], trial, outcome)
            if is_final and outcome.digests:
                configs[trial.config] = _timed(configs[trial.config], runner, trial, outcome)
        if is_final:
            break
    return replace(run, configs=tuple(configs.values()))


def _returns_values(config: ConfigRun) -> bool:
    return all(failure.outcome.kind is OutcomeKind.WRONG for failure in config.failures)


def _timed(config: ConfigRun, runner: TrialRunner, trial: KernelTrial, verified: TrialOutcome) -> ConfigRun:
    """The config with its timing, or with a failure if the kernel raises, crashes or hangs meanwhile."""
    key = f"timing {trial}"
    if key not in runner.log.outcomes:  # else an earlier process has died here
        try:
            with runner.log.calling(key), reporting_errors(runner.library, trial):
                samples = _samples(runner, trial)
            figures = _figures(runner, trial, samples)
            return replace(config, timing=KernelTiming(figures, trial.sizes, verified.largest_errors, now()))
        except EarlyOutcome as early:
            runner.log.record(key, TrialOutcome(early.kind, str(early)))
    outcome, when = runner.log.outcomes[key], "only while it is timed, in many calls in a row"
    failure = KernelFailure(trial, outcome, trial, outcome, config.config, (when,))
    return replace(config, failures=(*config.failures, failure))


def _samples(runner: TrialRunner, trial: KernelTrial) -> list[float]:
    """The seconds of many calls, after some to warm up."""
    library, prepared = runner.library, runner.judge_for(trial).prepared
    inputs = [library.place(array, CONTIGUOUS, 0) for array in prepared.inputs]
    upstream = [library.place(array, CONTIGUOUS, 0) for array in prepared.upstream]
    call = functools.partial(run_kernel, runner.spec, library, trial.config, prepared, inputs, upstream)
    for _ in range(_BUDGET.warmup):
        library.seconds_of(call)
    samples: list[float] = []
    deadline = time.monotonic() + _BUDGET.seconds
    while len(samples) < (_MOST_SAMPLES if time.monotonic() < deadline else _FEWEST_SAMPLES):
        samples.append(library.seconds_of(call))
    return samples


def _figures(runner: TrialRunner, trial: KernelTrial, samples: list[float]) -> Figures:
    library, prepared = runner.library, runner.judge_for(trial).prepared
    main = prepared.lowered.graph.main
    return Figures(
        Latency.of(samples),
        runner.times.compile_seconds(trial),
        flops=sum(map(_flops, main.ops)) or None,
        bytes_accessed=sum(value.type.nbytes for value in (*main.arguments, *main.returns)),
        dtype=TensorType.of(max(prepared.inputs, key=lambda array: array.size)).element.name,
        ops=tuple(sorted({op.kind for op in main.ops})),
        identity=Identity(
            library.profile, library.version, library.device_name, library.architecture, "", ""
        ),
    )


def _flops(op: Op) -> int:
    found = definition(op)
    return 2 * op.result.type.size * found.terms(op) if found.is_contraction and found.terms else 0
