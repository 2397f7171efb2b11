"""The table for a terminal, and as Markdown."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from xladiff.conform import Cell
from xladiff.model import Status
from xladiff.report.conform import grid
from xladiff.report.text import printable, table

_MOST_WIDE_COLUMNS = 10
_MOST_PROFILES = 60
_PIECE_OF_A_TYPE = re.compile(r"[A-Za-z]\d(?!\d)|[A-Za-z]{1,2}|\d{1,2}")


def describe(cells: Sequence[Cell], verbose: bool) -> Iterator[str]:
    for backend, own in grid.by_backend(cells).items():
        if all(cell.status is Status.UNAVAILABLE for cell in own):
            yield f"unavailable: {backend}: {own[0].message}"
            continue
        yield from (*_grid(backend, own), grid.legend(own), "")
        profiles = list(grid.accuracy_rows(own))
        if profiles and (verbose or len(profiles) <= _MOST_PROFILES):
            yield from (*table([grid.ACCURACY_HEADINGS, *profiles]), "")
        groups = [[cell] for cell in own if cell.message] if verbose else grid.failures(own)
        for first, *others in groups:
            yield f"{first.status}: {first.name} on {backend}: {first.message}"
            if others:
                yield f"  also {', '.join(cell.type for cell in others)}"


def _grid(backend: str, cells: Sequence[Cell]) -> list[str]:
    types, rows = grid.columns(cells), list(grid.marked_rows(cells))
    if len(types) <= _MOST_WIDE_COLUMNS:
        return table([[backend, *types], *rows])
    # Each type's name runs down its column, two characters to a line.
    pieces = [_PIECE_OF_A_TYPE.findall(name.replace("complex", "c")) for name in types]
    heading = [["", *line] for line in zip_longest(*pieces, fillvalue="")]
    width = max(len(row[0]) for row in rows)
    lines = (name.ljust(width) + "".join(each.rjust(3) for each in marks) for name, *marks in heading + rows)
    return [backend, *(line.rstrip() for line in lines)]


def to_markdown(cells: Sequence[Cell]) -> str:
    lines = ["# xladiff conform", "", *(f"- {_escaped(line)}" for line in grid.tally(cells))]
    for backend, own in grid.by_backend(cells).items():
        lines += ["", f"## {_escaped(backend)}", "", _escaped(grid.legend(own)), ""]
        lines += _markdown_table(["op", *grid.columns(own)], list(grid.marked_rows(own)))
        failing = [
            [group[0].op, ", ".join(cell.type for cell in group), str(group[0].status), group[0].message]
            for group in grid.failures(own)
        ]
        if failing:
            headings = ["op", "types", "status", "in the first type"]
            lines += ["", "### Failures", "", *_markdown_table(headings, failing)]
        if profiles := list(grid.accuracy_rows(own)):
            lines += ["", "### Accuracy", "", *_markdown_table(grid.ACCURACY_HEADINGS, profiles)]
    return "\n".join(lines) + "\n"


def _markdown_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    first, *rest = (f"| {' | '.join(map(_escaped, row))} |" for row in (heading, *rows))
    return [first, "|---" * len(heading) + "|", *rest]


def _escaped(text: str) -> str:
    markup = r"[\\`*<>\[\]|~&#!$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"
    return re.sub(markup, r"\\\g<0>", printable(" ".join(text.split())))
