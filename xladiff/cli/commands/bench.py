import os
from collections.abc import Sequence
from pathlib import Path

import click

from xladiff.base import Tolerance, counted, write_file
from xladiff.cases import Shapes, search
from xladiff.cli import console, options, selection_options, timing_options
from xladiff.cli.late_errors import LateErrors
from xladiff.model import BackendSpec, BrokenCase, Case
from xladiff.report import documents, pages, text, timings
from xladiff.report.sweeps import passed_over
from xladiff.runtime import Session, Settings
from xladiff.timing import Bench, Measurement, TimingBudget, compare_with, exit_status, read_history
from xladiff.triage import gather_excerpts


@click.command(short_help="Time cases, and check their numerics too.")
@click.argument(
    "operands", nargs=-1, required=True, metavar="PATH... | MODULE FN [INPUT]... [-- EXPECTED...]"
)
@options.backends("cpu")
@selection_options.choice
@options.shapes(many=True)
@click.option(
    "--reference",
    metavar="B",
    callback=options.parsed_by(BackendSpec.parse),
    help="Check a case that has no golden against this backend.",
)
@options.seed
@options.tolerance
@options.exact
@timing_options.budget
@options.report_file("--output", "-o", help="Also save the results as JSON.")
@click.option("--compare", metavar="FILE", type=options.PATH, help="Show ratios to this earlier --output.")
@options.settings(jobs=True)
@click.option("-v", "--verbose", is_flag=True, help="Say why a case is unchecked, unsupported or an xfail.")
@options.html
@options.as_json
def bench(
    operands: tuple[str, ...],
    backends: list[BackendSpec],
    choice: selection_options.CaseChoice,
    shapes: list[Shapes] | None,
    reference: BackendSpec | None,
    seed: int,
    tolerance: Tolerance,
    exact: bool,
    budget: TimingBudget,
    output: Path | None,
    compare: Path | None,
    settings: Settings,
    verbose: bool,
    html: Path | None,
    as_json: bool,
) -> int:
    """Measure compile time and latency, with inputs on the device, one case at a time.

    A wrong answer exits 1, however fast it is.
    """
    options.refuse_one_file_twice(output, html)
    options.refuse_one_file_twice(compare, html)
    history = None if compare is None else read_history(compare)
    found, roots = _cases(operands, backends)
    late = LateErrors()
    with Session(settings, backends) as session:
        cases = choice.among(session, selection_options.all_loosened(found, tolerance, exact), roots)
        if choice.only_list:
            return selection_options.list_cases(cases, as_json, verbose)
        measurements = _run(Bench(session, budget, shapes or (), reference, seed), cases, backends)
        results = [(each, compare_with(history or {}, each)) for each in measurements]
        document = {"results": [timings.as_result(*result) for result in results]}
        if output is not None:
            with late.logged():
                write_file(output, documents.to_json(document))
        verdicts = [each.verdict for each in measurements]
        if html is not None:
            with late.logged():
                excerpts = gather_excerpts(session, cases, verdicts, reference, seed)
                pages.write_bench(html, results, excerpts)
    shown = [verdict for verdict in verdicts if verdict.fails_sweep or (verbose and not verdict.passed)]
    lines = [line for verdict in shown for line in text.describe(verdict)]
    console.answer(as_json, document, [*timings.describe_bench(results, history is not None), *lines])
    return late.exit_status(exit_status(measurements))


def _cases(
    words: Sequence[str], backends: Sequence[BackendSpec]
) -> tuple[list[Case | BrokenCase], list[Path]]:
    """The cases, and the paths that were searched. A file and then a word that is no path are MODULE FN."""
    second = Path(words[1]) if len(words) > 1 else None
    is_function = second is not None and not (
        os.sep in words[1] or second.suffix.lower() in (".mlir", ".toml") or os.path.isdir(second)
    )
    if options.expected_outputs() or (is_function and not os.path.isdir(words[0])):
        return [options.subject(words)], [Path(words[0])]
    paths = list(map(Path, words))
    searched = search(paths)
    console.note(*passed_over(searched, backends))
    return searched.cases, paths


def _run(
    plan: Bench, cases: Sequence[Case | BrokenCase], backends: Sequence[BackendSpec]
) -> list[Measurement]:
    measurements, names = [], set()
    with console.progress(len(cases)) as update:
        for measurement in plan.run(cases, backends):
            measurements.append(measurement)
            names.add(measurement.verdict.case)
            update(len(names), f"{len(names):,} of {counted(len(cases), 'case')}")
    return measurements
