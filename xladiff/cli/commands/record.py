from pathlib import Path

import click

from xladiff.api import RecordRequest, record_case, tolerance_of
from xladiff.checking import Generation
from xladiff.cli import console, options
from xladiff.model import BackendSpec
from xladiff.report import documents, text
from xladiff.runtime import Session, Settings


@click.command(short_help="Make a case with goldens that backends agree on.")
@click.argument("operands", nargs=-1, metavar="MODULE FN [INPUT]... -o CASE | --update CASE")
@click.option("-o", "--output", "folder", metavar="CASE", type=options.PATH, help="The case folder to write.")
@options.backends(None)
@click.option(
    "--trust", metavar="B", callback=options.parsed_by(BackendSpec.parse), help="Take this one's word."
)
@click.option("--update", is_flag=True, help="Record an existing case again, keeping its other keys.")
@click.option("--int64", is_flag=True, help="Write the goldens as raw int64.")
@click.option(
    "--golden-dir", metavar="DIR", type=options.PATH, help="Put the goldens in a matching tree here."
)
@click.option(
    "--allow",
    metavar="LIST",
    multiple=True,
    help="rounding: take a float answer that is within rounding, and note that in the case.",
)
@options.generation
@options.settings(jobs=True)
@options.as_json
def record(
    operands: tuple[str, ...],
    folder: Path | None,
    backends: list[BackendSpec],
    trust: BackendSpec | None,
    update: bool,
    int64: bool,
    golden_dir: Path | None,
    allow: tuple[str, ...],
    generation: Generation,
    settings: Settings,
    as_json: bool,
) -> int:
    """Write a case, if at least two independent backends answer and none dissents.

    On floats one of them must be the interpreter or the reference, unless rounding is allowed: then each
    answer is held to a precise evaluation. With no inputs it generates them.
    """
    if update and folder is None and len(operands) == 1:
        folder, operands = Path(operands[0]), ()
    if folder is None or not (operands or update):
        raise click.UsageError("record takes MODULE FN [INPUT]... -o CASE, or --update CASE")
    allowed = tolerance_of(allow=allow)
    request = RecordRequest(folder, update, backends, trust, allowed, int64, golden_dir)
    with Session(settings, backends) as session:
        given = options.subject(operands) if operands else None
        recorded = record_case(session, given, request, generation)
    console.note(*recorded.notes)
    if not recorded:
        console.log(f"error: nothing was recorded: {recorded.message}\n  --trust B takes one backend's word")
    lines = list(text.describe_backends(recorded.results))
    if recorded:
        lines.append(f"recorded {folder}")
    outcome = {"case": str(folder) if recorded else None, "message": recorded.message or None}
    console.answer(as_json, outcome | documents.results(recorded.results), lines)
    return recorded.exit_status
