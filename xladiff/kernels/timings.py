"""The latency of each config of a kernel, at sizes where it has been verified."""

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
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind
from xladiff.kernels.verifier import KernelVerifier
from xladiff.ops.registry import definition
from xladiff.timing.clock import Latency, TimingBudget

_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 10_000
_MOST_SECONDS_FOR_A_CALL = 2.0


def with_timings(run: KernelRun, verifier: KernelVerifier, budget: TimingBudget) -> KernelRun:
    """All configs get the same sizes. One that gives wrong values is timed too, but never is the fastest."""
    runner = verifier.runner
    timed = [each for each in run.configs if all(f.outcome.kind is OutcomeKind.WRONG for f in each.failures)]
    *larger, last = verifier.planner.for_timing()
    for trial in (*larger, last) if timed else ():
        seconds = math.inf if trial.sizes == last.sizes else _MOST_SECONDS_FOR_A_CALL
        trials = {each.number: replace(trial, config=each.number) for each in timed}
        outcomes = {at: runner.attempt(each, seconds=seconds) for at, each in trials.items()}
        if trial is last or all(outcome.digests for outcome in outcomes.values()):
            done = {
                each.number: verifier.extended(each, trials[each.number], outcomes[each.number])
                for each in timed
            }
            for at in (at for at in done if outcomes[at].digests):
                done[at] = _timed(done[at], runner, trials[at], budget)
            return replace(run, configs=tuple(done.get(each.number, each) for each in run.configs))
    return run


def _timed(run: ConfigRun, runner: TrialRunner, trial: KernelTrial, budget: TimingBudget) -> ConfigRun:
    library, (prepared, _) = runner.library, runner.prepared(trial)
    inputs, upstream = (
        [library.place(x, CONTIGUOUS, 0) for x in xs] for xs in (prepared.inputs, prepared.upstream)
    )

    def once() -> float:
        return library.stopwatch(
            lambda: run_kernel(runner.spec, library, trial.config, prepared, inputs, upstream)
        )

    key = f"timing {trial}"
    if runner.watcher.recall(key) is not None:  # it died here before
        return run
    with runner.watcher.calling(key):
        for _ in range(budget.warmup):
            once()
        samples: list[float] = []
        deadline = time.monotonic() + budget.seconds
        while len(samples) < (budget.iterations or _MOST_SAMPLES):
            samples.append(once())
            if not budget.iterations and len(samples) >= _FEWEST_SAMPLES and time.monotonic() > deadline:
                break
    main = prepared.lowered.graph.main
    timing = KernelTiming(
        Latency.of(samples),
        runner.compile_seconds(trial),
        trial.sizes,
        TensorType.of(max(prepared.inputs, key=lambda array: array.size)).element.name,
        tuple(sorted({op.kind for op in main.ops})),
        sum(map(_flops, main.ops)),
        sum(value.type.nbytes for value in (*main.arguments, *main.returns)),
        runner.attempt(trial).largest_errors,
        library.architecture,
        library.version,
        datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return replace(run, timing=timing)


def _flops(op: Op) -> int:
    found = definition(op)
    return 2 * op.result.type.size * found.terms(op) if found.is_contraction and found.terms else 0
