"""Options that make a failure go away."""

import shlex
from collections.abc import Iterator, Sequence

from xladiff.auditing.runner import Runner
from xladiff.base.errors import XladiffError
from xladiff.checking.golden import judge
from xladiff.checking.preparing import Prepared
from xladiff.model.backend import HIGHEST_PRECISION, BackendSpec
from xladiff.oracle.causes import Cause
from xladiff.triage.pass_bisection import disabling
from xladiff.triage.symptoms import REPEATS

_MOST_OPS_FOR_EAGER = 100  # each op takes a compile
# Without these a program runs only if all its arguments are replicated, so they are no way out.
_PARTITIONING = frozenset({"spmd-partitioning", "shardy-xla", "sharding-propagation"})
_XLA_OPTIONS_FOR_CAUSE = {
    Cause.REDUCED_PRECISION: [HIGHEST_PRECISION],
    Cause.EXCESS_PRECISION: [("xla_allow_excess_precision", "false")],
}


def find_workaround(
    runner: Runner, prepared: Prepared, cause: Cause, cures: Sequence[Sequence[str]]
) -> BackendSpec | None:
    """The first spelling under which the whole case passes, every time that it is run."""
    eager = [runner.backend.as_eager()] * (sum(prepared.program.ops.values()) <= _MOST_OPS_FOR_EAGER)
    unsharded = [runner.backend.as_unsharded()] * (prepared.program.devices > 1)
    for backend in dict.fromkeys([*_candidates(runner, cause, cures), *unsharded, *eager]):
        try:
            run = runner.run_program(
                prepared.program, prepared.inputs, backend, REPEATS if cause is Cause.NONDETERMINISM else 2
            )
        except XladiffError:
            continue
        if judge(prepared, backend, run, session=runner.session).passed:
            return backend
    return None


def _candidates(runner: Runner, cause: Cause, cures: Sequence[Sequence[str]]) -> Iterator[BackendSpec]:
    backend, profile = runner.backend, runner.session.profile(runner.backend)
    specific: Sequence[tuple[str, str]] = (
        _XLA_OPTIONS_FOR_CAUSE.get(cause, ()) if profile.disable_passes_option else ()
    )
    if cause is Cause.NONDETERMINISM:
        specific = profile.deterministic_options
    general = profile.workaround_options
    without_passes = [disabling(runner, names) for names in cures if _PARTITIONING.isdisjoint(names)]
    yield from (backend.with_options(option) for option in specific)
    yield from without_passes
    yield from (backend.with_options(option) for option in general)
    if general and profile.disable_passes_option:
        # The case may hold a harmless difference too, beside the one that was found.
        yield from (each.with_options(general[0]) for each in without_passes[:2])
        yield disabling(runner, ["algsimp"]).with_options(general[0])


def as_xla_flags(backend: BackendSpec) -> str | None:
    """The same workaround for a program that does not use xladiff, if flags can say it."""
    if (
        backend.eager
        or not backend.options
        or not all(name.startswith("xla_") for name, _ in backend.options)
    ):
        return None
    return "XLA_FLAGS=" + shlex.quote(" ".join(f"--{name}={value}" for name, value in backend.options))
