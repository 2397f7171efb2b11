"""What every form of the table shares: its layout, its marks and its counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from xladiff.base import counted
from xladiff.conform import COLUMNS, AccuracyProfile, Cell
from xladiff.model import Status

_MARKS = {
    Status.EXACT: ".",
    Status.WITHIN_TOLERANCE: "~",
    Status.DIFFERS: "X",
    Status.UNSUPPORTED: "-",
    Status.COMPILE_ERROR: "E",
    Status.CRASH: "C",
    Status.TIMEOUT: "T",
}
ACCURACY_HEADINGS = ["function", "type", "ULP", "at", "over", "zeros, infinities and NaN"]
_NO_VERDICT = "?"
_MOST_SHOWN_ULP = 99


def mark(cell: Cell) -> str:
    if cell.status is Status.WITHIN_TOLERANCE and 0 < (cell.max_ulp or 0) <= _MOST_SHOWN_ULP:
        return str(cell.max_ulp)
    return _MARKS.get(cell.status, _NO_VERDICT)


def legend(cells: Sequence[Cell]) -> str:
    """The meaning of each mark that occurs among the cells."""
    meanings = {sign: str(status) for status, sign in _MARKS.items()} | {_NO_VERDICT: "no verdict"}
    used = set(map(mark, cells))
    parts = [f"{sign} {word}" for sign, word in meanings.items() if sign in used]
    if any(map(str.isdigit, used)):
        parts.append("a number is within-tolerance by so many ULP")
    return "; ".join(parts)


def columns(cells: Sequence[Cell]) -> list[str]:
    used = {cell.type for cell in cells}
    return [element.name for element in COLUMNS if element.name in used]


def by_backend(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    backends = dict.fromkeys(cell.backend for cell in cells)
    return {backend: [cell for cell in cells if cell.backend == backend] for backend in backends}


def marked_rows(cells: Sequence[Cell]) -> Iterator[list[str]]:
    """The rows of one backend: an op's name, and then its mark for each type."""
    types = columns(cells)
    for op, row in groupby(cells, key=lambda cell: cell.op):
        marks = {cell.type: mark(cell) for cell in row}
        yield [op.removeprefix("stablehlo."), *(marks.get(type, "") for type in types)]


def failures(cells: Sequence[Cell]) -> list[list[Cell]]:
    """The failing cells of one backend, grouped by op and status. Wrong bits come first."""
    groups: dict[tuple[str, Status], list[Cell]] = {}
    for cell in cells:
        if cell.fails:
            groups.setdefault((cell.op, cell.status), []).append(cell)
    return sorted(groups.values(), key=lambda group: group[0].status.exit_status)


def tally(cells: Sequence[Cell]) -> Iterator[str]:
    """A line for each backend, with the number of its cells of each status."""
    for backend, own in by_backend(cells).items():
        counts = Counter(cell.status for cell in own)
        listed = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
        yield f"{backend}: {counted(len(own), 'cell')}: {listed}"


def extent(profile: AccuracyProfile) -> str:
    """How many inputs a profile covers, in words."""
    return f"{'all' if profile.exhaustive else 'a search of'} {profile.inputs:,} inputs"


def accuracy_rows(cells: Sequence[Cell]) -> Iterator[list[str]]:
    """A row under `ACCURACY_HEADINGS` for each cell that has a profile."""
    for cell in cells:
        if (profile := cell.accuracy) is not None:
            where = ", ".join(profile.worst.operands) if profile.worst else ""
            wrong = [str(each) for each in profile.special_values if each.actual != each.expected]
            if len(wrong) > 2:
                wrong[2:] = [f"and {len(wrong) - 2} more"]
            special = "; ".join(wrong) or "right"
            yield [cell.op, cell.type, f"{profile.max_ulp:.4g}", where, extent(profile), special]
