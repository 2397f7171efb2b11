"""Options that make a failure go away."""

import shlex
from collections.abc import Iterator, Sequence

from xladiff.auditing import Runner
from xladiff.base import XladiffError
from xladiff.checking import Prepared, judge
from xladiff.model import BackendSpec
from xladiff.oracle import Cause
from xladiff.triage.observations import REPEATS
from xladiff.triage.pass_bisection import disabling

_MOST_OPS_FOR_EAGER = 100  # each op takes a compile


def find_workaround(
    runner: Runner, prepared: Prepared, cause: Cause, cures: Sequence[Sequence[str]]
) -> BackendSpec | None:
    """The first variant of the backend on which the whole case passes. `cures` are passes to disable."""
    candidates = list(_option_candidates(runner, cause, cures))
    if prepared.program.devices > 1:
        candidates.append(runner.backend.as_unsharded())
    if sum(prepared.program.ops.values()) <= _MOST_OPS_FOR_EAGER:
        candidates.append(runner.backend.as_eager())
    repeat = REPEATS if cause is Cause.NONDETERMINISM else 2
    for backend in dict.fromkeys(candidates):
        try:
            run = runner.run_program(prepared.program, prepared.inputs, backend, repeat)
        except XladiffError:
            continue
        if judge(prepared, backend, run, session=runner.session).passed:
            return backend
    return None


def _option_candidates(runner: Runner, cause: Cause, cures: Sequence[Sequence[str]]) -> Iterator[BackendSpec]:
    """The backend with other options, the most specific first."""
    backend, profile = runner.backend, runner.session.profile(runner.backend)
    if cause is Cause.NONDETERMINISM:
        yield from map(backend.with_options, profile.deterministic_options)
    yield from (backend.with_options(option) for word, option in profile.options_for_cause if word == cause)
    indispensable = set(profile.partitioning_passes)
    without_passes = [disabling(runner, names) for names in cures if indispensable.isdisjoint(names)]
    yield from without_passes
    yield from map(backend.with_options, profile.workaround_options)
    if profile.workaround_options and profile.usual_passes:
        # The case may hold a harmless difference too, beside the one that was found.
        for spec in [*without_passes[:2], disabling(runner, profile.usual_passes[:1])]:
            yield spec.with_options(profile.workaround_options[0])


def as_xla_flags(backend: BackendSpec) -> str | None:
    """The same workaround for a program that does not use xladiff, if flags can say it."""
    names = [name for name, _ in backend.options]
    if backend.eager or not names or not all(name.startswith("xla_") for name in names):
        return None
    return "XLA_FLAGS=" + shlex.quote(" ".join(f"--{name}={value}" for name, value in backend.options))
