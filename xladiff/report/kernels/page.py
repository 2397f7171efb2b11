"""What `verify` found, as one self-contained page with a picture of each failure."""

from collections.abc import Iterator, Sequence
from typing import Any

from xladiff.kernels.results import ConfigRun, KernelFailure, KernelRun
from xladiff.model.verdict import DIFFERS, PASS
from xladiff.report import rendering
from xladiff.report.kernels import text
from xladiff.report.pages import outlines

_TONES = {PASS: "good", DIFFERS: "bad"}


def render(runs: Sequence[KernelRun], repeat: text.Repeat) -> str:
    ordered = sorted(runs, key=lambda run: run.exit_status or 9)
    sections = [section for run in ordered for section in _sections(run, repeat)]
    return rendering.render(
        "kernels.html.jinja", summary=text.tally(runs), sections=sections, outlines=outlines
    )


def _sections(run: KernelRun, repeat: text.Repeat) -> Iterator[dict[str, Any]]:
    def section(config: ConfigRun | None, status: str, message: str, **more: Any) -> dict[str, Any]:
        tone = "good" if config and config.status.passed else _TONES.get(run.exit_status, "broken")
        trials = [text.trial_line(*pair) for pair in config.outcomes] if config else []
        title = text.subject(run, config)
        return {"title": title, "device": run.device, "tone": tone, "status": status, "message": message} | {
            "trials": trials,
            **more,
        }

    if run.obstacle is not None:
        yield section(
            None, run.status, run.obstacle[1], facts=[("hint", hint) for hint in run.obstacle[2:] if hint]
        )
    for config in run.configs:
        for failure in config.failures:
            facts = list(text.failure_facts(run, failure, repeat))
            yield section(config, failure.status, failure.message, facts=facts, pictures=_pictures(failure))
        if not config.failures:
            facts = list(text.coverage_facts(run, config))
            yield section(config, config.status, text.summary(run, config), facts=facts)
    if lines := list(text.describe_configs(run)):
        yield {"title": f"{text.subject(run)}: configs", "device": run.device, "lines": lines}


def _pictures(failure: KernelFailure) -> list[tuple[str, Any]]:
    shown = {failure.first_trial.data: (failure.first_trial, failure.first_outcome)}
    shown[failure.trial.data] = failure.trial, failure.outcome
    return [
        (f"Where {outcome.wrong.output} is wrong with {text.setting(trial)}", outcome.wrong.picture)
        for trial, outcome in shown.values()
        if outcome.wrong is not None
    ]
