import click

from xladiff.api import loosened
from xladiff.base import Tolerance
from xladiff.cases import Shapes
from xladiff.checking import Generation, prepare
from xladiff.cli import console, options, timing_options
from xladiff.model import PASS, BackendSpec, Status
from xladiff.report import text, timings
from xladiff.runtime import Session, Settings
from xladiff.timing import TimingBudget, parse_options, tune_options


@click.command(short_help="Find the fastest compiler options that keep the bits.")
@options.operands
@options.backend
@click.option(
    "--option",
    "named",
    metavar="NAME=VALUE[+...]",
    multiple=True,
    help="A candidate; repeat for more. Default: a built-in set for the platform.",
)
# Small whole numbers, which seed 0 gives, add up the same in any order, and would hide a change of bits.
@click.option("--seed", metavar="N", type=int, default=1, help="The seed of generated inputs. Default: 1.")
@options.shapes()
@options.tolerance
@timing_options.budget
@options.settings(jobs=True)
@options.as_json
def tune(
    operands: tuple[str, ...],
    backend: BackendSpec,
    named: tuple[str, ...],
    seed: int,
    shapes: Shapes | None,
    tolerance: Tolerance,
    budget: TimingBudget,
    settings: Settings,
    as_json: bool,
) -> int:
    """Time each candidate, and name the fastest with the same bits, and what faster inexact ones would lose.

    It exits as check does for the backend as given.
    """
    candidates = list(map(parse_options, named))
    case = loosened(options.subject(operands), tolerance)
    with Session(settings, [backend]) as session, console.progress(1) as update:
        prepared = prepare(session, case, backend, Generation(seed, shapes)).require_outputs()

        def report(done: int, total: int) -> None:
            update(done / total, f"{done} of {total} candidates")

        found = tune_options(session, prepared, backend, candidates, budget, report)
    verdict, was_timed = found.baseline.verdict, found.baseline.latency is not None
    if not was_timed:
        console.log(text.describe_error(verdict))
    console.answer(
        as_json, timings.tuning_document(found), timings.describe_tuning(found) if was_timed else []
    )
    return PASS if verdict.status is Status.SKIPPED else verdict.exit_status
