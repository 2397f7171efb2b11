"""What every form of the table shares: its layout, its marks and its counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from xladiff.base.errors import counted
from xladiff.conform.cell import AccuracyProfile, Cell
from xladiff.conform.table import COLUMNS
from xladiff.model.verdict import Status

MARKS = {
    Status.EXACT: ".",
    Status.WITHIN_TOLERANCE: "~",
    Status.DIFFERS: "X",
    Status.UNSUPPORTED: "-",
    Status.COMPILE_ERROR: "E",
    Status.CRASH: "C",
    Status.TIMEOUT: "T",
}
_NO_VERDICT = "?"
_MOST_SHOWN_ULP = 99


def mark(cell: Cell) -> str:
    if cell.status is Status.WITHIN_TOLERANCE and 0 < (cell.max_ulp or 0) <= _MOST_SHOWN_ULP:
        return str(cell.max_ulp)
    return MARKS.get(cell.status, _NO_VERDICT)


def legend(cells: Sequence[Cell]) -> str:
    """Of the marks that occur."""
    meanings = {sign: str(status) for status, sign in MARKS.items()} | {_NO_VERDICT: "no verdict"}
    used = set(map(mark, cells))
    numbers = ["a number is within-tolerance by so many ULP"] * any(map(str.isdigit, used))
    return "; ".join([*(f"{sign} {word}" for sign, word in meanings.items() if sign in used), *numbers])


def columns(cells: Sequence[Cell]) -> list[str]:
    used = {cell.type for cell in cells}
    return [element.name for element in COLUMNS if element.name in used]


def by_backend(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    backends = dict.fromkeys(cell.backend for cell in cells)
    return {backend: [cell for cell in cells if cell.backend == backend] for backend in backends}


def marked_rows(cells: Sequence[Cell]) -> Iterator[list[str]]:
    """For one backend: each op's name, and its mark for each type."""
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
    for backend, own in by_backend(cells).items():
        counts = Counter(cell.status for cell in own)
        listed = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
        yield f"{backend}: {counted(len(own), 'cell')}: {listed}"


def extent(profile: AccuracyProfile) -> str:
    return (
        f"all {profile.inputs:,} inputs" if profile.exhaustive else f"a search of {profile.inputs:,} inputs"
    )


def accuracy_rows(cells: Sequence[Cell]) -> Iterator[list[str]]:
    """Under the headings of `ACCURACY`."""
    for cell in cells:
        if (profile := cell.accuracy) is not None:
            where = ", ".join(profile.worst.operands) if profile.worst else ""
            odd = [str(each) for each in profile.special_values if each.actual != each.expected]
            special = "; ".join(odd[:2] + [f"and {len(odd) - 2} more"] * (len(odd) > 2)) or "right"
            yield [cell.op, cell.type, f"{profile.max_ulp:.4g}", where, extent(profile), special]


ACCURACY = ["function", "type", "ULP", "at", "over", "zeros, infinities and NaN"]
