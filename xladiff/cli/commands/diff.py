from dataclasses import asdict, replace
from pathlib import Path

import click

from xladiff.api import checking, loosened
from xladiff.base import EXACT, Tolerance
from xladiff.cases import Shapes
from xladiff.cli import console, options
from xladiff.cli.late_errors import LateErrors
from xladiff.model import BackendSpec, Status
from xladiff.report import documents, pages, text
from xladiff.runtime import Session, Settings
from xladiff.triage import gather_excerpts


@click.command(short_help="Compare compilers with each other. Needs no golden.")
@options.operands
@options.backends(None)
@click.option(
    "--against",
    nargs=2,
    metavar="MODULE FN",
    help="Compare with this program, on the same inputs. Default backend: cpu.",
)
@options.seed
@click.option(
    "--trials",
    metavar="N",
    type=options.COUNT,
    help="Sets of generated inputs. Default: 3, and more if they are small.",
)
@options.shapes()
@options.tolerance
@options.exact
@options.repeat
@options.settings(jobs=True)
@options.html
@options.as_json
def diff(
    operands: tuple[str, ...],
    backends: list[BackendSpec],
    against: tuple[str, str] | None,
    seed: int,
    trials: int | None,
    shapes: Shapes | None,
    tolerance: Tolerance,
    exact: bool,
    repeat: int,
    settings: Settings,
    html: Path | None,
    as_json: bool,
) -> int:
    """Run a function on several backends, group them by identical bits, and name the suspects.

    With no inputs it generates them: small whole numbers, ordinary values and edge values in turn.
    """
    case = loosened(options.subject(operands), EXACT, exact)
    outcome = checking.diff(
        case,
        against=against and (Path(against[0]), against[1]),
        backends=list(map(str, backends)),
        seed=seed,
        trials=trials,
        shapes=shapes,
        repeat=repeat,
        timeout=settings.timeout,
        memory_limit=settings.memory_limit,
        jobs=settings.jobs,
        **asdict(tolerance),
    )
    is_invalid = not outcome.groups and all(result.status is Status.INVALID for result in outcome.results)
    if is_invalid:
        console.log(text.describe_error(outcome.results[0]))
    if as_json:
        console.note(*outcome.notes)
    late = LateErrors()
    if html is not None:
        with late.logged(), Session(settings, backends) as session:
            used_shapes = None if outcome.seed is None else shapes
            explained = (
                [] if against else [replace(result, shape_params=used_shapes) for result in outcome.results]
            )
            excerpts = gather_excerpts(
                session, [loosened(case, tolerance)], explained, None, outcome.seed or 0
            )
            pages.write_diff(html, outcome, excerpts)
    console.answer(as_json, documents.diff(outcome), [] if is_invalid else text.describe_diff(outcome))
    return late.exit_status(outcome.exit_status)
