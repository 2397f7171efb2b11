import math
from pathlib import Path

import click

from xladiff.backends import self_judging_notes
from xladiff.base import write_file
from xladiff.checking import Generation
from xladiff.cli import console, options
from xladiff.cli.late_errors import LateErrors
from xladiff.model import BackendSpec
from xladiff.report import audit_page, audits, text
from xladiff.runtime import Session, Settings
from xladiff.triage import audit_case


@click.command(short_help="Find the op that is wrong, and where a NaN is born.")
@options.operands
@options.backend
@options.generation
@options.seconds("--seconds", "For the whole audit. The ops that it leaves are unchecked. Default: no limit.")
@options.settings(jobs=True)
@options.html
@options.as_json
def audit(
    operands: tuple[str, ...],
    backend: BackendSpec,
    generation: Generation,
    seconds: float | None,
    settings: Settings,
    html: Path | None,
    as_json: bool,
) -> int:
    """Judge each op on the operands that the backend itself gave it. It needs no golden.

    Exit status: 1 if an op is beyond rounding, else 3 if an op could not be judged, else 0.
    """
    case = options.subject(operands)
    with Session(settings, [backend]) as session:
        found = audit_case(session, case, backend, generation, seconds or math.inf)
    verdict, module = found.verdict, case.source.label
    has_answer = found.findings is not None or verdict.status.wrong_bits
    if not has_answer:
        console.log(text.describe_error(verdict))
    elif case.expected and "captured" not in case.provenance:
        console.note("the golden is not compared: audit judges each op, and explain judges the outputs")
    console.note(*self_judging_notes([backend]))
    late = LateErrors()
    if html is not None:
        with late.logged():
            write_file(html, audit_page.render(found, module))
    console.answer(
        as_json, {"results": [audits.as_result(found)]}, audits.describe(found, module) if has_answer else []
    )
    return late.exit_status(verdict.exit_status)
