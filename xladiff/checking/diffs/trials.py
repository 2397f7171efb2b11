"""A comparison on several sets of generated inputs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from xladiff.base import STYLES, Rounding
from xladiff.checking.command_lines import command_for
from xladiff.checking.preparing import Prepared
from xladiff.model import BackendSpec, Diff, Status, Verdict

# One comparison. It also gets the verdicts of the backends that have failed before, by name.
Trial = Callable[[Prepared, dict[str, Verdict]], Diff]

_ELEMENTS_FOR_EDGES = 256
_MOST_ROUNDS = 40


def command_to_repeat(
    prepared: Prepared, outcome: Diff, backends: Sequence[BackendSpec], repeat: int, *options: str
) -> str:
    counts = ["--repeat", str(repeat)] * (repeat > 1) + ["--trials", "1"] * (outcome.seed is not None)
    again = prepared.generation and replace(prepared.generation, seed=outcome.seed or 0)
    return command_for("diff", prepared.case, backends, *options, *counts, generation=again)


def _default_trials(prepared: Prepared) -> int:
    """One trial for each style of values, or more if the inputs are too small to hold all edge values."""
    # Every further set of edge values is one more chance of a loop that never ends.
    if "stablehlo.while" in prepared.program.ops:
        return len(STYLES)
    largest = max([1, *(array.size for array in prepared.inputs)])
    return len(STYLES) * min(_MOST_ROUNDS, -(-_ELEMENTS_FOR_EDGES // largest))


def run_trials(prepared: Prepared, trials: int | None, trial: Trial) -> Diff:
    """Stops at the first trial that differs. A backend that has failed is not asked again."""
    done: list[Diff] = []
    given_up: dict[str, Verdict] = {}
    for number in range((trials or _default_trials(prepared)) if prepared.generation else 1):
        if number and prepared.generation:
            prepared = prepared.reseeded(prepared.generation.seed + 1)
        done.append(trial(prepared, given_up))
        if any(result.status.has_unequal_bits for result in done[-1].results):
            return replace(done[-1], trials=len(done))
        given_up |= {result.backend: result for result in done[-1].results if result.fails_sweep}
    return _merged(done)


def _merged(trials: Sequence[Diff]) -> Diff:
    """Merges trials of which none differs into one outcome."""

    def severity(result: Verdict) -> tuple[bool, ...]:
        """A backend's worst result is shown, but a pass counts for more than a trial that it skipped."""
        passes = result.status.passed, result.status is Status.WITHIN_TOLERANCE
        doubts = result.rounding is Rounding.BEYOND, result.rounding is Rounding.UNKNOWN
        return result.fails_sweep, *passes, *doubts

    by_backend = list(zip(*(trial.results for trial in trials), strict=True))
    results = tuple(max(results, key=severity) for results in by_backend)
    notes = [
        f"{result.backend} sat out a trial: {result.message}"
        for kept, results in zip(results, by_backend, strict=True)
        for result in results
        if kept.status.passed and not result.status.passed
    ]
    troubled = [trial for trial in trials if any(result.fails_sweep for result in trial.results)]
    shown = troubled[0] if troubled else min(trials, key=lambda trial: trial.exit_status)
    return replace(
        shown, results=results, notes=tuple(dict.fromkeys([*shown.notes, *notes])), trials=len(trials)
    )
