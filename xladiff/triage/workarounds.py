"""The compiler passes that matter to a fault, and options that make it go away."""

import shlex
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from xladiff.errors import XladiffError
from xladiff.judge.check import judge
from xladiff.judge.preparing import Prepared
from xladiff.model.backend import HIGHEST_PRECISION, IREE, XLA, BackendSpec
from xladiff.triage.causes import Cause
from xladiff.triage.runner import Runner
from xladiff.triage.symptoms import REPEATS, Observation, of_outputs

_DISABLE = "xla_disable_hlo_passes"
# For a compiler that dies before it can say which passes it runs.
_USUAL_PASSES = ("algsimp", "constant_folding", "cse", "fusion", "reshape-mover", "simplify-while-loops")
_LEAST_PATIENCE_SECONDS = 1.5
_MOST_OPS_FOR_EAGER = 100  # each op takes a compile
_FOR_CAUSE = {
    Cause.REDUCED_PRECISION: [HIGHEST_PRECISION],
    Cause.EXCESS_PRECISION: [("xla_allow_excess_precision", "false")],
}
_FOR_BACKEND = {
    "cpu": [
        ("xla_backend_optimization_level", "0"),
        ("xla_cpu_use_fusion_emitters", "false"),
    ],
    "cuda": [("xla_gpu_enable_triton_gemm", "false"), ("xla_backend_optimization_level", "0")],
    IREE: [
        ("iree-llvmcpu-target-cpu", "generic"),
        ("iree-llvmcpu-reassociate-fp-reductions", "false"),
        ("iree-opt-const-eval", "false"),
        ("iree-opt-level", "O3"),
    ],
}


def passes_that_matter(runner: Runner, seen: Observation) -> list[tuple[str, ...]]:
    """Sets of XLA passes of which each, when it is disabled, cures the testcase."""
    may_never_end = seen.truth is None and seen.symptom.cause is Cause.HANG
    if runner.session.identity(runner.backend).family != XLA or may_never_end:
        return []
    started = time.monotonic()
    names = _pipeline(runner, seen)
    # Without a pass that it needs, a program may wait for ever.
    patience = _LEAST_PATIENCE_SECONDS + 10 * (time.monotonic() - started)
    runner = replace(runner, timeout=min(runner.timeout or patience, patience))
    outcomes = dict(
        zip(names, runner.session.map(lambda name: _cures(runner, seen, [name]), names), strict=True)
    )
    if any(outcomes.values()):
        return [(name,) for name, outcome in outcomes.items() if outcome]
    needed = [name for name, outcome in outcomes.items() if outcome is not None]
    if len(needed) < 2 or not _cures(runner, seen, needed):
        return []
    size = len(needed) // 2
    while size:
        rests = (needed[:at] + needed[at + size :] for at in range(0, len(needed), size))
        smaller = next((rest for rest in rests if rest and _cures(runner, seen, rest)), None)
        needed, size = smaller or needed, size if smaller else size // 2
    return [tuple(needed)]


def _pipeline(runner: Runner, seen: Observation) -> Sequence[str]:
    try:
        program = runner.session.portable(runner.load(seen.testcase), runner.backend)
        return runner.session.compiler(runner.backend, runner.timeout).passes(program, runner.backend)
    except XladiffError:
        return _USUAL_PASSES


def _cures(runner: Runner, seen: Observation, names: Sequence[str]) -> bool | None:
    """None if the compiler cannot do without them."""
    repeat = REPEATS if seen.symptom.cause is Cause.NONDETERMINISM else 1
    try:
        run = runner.run(seen.testcase, _disabling(runner.backend, names), repeat)
    except XladiffError:
        return None
    if seen.symptom.signature or seen.truth is None:
        return run.other_outputs is None
    left = of_outputs(runner, seen.testcase, seen.truth, run.outputs)
    return left is None or left.grade < seen.symptom.grade


def _disabling(backend: BackendSpec, names: Sequence[str]) -> BackendSpec:
    already = [value for name, value in backend.options if name == _DISABLE]
    return backend.with_options((_DISABLE, ",".join([*already, *names])))


def find_workaround(
    runner: Runner, prepared: Prepared, cause: Cause, cures: Sequence[Sequence[str]]
) -> BackendSpec | None:
    """The first spelling under which the whole case passes, every time that it is run."""
    eager = [runner.backend.as_eager()] * (sum(prepared.program.ops.values()) <= _MOST_OPS_FOR_EAGER)
    for backend in dict.fromkeys([*_candidates(runner, cause, cures), *eager]):
        try:
            run = runner.run_program(
                prepared.program, prepared.inputs, backend, REPEATS if cause is Cause.NONDETERMINISM else 2
            )
        except XladiffError:
            continue
        if judge(prepared, backend, run).passed:
            return backend
    return None


def _candidates(runner: Runner, cause: Cause, cures: Sequence[Sequence[str]]) -> Iterator[BackendSpec]:
    backend = runner.backend
    specific = _FOR_CAUSE.get(cause, []) if runner.session.identity(backend).family == XLA else []
    if cause is Cause.NONDETERMINISM and backend.name == "cuda":
        specific = [("xla_gpu_deterministic_ops", "true")]
    general = _FOR_BACKEND.get(backend.name, [])
    without_passes = [_disabling(backend, names) for names in cures]
    yield from (backend.with_options(option) for option in specific)
    yield from without_passes
    yield from (backend.with_options(option) for option in general)
    if backend.name == "cpu":
        # The case may hold a harmless difference too, beside the one that was found.
        yield from (each.with_options(general[0]) for each in without_passes[:2])
        yield _disabling(backend, ["algsimp"]).with_options(general[0])


def as_xla_flags(backend: BackendSpec) -> str | None:
    """The same workaround for a program that does not use xladiff, if flags can say it."""
    if (
        backend.eager
        or not backend.options
        or not all(name.startswith("xla_") for name, _ in backend.options)
    ):
        return None
    return "XLA_FLAGS=" + shlex.quote(" ".join(f"--{name}={value}" for name, value in backend.options))
