"""The passes of a compiler that matter to a fault."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from xladiff.auditing import Runner
from xladiff.base import Rounding, XladiffError
from xladiff.model import BackendSpec
from xladiff.oracle import Cause
from xladiff.triage.observations import REPEATS, Observation, observe_run

_LEAST_TIMEOUT_SECONDS = 1.5


def passes_that_matter(runner: Runner, seen: Observation) -> list[tuple[str, ...]]:
    """Sets of passes. Disabling any one of the sets makes the failure go away."""
    may_never_end = seen.truth is None and seen.symptom.cause is Cause.HANG
    if runner.session.profile(runner.backend).disable_passes_option is None or may_never_end:
        return []
    started = time.monotonic()
    names = _pipeline(runner, seen)
    # Without a pass that it needs, a program may wait for ever.
    timeout = _LEAST_TIMEOUT_SECONDS + 10 * (time.monotonic() - started)
    runner = replace(runner, timeout=min(runner.timeout or timeout, timeout))
    outcomes = runner.session.map(lambda name: _cures(runner, seen, [name]), names)
    if any(outcomes):
        return [(name,) for name in compress(names, outcomes)]
    # No single pass is to blame. Disable all that the compiler can do without, and then shrink that set.
    needed = [name for name, outcome in zip(names, outcomes, strict=True) if outcome is not None]
    if len(needed) < 2 or not _cures(runner, seen, needed):
        return []
    size = len(needed) // 2
    while size:
        rests = (needed[:at] + needed[at + size :] for at in range(0, len(needed), size))
        if smaller := next((rest for rest in rests if rest and _cures(runner, seen, rest)), None):
            needed = smaller
        else:
            size //= 2
    return [tuple(needed)]


def _pipeline(runner: Runner, seen: Observation) -> Sequence[str]:
    try:
        program = runner.session.portable(runner.load(seen.testcase), runner.backend)
        return runner.session.compiler(runner.backend, runner.timeout).passes(program, runner.backend)
    except XladiffError:
        return runner.session.profile(runner.backend).usual_passes


def _cures(runner: Runner, seen: Observation, names: Sequence[str]) -> bool | None:
    """Whether the failure goes away without these passes. None if the compiler cannot do without them."""
    repeat = REPEATS if seen.symptom.cause is Cause.NONDETERMINISM else 1
    try:
        run = runner.run(seen.testcase, disabling(runner, names), repeat)
    except XladiffError:
        return None
    if seen.symptom.signature or seen.truth is None:
        return run.other_outputs is None
    after = observe_run(runner, seen.testcase, seen.truth, run)
    if after is None:
        return True
    return seen.symptom.rounding is Rounding.BEYOND and after.symptom.rounding is Rounding.WITHIN


def disabling(runner: Runner, names: Sequence[str]) -> BackendSpec:
    """The runner's backend with these passes disabled, beside those that it disables already."""
    backend, option = runner.backend, runner.session.profile(runner.backend).disable_passes_option
    assert option is not None
    already = [value for name, value in backend.options if name == option]
    return backend.with_options((option, ",".join([*already, *names])))
