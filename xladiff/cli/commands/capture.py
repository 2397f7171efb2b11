from dataclasses import replace
from pathlib import Path

import click

from xladiff.base import EXACT, Tolerance
from xladiff.cases import refuse_missing_program, run_command
from xladiff.checking import CaptureRequest, capturing, choice_of
from xladiff.cli import console, options
from xladiff.hook.plan import DEFAULT_CALLS, DEFAULT_DISK_LIMIT, CallChoice
from xladiff.model import NO_VERDICT, PASS
from xladiff.report import captures
from xladiff.runtime import Settings, parse_size

_choice = options.grouped(
    "choice",
    choice_of,
    click.option(
        "-k", "--name", "names", metavar="PATTERN", multiple=True, help="Only this function; * is a wildcard."
    ),
    click.option(
        "--calls",
        metavar="N",
        type=options.COUNT,
        help=f"Keep the first N calls of each program. Default: {DEFAULT_CALLS}.",
    ),
    click.option(
        "--step", "steps", metavar="N", multiple=True, help="Keep this call, from 0, or a range: 100-109."
    ),
    click.option("--one-op", is_flag=True, help="Treat jax's helpers, such as an eager x + 1, as your own."),
    click.option("--stop-at-nan", is_flag=True, help="Stop the command at the first NaN; keep that call."),
)


@click.command(
    short_help="Make cases of a running program's compiled calls.",
    context_settings={"allow_interspersed_args": False},
)
@click.option("-o", "--output", "folder", metavar="DIR", type=options.PATH, help="The folder to write.")
@click.option("--against", metavar="DIR", type=options.PATH, help="Compare the calls with this capture's.")
@_choice
@click.option(
    "--disk-limit",
    metavar="SIZE",
    callback=options.parsed_by(parse_size),
    help=f"Keep no call past it. Default: {DEFAULT_DISK_LIMIT >> 30}G.",
)
@options.force
@options.tolerance
@options.settings()
@options.as_json
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
def capture(
    folder: Path | None,
    against: Path | None,
    choice: CallChoice,
    disk_limit: int | None,
    force: bool,
    tolerance: Tolerance,
    settings: Settings,
    as_json: bool,
    command: tuple[str, ...],
) -> int:
    """Run any command that uses jax, and keep its compiled calls as cases, with their real values.

    With -o it exits with the command's status, or 3 if a call was lost. With --against it runs the
    command again, under another jax, device or flags, and names the first call that differs. Tolerances and
    limits are for that.
    """
    if tolerance != EXACT and against is None:
        raise click.UsageError("a tolerance goes with --against")
    refuse_missing_program(command)
    with capturing(CaptureRequest(folder, against, choice, disk_limit, force, tolerance, settings)) as run:
        status = run_command(command, run.plan, keep_stdout_free=as_json)
        outcome = run.finish(status)
        document: dict[str, object] = {"command_status": status}
        if folder is not None:
            document |= captures.capture_document(outcome)
            for line in captures.describe_capture(outcome):
                console.log(line)
        own_status = PASS if folder is None or outcome.captured.is_whole else NO_VERDICT
        if run.earlier is None:
            console.answer(as_json, document, [])
            return status or own_status
        rerun = run.compare(outcome.captured)
    if status:
        rerun = replace(rerun, exit_status=NO_VERDICT, reason=f"the command exited with status {status}")
    console.answer(as_json, document | captures.rerun_document(rerun), captures.describe_rerun(rerun))
    return rerun.exit_status or own_status
