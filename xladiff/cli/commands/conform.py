import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path

import click

from xladiff.backends import self_judging_notes
from xladiff.base import BadInput, counted, refuse_overwrite, refuse_unwritable, write_file
from xladiff.cases import elements_named
from xladiff.cli import console, options
from xladiff.cli.late_errors import LateErrors
from xladiff.cli.selection_options import split_commas
from xladiff.conform import (
    Cell,
    CellRegression,
    RowRunner,
    TableRow,
    exit_status,
    idle_backends,
    is_in_jaxlib,
    ops_named,
    read_baseline,
    regressions,
    rows_of,
    with_reproducer,
    write_case,
)
from xladiff.model import BackendSpec, Status
from xladiff.report.conform import documents, grid, text
from xladiff.runtime import Session, Settings


@click.command(short_help="Tabulate which ops and types a backend gets right.")
@options.backends("cpu")
@click.option("--op", "ops", metavar="OP", multiple=True, help="Only this op, as in add or chlo.erf.")
@click.option(
    "--type", "--dtype", "types", metavar="T", multiple=True, help="Only this type, as in f32 or f8."
)
@click.option("--exhaustive", is_flag=True, help="Try library functions on all of f32. Each takes minutes.")
@click.option(
    "-o", "--output", "folder", metavar="DIR", type=options.PATH, help="Write failing cells as cases."
)
@click.option("--force", is_flag=True, help="Let DIR hold files already, and replace cases of the same name.")
@click.option(
    "--baseline", metavar="FILE", type=options.PATH, help="Fail only on what is worse than in this --json."
)
@options.settings(jobs=True)
@click.option(
    "-v", "--verbose", is_flag=True, help="Describe each cell that is not exact, and every function."
)
@options.report_file("--markdown", help="Also write the table as Markdown.")
@options.html
@options.as_json
def conform(
    backends: list[BackendSpec],
    ops: tuple[str, ...],
    types: tuple[str, ...],
    exhaustive: bool,
    folder: Path | None,
    force: bool,
    baseline: Path | None,
    settings: Settings,
    verbose: bool,
    markdown: Path | None,
    html: Path | None,
    as_json: bool,
) -> int:
    """Try every op of StableHLO and CHLO on every type that it takes, and judge it by the reference."""
    started = time.monotonic()
    options.refuse_one_file_twice(baseline, markdown, html, folder)
    rows = _selected(split_commas(ops), split_commas(types))
    earlier = None if baseline is None else read_baseline(baseline, list(map(str, backends)))
    if folder is not None:
        _check_folder(folder, force)
    console.note(*self_judging_notes(backends))
    late = LateErrors()
    with Session(settings, backends) as session:
        runners = {str(backend): RowRunner(session, backend, exhaustive) for backend in backends}
        cells, is_whole = _run(
            session, _rows_in_jaxlib(session, rows, are_named=bool(ops)), list(runners.values())
        )
        if folder is not None and is_whole:
            with late.logged():
                cells = session.map(lambda cell: _with_case(runners[cell.backend], cell, folder), cells)
        if html is not None and is_whole:
            with late.logged():
                cells = session.map(lambda cell: with_reproducer(runners[cell.backend], cell), cells)
    if markdown is not None:
        with late.logged():
            write_file(markdown, text.to_markdown(cells))
    if html is not None:
        with late.logged():
            documents.write_page(html, cells)
    worse = None if earlier is None else list(regressions(earlier, cells))
    lines = [*_summary(cells, worse, baseline, folder)]
    lines += [f"{counted(len(cells), 'cell')} in {time.monotonic() - started:.1f} s"]
    if as_json:
        console.log("\n".join(lines))
    document = {"cells": list(map(documents.cell_document, cells))}
    if worse is not None:
        document["regressions"] = list(map(asdict, worse))
    console.answer(as_json, document, [*text.describe(cells, verbose), *lines])
    if not is_whole:
        raise KeyboardInterrupt
    return late.exit_status(exit_status(cells, worse))


def _summary(
    cells: Sequence[Cell],
    worse: Sequence[CellRegression] | None,
    baseline: Path | None,
    folder: Path | None,
) -> Iterator[str]:
    yield from (f"worse: {each.op} {each.type} on {each.backend} {each.change}" for each in worse or ())
    yield from grid.tally(cells)
    yield from (f"no cell of {name} was compared" for name in idle_backends(cells))
    if worse is not None:
        yield f"{counted(len(worse), 'cell')} worse than in {baseline}"
    if folder is not None:
        yield f"{counted(sum(bool(cell.case) for cell in cells), 'case')} written to {folder}"


def _selected(ops: Sequence[str], types: Sequence[str]) -> list[TableRow]:
    rows = rows_of(ops_named(ops), {element for name in types for element in elements_named(name)})
    if not rows:
        raise BadInput(f"no cell is selected: {', '.join(ops)} does not take {', '.join(types)}")
    return rows


def _check_folder(folder: Path, force: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file, not a folder")
    if not force:
        refuse_overwrite(folder, "name a new folder, or pass --force to replace the cases of the same name")
    refuse_unwritable(folder / "case")


def _rows_in_jaxlib(session: Session, rows: Sequence[TableRow], are_named: bool) -> list[TableRow]:
    kept = list(compress(rows, session.map(lambda row: is_in_jaxlib(session, row), rows)))
    lacking = ", ".join(row.definition.name for row in rows if row not in kept)
    if lacking and are_named:
        raise BadInput(f"the StableHLO of this jaxlib has no {lacking}")
    if lacking:
        console.log(f"left out, since the StableHLO of this jaxlib lacks them: {lacking}")
    return kept


def _run(session: Session, rows: Sequence[TableRow], runners: Sequence[RowRunner]) -> tuple[list[Cell], bool]:
    """The cells, and whether all of them ran. Ctrl-C leaves the rest without a verdict."""
    jobs = [(pack, runner) for runner in runners for row in rows for pack in row.packs()]
    total, done = sum(len(row.elements) for row, _ in jobs), dict[int, list[Cell]]()
    with console.progress(total) as update, contextlib.suppress(KeyboardInterrupt):
        for index, cells in session.each(lambda at: (at, jobs[at][1].run(jobs[at][0])), range(len(jobs))):
            done[index] = cells
            count = sum(map(len, done.values()))
            oldest = [row.definition.name for at, (row, _) in enumerate(jobs) if at not in done][:1]
            update(count, ", at ".join([f"{count:,} of {counted(total, 'cell')}", *oldest]))
    cells = []
    for at, (row, runner) in enumerate(jobs):
        cells += done.get(at) or runner.not_run(row, Status.SKIPPED, "the run was interrupted")
    return cells, len(done) == len(jobs)


def _with_case(runner: RowRunner, cell: Cell, folder: Path) -> Cell:
    if not (cell.status.backend_failed and cell.failing):
        return cell
    return replace(cell, case=write_case(runner, cell, folder))
