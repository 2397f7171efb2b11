import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from xladiff.backends import lowering_notes
from xladiff.base import BadInput, Tolerance, counted, write_file
from xladiff.cases import Shapes, search
from xladiff.checking import (
    Baseline,
    Journal,
    Scope,
    Sweep,
    SweepInterrupted,
    changes_since,
    default_journal,
    read_baseline,
)
from xladiff.cli import console, options, selection_options
from xladiff.cli.late_errors import LateErrors
from xladiff.model import BackendSpec, BrokenCase, Case, Status, Verdict
from xladiff.report import pages, text
from xladiff.report.junit import to_junit
from xladiff.report.sweeps import SweepOutcome, passed_over
from xladiff.runtime import Session, Settings
from xladiff.triage import gather_excerpts


@click.command(short_help="Run a corpus against its goldens.")
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
@options.backends("cpu")
@selection_options.choice
@options.shapes(many=True)
@options.reference
@options.tolerance
@options.exact
@options.repeat
@click.option(
    "--pack", metavar="N", type=options.COUNT, default=1, help="Compile up to N cases as one module."
)
@click.option("--fail-fast", "-x", is_flag=True, help="Stop at the first failure.")
@click.option("--resume", is_flag=True, help="Keep the verdicts of the same sweep where nothing has changed.")
@click.option("--journal", metavar="FILE", type=options.PATH, help="Where verdicts are kept for --resume.")
@click.option(
    "--baseline", metavar="FILE", type=options.PATH, help="Fail only on what is worse than in this --json."
)
@options.settings(jobs=True, cluster=True, cache=True)
@click.option("-v", "--verbose", is_flag=True, help="Print a line for each case that passes, too.")
@options.report_file("--junit", help="Also write JUnit XML.")
@options.html
@options.as_json
def sweep(
    paths: tuple[Path, ...],
    backends: list[BackendSpec],
    choice: selection_options.CaseChoice,
    shapes: list[Shapes] | None,
    reference: BackendSpec | None,
    tolerance: Tolerance,
    exact: bool,
    repeat: int,
    pack: int,
    fail_fast: bool,
    resume: bool,
    journal: Path | None,
    baseline: Path | None,
    settings: Settings,
    verbose: bool,
    junit: Path | None,
    html: Path | None,
    as_json: bool,
) -> int:
    """Run every case below the paths: folders with a case.toml, self-checking files, and XLA's dumps."""
    if reference is not None and reference.meaning in [backend.meaning for backend in backends]:
        raise BadInput("--reference must be another backend than those under test")
    options.refuse_one_file_twice(baseline, journal, junit, html)
    started = time.monotonic()
    earlier = None if baseline is None else read_baseline(baseline)
    searched = search(paths)
    found = selection_options.all_loosened(searched.cases, tolerance, exact)
    if reference is not None and not shapes and all(isinstance(c, Case) and not c.is_snapshot for c in found):
        raise BadInput("--reference is for what has no golden: --shapes, and snapshots without a result")
    console.note(*passed_over(searched, backends), *lowering_notes(backends))
    with Session(settings, backends) as session:
        cases = choice.among(session, found, paths)
        if choice.only_list:
            return selection_options.list_cases(cases, as_json, verbose)
        with _journal(journal, resume, paths, backends, choice.selection.shard) as open_journal:
            plan = Sweep(
                session, backends, repeat, pack, shapes or (), reference, open_journal, html is not None
            )
            try:
                verdicts, is_interrupted = _run(plan, cases, fail_fast, earlier, verbose, as_json), False
            except SweepInterrupted as interruption:
                verdicts, is_interrupted = interruption.verdicts, True
        changes = None
        if earlier is not None:
            changes = changes_since(earlier, verdicts, _scope(session, earlier, choice, found, paths))
        outcome = SweepOutcome(verdicts, choice.selection.filters, changes, is_interrupted)
        # The results go out first, so that they are not lost if a report cannot be written.
        for line in outcome.summary(baseline, len(cases), time.monotonic() - started):
            (console.log if as_json else console.say)(line)
        if as_json:
            console.emit(outcome.document())
        if is_interrupted:
            raise KeyboardInterrupt  # with no JUnit, in which the cases that were skipped would look fine
        late = LateErrors()
        if junit is not None:
            with late.logged():
                write_file(junit, to_junit(verdicts, changes.regressions if changes else None))
        if html is not None:
            with late.logged():
                pages.write_sweep(html, verdicts, gather_excerpts(session, cases, verdicts, reference))
    return late.exit_status(outcome.exit_status)


def _scope(
    session: Session,
    earlier: Baseline,
    choice: selection_options.CaseChoice,
    found: Sequence[Case | BrokenCase],
    paths: Sequence[Path],
) -> Scope:
    """Where the filters are those of the baseline, a case that they no longer select counts as lost."""
    names = {case.name for case in found}
    if earlier.filters != choice.selection.filters:
        return Scope(paths, names)
    matched = replace(choice.selection, shard=(1, 1)).apply(session, found)
    return Scope(paths, names, names - {case.name for case in matched})


@contextmanager
def _journal(named: Path | None, resume: bool, *sweep: object) -> Iterator[Journal | None]:
    try:
        journal = Journal(named or default_journal(*sweep), resume)
    except BadInput:
        if named or resume:
            raise
        yield None  # a read-only home must not stop a sweep
        return
    try:
        yield journal
    finally:
        journal.close()


def _run(
    plan: Sweep,
    cases: Sequence[Case | BrokenCase],
    fail_fast: bool,
    earlier: Baseline | None,
    verbose: bool,
    as_json: bool,
) -> list[Verdict]:
    total, done, failures = len(cases) * len(plan.backends), 0, 0
    absences: set[str] = set()  # an absent backend is reported once, and not for each case

    def report(verdicts: Sequence[Verdict]) -> bool:
        nonlocal done, failures
        for verdict in verdicts:
            failures += verdict.fails_sweep if earlier is None else bool(earlier.change_of(verdict))
            if (verbose or verdict.fails_sweep) and verdict.message not in absences:
                lines = text.describe(verdict) if verdict.fails_sweep else [text.headline(verdict)]
                (console.log if as_json else console.say)("\n".join(lines))
            if verdict.status is Status.UNAVAILABLE:
                absences.add(verdict.message)
        done += 1
        update(done, f"{done:,} of {total:,}, {counted(failures, 'failure')}")
        return not (fail_fast and failures)

    with console.progress(total) as update:
        return plan.run(cases, report)
