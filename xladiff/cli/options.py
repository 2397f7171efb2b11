"""Options that several commands share. Each group reaches the command as one object."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from xladiff.api import generation_of, loosened, settings_of, tolerance_of
from xladiff.base import BadInput, Tolerance, refuse_unwritable
from xladiff.cases import read_case
from xladiff.model import BackendSpec, Case, Source, parse_backends
from xladiff.runtime import (
    DEFAULT_CACHE_BYTES,
    ExecutableCache,
    Settings,
    default_cache_folder,
    parse_seconds,
    parse_size,
)

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path, readable=False)
COUNT = click.IntRange(1, 10**9)
SUBJECT = "CASE | MODULE FN [INPUT]... [-- EXPECTED...]"
_REPORT_SUFFIXES = (".html", ".htm", ".xml", ".json")
_REPORT_START = re.compile(
    rb'\s*+(<!doctype html|<\?xml|<testsuite|# xladiff conform\b|\{\s*"schema")', re.IGNORECASE
)
_USER_DATA = re.compile(rb"\0|func\.func|HloModule|^(module|ENTRY) |^(inputs|expected) *=", re.MULTILINE)


def grouped(name: str, build: Callable[..., Any], *options: Decorator) -> Decorator:
    """Adds the options to a command, which gets `build(**options)` as its one parameter `name`."""
    keys = list(inspect.signature(build).parameters)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(**given: Any) -> Any:
            own = {key: given.pop(key) for key in keys if key in given}
            return command(**given, **{name: build(**own)})

        decorated: Command = call
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def parsed_by(parse: Callable[[Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """Returns a click callback that parses the value of an option, if it was given."""
    return lambda _context, _parameter, value: None if value is None else parse(value)


def seconds(name: str, help: str, default: float | None = None) -> Decorator:
    parse = parsed_by(lambda text: parse_seconds(text, name))
    return click.option(name, metavar="SECONDS", type=str, default=default, callback=parse, help=help)


def _report_file(path: Path) -> Path:
    """Checks the path before the run, so that a bad path cannot lose the results of a long run."""
    if path.is_dir():
        raise BadInput(f"{path} is a folder, not a file")
    refuse_unwritable(path)
    if path.is_file() and not _is_report(path):
        raise BadInput(f"{path} exists already, and is no report", "choose another name")
    return path


def _is_report(path: Path) -> bool:
    """Judges by the file's content, since a module or a value can have any name."""
    with path.open("rb") as file:
        start = file.read(1 << 16)
    has_the_name = path.resolve().suffix.lower() in _REPORT_SUFFIXES
    return bool(not start or _REPORT_START.match(start) or (has_the_name and not _USER_DATA.search(start)))


def refuse_one_file_twice(*paths: Path | None) -> None:
    named = [path.resolve() for path in paths if path is not None and not path.is_char_device()]
    for path in named:
        if named.count(path) > 1:
            raise BadInput(f"{path} is named for two purposes, and one would overwrite the other")


def report_file(*names: str, help: str) -> Decorator:
    return click.option(*names, metavar="FILE", type=PATH, callback=parsed_by(_report_file), help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
force = click.option("--force", is_flag=True, help="Replace what is there.")
html = report_file("--html", help="Also write a self-contained page.")
repeat = click.option(
    "--repeat", metavar="N", type=COUNT, default=1, help="Run N times, to find nondeterminism."
)
seed = click.option("--seed", metavar="N", type=int, default=0, help="The seed of generated inputs.")
operands = click.argument("operands", nargs=-1, required=True, metavar=SUBJECT)
backend = click.option(
    "-b", "--backend", metavar="B", default="cpu", callback=parsed_by(BackendSpec.parse), help="Default: cpu."
)
reference = click.option(
    "--reference",
    metavar="B",
    callback=parsed_by(BackendSpec.parse),
    help="What to compare with where there is no golden. Default: the interpreter, or another that answers.",
)


def backends(default: str | None) -> Decorator:
    return click.option(
        "-b",
        "--backend",
        "backends",
        metavar="B",
        multiple=True,
        default=[default] if default else [],
        callback=parsed_by(parse_backends),
        help=f"A backend; repeat for more. Default: {default or 'all that are present'}.",
    )


def shapes(many: bool = False) -> Decorator:
    def parse(text: str) -> Any:
        from xladiff.cases import parse_shapes

        listed = parse_shapes(text)
        if not many and len(listed) > 1:
            raise BadInput("--shapes takes one object here, not a list of them")
        return listed if many else listed[0]

    help = """Sizes of dynamic dimensions, as in '{"batch": 8}'""" + (", or a list of such." if many else ".")
    return click.option("--shapes", metavar="JSON", callback=parsed_by(parse), help=help)


tolerance = grouped(
    "tolerance",
    tolerance_of,
    click.option(
        "--ulp", metavar="N", type=int, default=0, help="Pass floats that are at most N steps apart."
    ),
    click.option(
        "--atol", metavar="X", type=float, default=0.0, help="Pass within atol + rtol * |expected|."
    ),
    click.option("--rtol", metavar="X", type=float, default=0.0, help="See --atol."),
    click.option(
        "--allow",
        metavar="LIST",
        multiple=True,
        help="Any of nan-payload, signed-zero, rounding (what the program's own roundings explain) "
        "and call:NAME (with rounding, take that custom call's results as given).",
    ),
)
exact = click.option("--exact", is_flag=True, help="Ignore all tolerances, also those of the cases.")
generation = grouped("generation", generation_of, seed, shapes())


def _case(operands: Sequence[str], tolerance: Tolerance, exact: bool) -> Case:
    return loosened(subject(operands), tolerance, exact)


def case_with_tolerance(command: Command) -> Command:
    """Adds the operands, the tolerances and `--exact`, which the command gets as one `case`."""
    return operands(tolerance(grouped("case", _case, exact)(command)))


def _settings(
    timeout: float | None,
    memory_limit: int | None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache_dir: Path | None = None,
    cache_size: int | None = None,
    no_cache: bool = True,
) -> Settings:
    folder = str((cache_dir or default_cache_folder()).absolute())
    cache = None if no_cache else ExecutableCache(folder, cache_size or DEFAULT_CACHE_BYTES)
    return replace(settings_of(timeout, memory_limit, jobs), cache=cache, scheduler=scheduler)


def settings(jobs: bool = False, cluster: bool = False, cache: bool = False) -> Decorator:
    """Adds --timeout and --memory-limit, and on request the options for jobs, a cluster and the cache."""
    size = parsed_by(parse_size)
    chosen = [
        seconds("--timeout", "For each compile with its run. Default: XLADIFF_TIMEOUT, or 300."),
        click.option("--memory-limit", metavar="SIZE", callback=size, help="For each worker, as in 4G."),
    ]
    if jobs:
        help = "Workers at a time. Default: one for each core, and at most 8 for each GPU."
        chosen.append(click.option("-j", "--jobs", metavar="N", type=click.IntRange(1, 4096), help=help))
    if cluster:
        chosen.append(click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."))
    if cache:
        chosen += [
            click.option(
                "--cache-dir", metavar="DIR", type=PATH, help="For executables. Default: ~/.cache/xladiff."
            ),
            click.option(
                "--cache-size", metavar="SIZE", callback=size, help="The cache's bound. Default: 2G."
            ),
            click.option("--no-cache", is_flag=True, help="Compile everything anew."),
        ]
    return grouped("settings", _settings, *chosen)


def expected_outputs() -> tuple[str, ...] | None:
    """Returns the words that followed `--`, or None if there was no `--`."""
    words: tuple[str, ...] | None = click.get_current_context().obj
    if words == ():
        raise BadInput("no expected outputs follow --, so there is nothing to compare")
    for word in words or ():
        if word.startswith("--") and not Path(word).exists():
            raise BadInput(f"{word} stands after --, where the expected outputs are", "options go before --")
    return words


def subject(words: Sequence[str]) -> Case:
    """Returns the case that the operands name: a stored one, or `MODULE FN INPUT... [-- EXPECTED...]`."""
    path, expected = Path(words[0]), expected_outputs()
    if len(words) == 1 and expected is None:
        return read_case(path)
    function = words[1] if len(words) > 1 else "main"
    return Case(words[0], Source.of_file(path, function), tuple(words[2:]), expected or ())
