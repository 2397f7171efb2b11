import time
from pathlib import Path

import click

from xladiff.api import Target, reduce_case
from xladiff.checking import Generation
from xladiff.cli import console, options
from xladiff.model import PASS, BackendSpec, Case
from xladiff.report.triage import explanations
from xladiff.runtime import Session, Settings


@click.command(short_help="Shrink a failing case, and write a bug report.")
@options.backend
@click.option(
    "-o", "--output", "folder", metavar="CASE", type=options.PATH, required=True, help="The folder to write."
)
@options.force
@options.seconds("--seconds", "For the search. Default: 600.", 600)
@options.reference
@options.generation
@options.case_with_tolerance
@options.settings(jobs=True)
@options.as_json
def reduce(
    backend: BackendSpec,
    folder: Path,
    force: bool,
    seconds: float,
    reference: BackendSpec | None,
    generation: Generation,
    case: Case,
    settings: Settings,
    as_json: bool,
) -> int:
    """Find the smallest case that fails the same way, and write it with a repro.py and a report.md.

    The best case so far is always on disk, so Ctrl-C loses nothing.
    """
    started = time.monotonic()
    with Session(settings, [backend]) as session, console.progress(seconds) as update:
        target = Target(folder, force, seconds, update)
        reduced = reduce_case(session, case, backend, reference, generation, target)
    if reduced.interrupted:
        console.log("interrupted: the best case so far is kept")
    document = {"case": str(folder), "backend": str(backend), "seconds": time.monotonic() - started}
    document |= {key: getattr(reduced, key) for key in ("cause", "ops", "original_ops", "compiles")}
    explanation = reduced._best.explanation
    results = [explanations.as_result(explanation) | {"case": str(folder)}] if explanation else []
    console.answer(as_json, document | {"results": results}, reduced._lines())
    return PASS
