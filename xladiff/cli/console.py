"""Standard output for results, standard error for all else."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO

import click

from xladiff.base import Crash, listening, one_line
from xladiff.report.documents import to_json
from xladiff.report.text import printable

_COLOURS = {
    "green": "exact|within-tolerance",
    "red": "differs|nondeterministic|unexpected-pass|invalid|error|suspects|worse",
    "yellow": "unknown|unavailable|compile-error|crash|timeout|unsupported|xfail|skipped",
}
_SECONDS_BETWEEN_LINES = 10


def say(*lines: str) -> None:
    for line in lines:
        write(sys.stdout, _coloured(printable(line), sys.stdout) + "\n")


def log(line: str) -> None:
    write(sys.stderr, _coloured(printable(line), sys.stderr) + "\n")


def note(*notes: str) -> None:
    for words in notes:
        log(f"note: {one_line(words)}")


def emit(document: Mapping[str, Any]) -> None:
    write(sys.stdout, to_json(document))


def answer(as_json: bool, document: Mapping[str, Any], lines: Iterable[str]) -> None:
    """Prints a command's result, as the JSON document or as the lines of text."""
    if as_json:
        emit(document)
    else:
        say(*lines)


def write(stream: TextIO | None, text: str) -> None:
    """A reader that went away, as `head` does, must not change the exit status."""
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise Crash(f"cannot write the result: {error.strerror}") from None


def _coloured(line: str, stream: TextIO | None) -> str:
    if stream is not None and stream.isatty() and not os.environ.get("NO_COLOR"):
        for colour, words in _COLOURS.items():
            if found := re.match(f"({words}):", line):
                return click.style(found[1], fg=colour, bold=True) + line[found.end(1) :]
    return line


@contextmanager
def progress(total: float | None) -> Iterator[Callable[[float, str], None]]:
    """Shows a bar on a terminal, and elsewhere a line now and then. Yields `update(done, state)`."""
    with _bar(total) if sys.stderr is not None and sys.stderr.isatty() else _occasional_lines() as show:
        overall: tuple[float, str] = (0, "")

        def update(done: float, state: str) -> None:
            nonlocal overall
            overall = done, state
            show(done, state)

        with listening(lambda within: show(overall[0], "; ".join(filter(None, [overall[1], within])))):
            yield update


@contextmanager
def progress_within_cases() -> Iterator[None]:
    """Logs now and then what the workers report, for a command that has no progress of its own to show."""
    with _occasional_lines() as show, listening(lambda within: show(0, within)):
        yield


@contextmanager
def _bar(total: float | None) -> Iterator[Callable[[float, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    shared = sys.stdout is not None and sys.stdout.isatty()
    with Progress(
        *columns, console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=shared
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, state: bar.update(task, completed=done, description=printable(one_line(state)))


@contextmanager
def _occasional_lines() -> Iterator[Callable[[float, str], None]]:
    last = time.monotonic()

    def show(_: float, state: str) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            log(one_line(state))

    yield show
