from pathlib import Path

import click

from xladiff.checking import Generation, Release, bisect_releases, parse_range, refuse_backend
from xladiff.cli import console, options
from xladiff.cli.late_errors import LateErrors
from xladiff.model import PASS, BackendSpec, Case, Status
from xladiff.report import pages, text
from xladiff.report.triage import explanations
from xladiff.report.triage.releases import describe_history, history_document
from xladiff.runtime import Session, Settings
from xladiff.triage import excerpt, explain_case


@click.command(short_help="Say why and where the bits differ.")
@options.backend
@options.reference
@options.generation
@options.case_with_tolerance
@options.seconds("--seconds", "For the experiments. Default: 600.", 600)
@click.option(
    "--releases",
    metavar="OLD..NEW",
    callback=options.parsed_by(parse_range),
    help="Also find the release of jaxlib in which the fault appears or goes. Installs some with uv.",
)
@options.settings(jobs=True)
@options.html
@options.as_json
def explain(
    backend: BackendSpec,
    reference: BackendSpec | None,
    generation: Generation,
    case: Case,
    seconds: float,
    releases: tuple[Release, Release] | None,
    settings: Settings,
    html: Path | None,
    as_json: bool,
) -> int:
    """Prove the cause of a failure by experiment, and find its op, its pass and a workaround."""
    if releases is not None:
        refuse_backend(backend)
    history, late = None, LateErrors()
    with Session(settings, [backend]) as session:
        explanation = explain_case(session, case, backend, reference, generation, seconds)
        if html is not None:
            with late.logged():
                pages.write_explanation(html, explanation.verdict, excerpt(session, case, explanation))
        if releases is not None and explanation.verdict.status is not Status.INVALID:
            with late.logged():
                history = bisect_releases(
                    session, case, backend, reference, generation, releases, console.log
                )
    verdict = explanation.verdict
    has_answer = verdict.passed or explanation.diagnosis is not None
    if not has_answer:
        console.log(text.describe_error(verdict))
    lines = explanations.describe(explanation, case.source.label) if has_answer else []
    document: dict[str, object] = {"results": [explanations.as_result(explanation)]}
    if history is not None:
        lines, document["releases"] = [*lines, *describe_history(history)], history_document(history)
    console.answer(as_json, document, lines)
    return late.exit_status(verdict.exit_status, history.exit_status if history else PASS)
