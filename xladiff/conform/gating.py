"""The exit status of a table, alone or against an earlier one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from xladiff.base.errors import BadInput, clip
from xladiff.base.files import read_json
from xladiff.conform.results import DECLINED, Cell
from xladiff.model.verdict import DIFFERS, NO_VERDICT, Status, worst

Baseline = Mapping[tuple[str, str, str], Cell]


@dataclass(frozen=True)
class CellRegression:
    op: str
    type: str
    backend: str
    change: str
    exit_status: int


def read_baseline(path: Path, backends: Sequence[str]) -> Baseline:
    document = read_json(path)
    try:
        cells = [
            Cell(
                str(cell["op"]),
                str(cell["type"]),
                str(cell["backend"]),
                Status(cell["status"]),
                max_ulp=int(cell["max_ulp"] or 0),
                notes=tuple(map(str, cell.get("notes", ()))),
                mismatches=int(cell.get("mismatches", 0)),
            )
            for cell in document["cells"]
        ]
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise BadInput(f"{path} is not a conformance table", "save one with xladiff conform --json") from None
    known = dict.fromkeys(cell.backend for cell in cells)
    if lacking := [backend for backend in backends if backend not in known]:
        hint = f"spell the backend as it does: {clip(', '.join(known))}" if known else ""
        raise BadInput(f"{path} has no cell of {lacking[0]}", hint)
    return {(cell.op, cell.type, cell.backend): cell for cell in cells}


def regressions(baseline: Baseline, cells: Sequence[Cell]) -> Iterator[CellRegression]:
    for cell in cells:
        if change := _worsening(baseline.get((cell.op, cell.type, cell.backend)), cell):
            yield CellRegression(cell.op, cell.type, cell.backend, change, cell.status.exit_status or DIFFERS)


def _worsening(earlier: Cell | None, now: Cell) -> str:
    if earlier is None:
        return f"is new, and {now.status}" if now.fails else ""
    had_bits = earlier.status.passed or earlier.status.wrong_bits
    if now.status is not earlier.status:
        is_worse = now.fails or (had_bits and not now.status.passed) or earlier.status is Status.EXACT
        return f"was {earlier.status}, and is {now.status}" if is_worse else ""
    if declined := [note for note in now.notes if note.startswith(DECLINED) and note not in earlier.notes]:
        return f"now has a probe that is {declined[0]}"
    if now.mismatches > earlier.mismatches > 0:
        return f"was wrong in {earlier.mismatches:,} elements, and is in {now.mismatches:,}"
    if had_bits and (now.max_ulp or 0) > (earlier.max_ulp or 0):
        return f"was up to {earlier.max_ulp or 0:,} ULP off, and is {now.max_ulp:,}"
    return ""


def idle_backends(cells: Sequence[Cell]) -> list[str]:
    """Those of which no cell was compared."""
    compared = {cell.backend for cell in cells if cell.status.passed or cell.status.wrong_bits}
    return [backend for backend in dict.fromkeys(cell.backend for cell in cells) if backend not in compared]


def exit_status(cells: Sequence[Cell], worse: Sequence[CellRegression] | None) -> int:
    failing = [cell.status.exit_status for cell in cells if cell.fails]
    statuses = failing if worse is None else [each.exit_status for each in worse]
    return worst(statuses + [NO_VERDICT] * len(idle_backends(cells)))
