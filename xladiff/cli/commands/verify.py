import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xladiff.base import BadInput, Element, element_named, refuse_unwritable, write_file
from xladiff.cli import console, options
from xladiff.cli.late_errors import LateErrors
from xladiff.report import junit as junit_report
from xladiff.report.text import shell_line
from xladiff.runtime import default_timeout

# `kernels/` imports jax, which `--help` must do without.
if TYPE_CHECKING:
    from xladiff.kernels import KernelFilters, KernelRun, KernelTrial


def _filters(
    name: str | None,
    op: str | None,
    dtype: Element | None,
    dtype_role: str | None,
    shapes: list[dict[str, Any]] | None,
    trial: str | None,
    seed: int | None,
    seconds: float | None,
    device: str | None,
) -> "KernelFilters":
    from xladiff.kernels import KernelFilters

    if dtype_role is not None and dtype is None:
        raise BadInput("--dtype-role says which input --dtype is for", "give --dtype too")
    if trial is not None and shapes:
        raise BadInput("--trial has its own sizes, so it does not go with --shapes")
    given = {"seed": seed, "seconds": seconds, "device": device}
    overrides = {key: value for key, value in given.items() if value is not None}
    return KernelFilters(name, op, dtype, dtype_role, shapes or (), trial, overrides)


@click.command(short_help="Check hand-written kernels against plain references.")
@click.argument("target", metavar="FILE_OR_MODULE")
@options.grouped(
    "filters",
    _filters,
    click.argument("name", required=False),
    click.option("--op", metavar="FAMILY.MODE", help="Only the kernels of this op, or of this family."),
    click.option("--dtype", metavar="T", callback=options.parsed_by(element_named), help="Only this type."),
    click.option("--dtype-role", metavar="INPUT", help="The input whose type --dtype selects."),
    options.shapes(many=True),
    click.option("--trial", metavar="TRIAL", help="Repeat one trial of a report."),
    click.option("--seed", metavar="N", type=click.IntRange(0, 2**40), help="Of the trials. Default: 0."),
    options.seconds("--seconds", "For each kernel and type. Default: about 10."),
    click.option("--device", metavar="D", help="As in cpu, cuda or cuda:1."),
)
@options.seconds("--timeout", "For one call of a kernel. Default: XLADIFF_TIMEOUT, or from 45.")
@click.option("--bench", is_flag=True, help="Also time each config.")
@click.option("--list", "only_list", is_flag=True, help="List the kernels, and run none.")
@click.option("-o", "--output", metavar="DIR", type=options.PATH, help="Keep each failure as a case.")
@options.as_json
@options.report_file("--junit", help="Also write JUnit XML.")
@options.html
@click.option("-v", "--verbose", is_flag=True, help="Show every trial, and what the kernels print.")
def verify(
    target: str,
    filters: "KernelFilters",
    timeout: float | None,
    bench: bool,
    only_list: bool,
    output: Path | None,
    as_json: bool,
    junit: Path | None,
    html: Path | None,
    verbose: bool,
) -> int:
    """Run the kernels that a file registers with @xladiff.kernel, each against its reference.

    There is no tolerance to give. It comes from the reference and its types.
    """
    from xladiff.kernels import KernelSupervisor, VerifyRequest
    from xladiff.report.kernels import documents, page, text

    options.refuse_one_file_twice(Path(target), output, junit, html)
    if output is not None:
        if output.is_file():
            raise BadInput(f"{output} is a file, not a folder")
        refuse_unwritable(output)
    if timeout is None and os.environ.get("XLADIFF_TIMEOUT"):
        timeout = default_timeout()
    request = VerifyRequest(target, filters, only_list, output and output.absolute(), bench)
    supervisor = KernelSupervisor(request, timeout)

    def repeat(run: "KernelRun", trial: "KernelTrial") -> str:
        device = ["--device", filters.overrides["device"]] if "device" in filters.overrides else []
        words = ["xladiff", "verify", target, run.kernel, *device, "--trial", str(trial)]
        return shell_line(shlex.join(words))

    runs: list[KernelRun] = []
    try:
        for run in supervisor.runs():
            runs.append(run)
            if not as_json:
                console.say(*text.describe_run(run, repeat, verbose))
    finally:
        if verbose or os.environ.get("XLADIFF_TRACEBACK"):
            for line in supervisor.printed.splitlines():
                console.log(line)
    assert supervisor.jobs is not None
    if only_list:
        return _list(supervisor.jobs.registry, supervisor.jobs.empty_runs, as_json)
    late = LateErrors()
    if junit is not None:
        with late.logged():
            write_file(junit, junit_report.results_to_junit(list(documents.junit_results(runs, repeat))))
    if html is not None:
        with late.logged():
            write_file(html, page.render(runs, repeat))
    console.answer(as_json, documents.results(runs, repeat, bench), text.tally(runs))
    return late.exit_status(*(run.exit_status for run in runs))


def _list(registry: Sequence[dict[str, Any]], runs: Sequence["KernelRun"], as_json: bool) -> int:
    from xladiff.report.kernels import text

    for run in runs:
        if run.obstacle is not None:
            raise BadInput(run.obstacle.message, run.obstacle.hint)
    console.answer(as_json, {"kernels": registry}, text.describe_registry(registry))
    return 0
