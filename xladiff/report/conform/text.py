"""The table for a terminal, and as Markdown."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from xladiff.conform.cell import Cell
from xladiff.model.verdict import Status
from xladiff.report.conform import grid
from xladiff.report.text import printable, table

_MOST_WIDE_COLUMNS = 10
_MOST_PROFILES = 60


def describe(cells: Sequence[Cell], verbose: bool) -> Iterator[str]:
    for backend, own in grid.by_backend(cells).items():
        if all(cell.status is Status.UNAVAILABLE for cell in own):
            yield f"unavailable: {backend}: {own[0].message}"
            continue
        yield from (*_grid(backend, own), grid.legend(own), "")
        profiles = list(grid.accuracy_rows(own))
        if profiles and (verbose or len(profiles) <= _MOST_PROFILES):
            yield from (*table([grid.ACCURACY, *profiles]), "")
        for group in [[cell] for cell in own if cell.message] if verbose else grid.failures(own):
            first, *others = group
            yield f"{first.status}: {first.name} on {backend}: {first.message}"
            if others:
                yield f"  also {', '.join(cell.type for cell in others)}"


def _grid(backend: str, cells: Sequence[Cell]) -> list[str]:
    types, rows = grid.columns(cells), list(grid.marked_rows(cells))
    if len(types) <= _MOST_WIDE_COLUMNS:
        return table([[backend, *types], *rows])
    # Each type's name runs down its column, two characters to a line.
    pieces = [
        re.findall(r"[A-Za-z]\d(?!\d)|[A-Za-z]{1,2}|\d{1,2}", name.replace("complex", "c")) for name in types
    ]
    heading = [["", *line] for line in zip_longest(*pieces, fillvalue="")]
    width = max(len(row[0]) for row in rows)
    lines = (name.ljust(width) + "".join(each.rjust(3) for each in marks) for name, *marks in heading + rows)
    return [backend, *(line.rstrip() for line in lines)]


def to_markdown(cells: Sequence[Cell]) -> str:
    lines = ["# xladiff conform", "", *(f"- {_escaped(line)}" for line in grid.tally(cells))]
    for backend, own in grid.by_backend(cells).items():
        lines += ["", f"## {_escaped(backend)}", "", _escaped(grid.legend(own)), ""]
        lines += _table(["op", *grid.columns(own)], list(grid.marked_rows(own)))
        failing = [
            [group[0].op, ", ".join(cell.type for cell in group), str(group[0].status), group[0].message]
            for group in grid.failures(own)
        ]
        if failing:
            lines += [
                "",
                "### Failures",
                "",
                *_table(["op", "types", "status", "in the first type"], failing),
            ]
        if profiles := list(grid.accuracy_rows(own)):
            lines += ["", "### Accuracy", "", *_table(grid.ACCURACY, profiles)]
    return "\n".join(lines) + "\n"


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    first, *rest = (f"| {' | '.join(map(_escaped, row))} |" for row in (heading, *rows))
    return [first, "|---" * len(heading) + "|", *rest]


def _escaped(text: str) -> str:
    markup = r"[\\`*<>\[\]|~&#!$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"
    return re.sub(markup, r"\\\g<0>", printable(" ".join(text.split())))
