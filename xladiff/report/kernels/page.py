"""What `verify` found, as one self-contained page with a picture of each failure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xladiff.base import Picture
from xladiff.kernels import KernelFailure, KernelRun
from xladiff.model import PASS, Status
from xladiff.report import rendering
from xladiff.report.kernels import text
from xladiff.report.pages import outlines


@dataclass(frozen=True)
class _Section:
    title: str
    status: Status
    message: str
    is_failure: bool = False
    facts: Sequence[tuple[str, str]] = ()
    pictures: Sequence[tuple[str, Picture]] = ()  # each with its caption
    trials: Sequence[str] = ()


def render(runs: Sequence[KernelRun], repeat: text.Repeat) -> str:
    failures_first = sorted(runs, key=lambda run: (run.exit_status == PASS, run.exit_status))
    kernels = [(run, _sections(run, repeat), list(text.describe_configs(run))) for run in failures_first]
    return rendering.render(
        "kernels.html.jinja", summary=text.tally(runs), kernels=kernels, outlines=outlines
    )


def _sections(run: KernelRun, repeat: text.Repeat) -> Iterator[_Section]:
    if run.obstacle is not None:
        status, message, hint = run.obstacle
        yield _Section(text.subject(run), status, message, facts=[("hint", hint)] if hint else [])
    for config in sorted(run.configs, key=lambda config: not config.failures):
        title, trials = text.subject(run, config), [text.trial_line(*pair) for pair in config.outcomes]
        for failure in config.failures:
            facts = list(text.failure_facts(run, failure, repeat))
            yield _Section(title, failure.status, failure.message, True, facts, _pictures(failure), trials)
        if not config.failures:
            facts = list(text.coverage_facts(run, config))
            yield _Section(title, config.status, text.summary(run, config), facts=facts, trials=trials)


def _pictures(failure: KernelFailure) -> list[tuple[str, Picture]]:
    """Pictures of the first failing trial and of the smallest one. An output of one element gets none."""
    shown = {failure.first_trial.data: (failure.first_trial, failure.first_outcome)}
    shown[failure.trial.data] = failure.trial, failure.outcome
    pictures = []
    for trial, outcome in shown.values():
        if outcome.wrong is not None and outcome.wrong.judged > 1:
            what = f"a sample of {outcome.wrong.output}" if outcome.sampled else outcome.wrong.output
            pictures.append(
                (f"The wrong elements of {what} with {text.setting(trial)}", outcome.wrong.picture)
            )
    return pictures
