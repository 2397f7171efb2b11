from dataclasses import replace
from pathlib import Path

import click

from xladiff.cli import console, options
from xladiff.cli.selection_options import split_commas
from xladiff.compare.tolerance import Tolerance
from xladiff.corpus.case_file import case_file_in, read_case
from xladiff.corpus.recording import Recording, update_case, write_new_case
from xladiff.corpus.shapes import Shapes
from xladiff.errors import BadInput
from xladiff.execution.session import Session
from xladiff.execution.settings import Settings
from xladiff.files import refuse_overwrite
from xladiff.judge.preparing import Generation, prepare
from xladiff.judge.record import seek_agreement
from xladiff.model.backend import CPU, BackendSpec
from xladiff.model.case import Case
from xladiff.model.program import Source
from xladiff.report import documents, text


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
@options.seed
@options.shapes()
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
    seed: int,
    shapes: Shapes | None,
    settings: Settings,
    as_json: bool,
) -> int:
    """Write a case, if at least two independent backends answer and none dissents.

    On floats one of them must be the interpreter or the reference, unless rounding is allowed: then each
    answer is held to a precise evaluation. With no inputs it generates them.
    """
    folder, stored, subject = _plan(operands, folder, update)
    allowed = Tolerance(allow=tuple(word.lower() for word in split_commas(allow)))
    tolerance = (stored or subject).tolerance | allowed
    with Session(settings, backends) as session:
        generation = None if subject is stored else Generation(seed, shapes)
        prepared = prepare(
            session, replace(subject, expected=(), provenance={}, tolerance=tolerance), CPU, generation
        )
        agreement = seek_agreement(session, prepared.require_outputs(), backends, trust)
        if prepared.own_tolerances:  # a self-checking function is stored as the one that takes its inputs
            rewritten = session.reader().as_text(prepared.program).encode()
            subject = replace(subject, source=Source(subject.source.label, rewritten))
    for note in agreement.notes:
        console.log(f"note: {note}")
    lines = list(text.describe_backends(agreement.results))
    if agreement.refusal:
        console.log(f"error: nothing was recorded: {agreement.refusal}\n  --trust B takes one backend's word")
    else:
        recording = Recording(
            subject.source,
            prepared.inputs,
            agreement.outputs,
            agreement.witnesses,
            int64,
            golden_dir,
            allowed.allow,
        )
        if stored is None:
            write_new_case(folder, recording)
        else:
            update_case(stored, recording)
        lines.append(f"recorded {folder}")
    outcome = {"case": None if agreement.refusal else str(folder), "message": agreement.refusal or None}
    console.answer(as_json, outcome | documents.results(agreement.results), lines)
    return agreement.exit_status


def _plan(operands: tuple[str, ...], folder: Path | None, update: bool) -> tuple[Path, Case | None, Case]:
    """The folder, the case that it holds if that is to be updated, and what to run."""
    if update and folder is None and len(operands) == 1:
        folder, operands = Path(operands[0]), ()
    if folder is None or not (operands or update):
        raise click.UsageError("record takes MODULE FN [INPUT]... -o CASE, or --update CASE")
    if update and (not operands or case_file_in(folder)):
        if folder.is_file() and folder.suffix.lower() != ".toml":
            raise BadInput(f"{folder} is not a case folder")
        stored = read_case(folder)
        subject = options.subject(operands) if operands else stored
        if not subject.inputs:
            subject = replace(subject, inputs=stored.inputs, folder=stored.folder)
        return folder, stored, stored if subject.path == stored.path else subject
    refuse_overwrite(
        folder, "pass --update to record it again" if case_file_in(folder) else "choose a new folder"
    )
    return folder, None, options.subject(operands)
