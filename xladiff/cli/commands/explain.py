from pathlib import Path

import click

from xladiff.cli import console, options
from xladiff.compare.tolerance import Tolerance
from xladiff.corpus.shapes import Shapes
from xladiff.execution.session import Session
from xladiff.execution.settings import Settings
from xladiff.judge.preparing import Generation
from xladiff.model.backend import BackendSpec
from xladiff.report import explanations, pages, text
from xladiff.triage import explain as explaining
from xladiff.triage.module_excerpts import excerpt


@click.command(short_help="Say why and where the bits differ.")
@options.operands
@options.backend
@options.reference
@options.seed
@options.shapes()
@options.tolerance
@options.exact
@options.seconds("--seconds", "For the experiments. Default: 600.", 600)
@options.settings(jobs=True)
@options.html
@options.as_json
def explain(
    operands: tuple[str, ...],
    backend: BackendSpec,
    reference: BackendSpec | None,
    seed: int,
    shapes: Shapes | None,
    tolerance: Tolerance,
    exact: bool,
    seconds: float,
    settings: Settings,
    html: Path | None,
    as_json: bool,
) -> int:
    """Prove the cause of a failure by experiment, and find its op, its pass and a workaround."""
    case = options.loosened(options.subject(operands), tolerance, exact)
    with Session(settings, [backend]) as session:
        explanation = explaining.explain(session, case, backend, reference, Generation(seed, shapes), seconds)
        if html is not None:
            pages.write_explanation(html, explanation.verdict, excerpt(session, case, explanation))
    verdict = explanation.verdict
    has_answer = verdict.passed or explanation.diagnosis is not None
    if not has_answer:
        console.log(text.describe_error(verdict))
    lines = explanations.describe(explanation, case.source.label) if has_answer else []
    console.answer(as_json, {"results": [explanations.as_result(explanation)]}, lines)
    return verdict.exit_status
