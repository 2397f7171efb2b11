import re
import time
from pathlib import Path

import click

from xladiff.cli import console, options
from xladiff.compare.tolerance import Tolerance
from xladiff.corpus.case_file import case_file_in
from xladiff.corpus.shapes import Shapes
from xladiff.errors import BadInput, counted
from xladiff.execution.session import Session
from xladiff.execution.settings import Settings
from xladiff.files import refuse_overwrite
from xladiff.judge.preparing import Generation
from xladiff.model.backend import BackendSpec
from xladiff.model.case import Case
from xladiff.model.verdict import PASS
from xladiff.report import explanations
from xladiff.report.bug_report import file_case, title
from xladiff.triage import reduce as reducing
from xladiff.triage.explain import first_run


@click.command(short_help="Shrink a failing case, and write a bug report.")
@options.operands
@options.backend
@click.option(
    "-o", "--output", "folder", metavar="CASE", type=options.PATH, required=True, help="The folder to write."
)
@options.force
@options.seconds("--seconds", "For the search. Default: 600.", 600)
@options.reference
@options.seed
@options.shapes()
@options.tolerance
@options.exact
@options.settings(jobs=True)
@options.as_json
def reduce(
    operands: tuple[str, ...],
    backend: BackendSpec,
    folder: Path,
    force: bool,
    seconds: float,
    reference: BackendSpec | None,
    seed: int,
    shapes: Shapes | None,
    tolerance: Tolerance,
    exact: bool,
    settings: Settings,
    as_json: bool,
) -> int:
    """Find the smallest case that fails the same way, and write it with a repro.py and a report.md.

    The best case so far is always on disk, so Ctrl-C loses nothing.
    """
    started = time.monotonic()
    case = options.loosened(options.subject(operands), tolerance, exact)
    _check_target(folder, case, force)
    kept: list[reducing.Reduction] = []

    def keep(reduction: reducing.Reduction) -> None:
        kept[1:] = [reduction]
        file_case(folder, reduction, {"backend": str(backend)})
        update(time.monotonic() - started, counted(reduction.ops, "op"))

    with Session(settings, [backend]) as session, console.progress(seconds) as update:
        failing_run = first_run(session, case, backend, reference, Generation(seed, shapes))
        first = reducing.failure_of(failing_run)
        failing_run.runner.deadline = started + seconds
        try:
            keep(reducing.reduce(failing_run.runner, first, keep))
        except KeyboardInterrupt:
            if not kept:
                raise
            keep(kept[-1])  # its writing may have been cut short
            console.log("interrupted: the best case so far is kept")
    best, before, compiles = kept[-1], kept[0].ops, len(failing_run.runner.compiled)
    summary = {
        "case": str(folder),
        "backend": str(backend),
        "cause": str(best.diagnosis.cause),
        "ops": best.ops,
    }
    effort = {
        "original_ops": before,
        "compiles": compiles,
        "seconds": time.monotonic() - started,
    }
    results = [explanations.as_result(best.explanation) | {"case": str(folder)}] if best.explanation else []
    lines = [title(best), f"cause: {best.diagnosis.cause}"]
    lines += [f"{counted(before, 'op')} reduced to {best.ops:,} with {counted(compiles, 'compile')}"]
    lines += [f"wrote {folder}: case.toml, model.mlir, repro.py, report.md"]
    console.answer(as_json, summary | effort | {"results": results}, lines)
    return PASS


def _check_target(folder: Path, case: Case, force: bool) -> None:
    """The whole folder is replaced, so even --force takes only one that reduce wrote."""
    source = case.source.content
    if isinstance(source, Path) and source.resolve().is_relative_to(folder.resolve()):
        raise BadInput(f"{folder} holds the case that is to be reduced", "choose a new folder")
    written = re.compile(r"(in|want)[0-9]+\.bin|case\.toml|model\.mlir|repro\.py|report\.md")
    is_ours = case_file_in(folder) is not None and all(
        written.fullmatch(path.name) for path in folder.iterdir()
    )
    if not (force and is_ours):
        refuse_overwrite(folder, "pass --force to replace it" if is_ours else "choose a new folder")
