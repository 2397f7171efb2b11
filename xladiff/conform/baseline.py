"""The exit status of a table, alone or against an earlier one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xladiff.base import BadInput, clip
from xladiff.checking import is_status_worse, stored_run
from xladiff.conform.cell import DECLINED, Cell
from xladiff.model import DIFFERS, NO_VERDICT, Status, worst

Baseline = Mapping[tuple[str, str, str], Cell]  # by op, type and backend


@dataclass(frozen=True)
class CellRegression:
    op: str
    type: str
    backend: str
    change: str
    exit_status: int


def read_baseline(path: Path, backends: Sequence[str]) -> Baseline:
    with stored_run(path, "a conformance table", "conform --json") as document:
        cells = list(map(_stored_cell, document["cells"]))
    known = dict.fromkeys(cell.backend for cell in cells)
    if lacking := [backend for backend in backends if backend not in known]:
        hint = f"spell the backend as it does: {clip(', '.join(known))}" if known else ""
        raise BadInput(f"{path} has no cell of {lacking[0]}", hint)
    return {(cell.op, cell.type, cell.backend): cell for cell in cells}


def _stored_cell(stored: Mapping[str, Any]) -> Cell:
    return Cell(
        str(stored["op"]),
        str(stored["type"]),
        str(stored["backend"]),
        Status(stored["status"]),
        max_ulp=int(stored["max_ulp"] or 0),
        notes=tuple(map(str, stored.get("notes", ()))),
        mismatches=int(stored.get("mismatches", 0)),
    )


def regressions(baseline: Baseline, cells: Sequence[Cell]) -> Iterator[CellRegression]:
    for cell in cells:
        if change := _change_for_the_worse(baseline.get((cell.op, cell.type, cell.backend)), cell):
            yield CellRegression(cell.op, cell.type, cell.backend, change, cell.status.exit_status or DIFFERS)


def _change_for_the_worse(earlier: Cell | None, now: Cell) -> str:
    """How the cell got worse, in words that follow its name. Empty if it did not."""
    if earlier is None:
        return f"is new, and {now.status}" if now.fails else ""
    if is_status_worse(earlier.status, now.status, now.fails, now.message):
        return f"was {earlier.status}, and is {now.status}"
    if now.status is not earlier.status:
        return ""
    if declined := [note for note in now.notes if note.startswith(DECLINED) and note not in earlier.notes]:
        return f"now has a probe that is {declined[0]}"
    if now.mismatches > earlier.mismatches > 0:
        return f"was wrong in {earlier.mismatches:,} elements, and is in {now.mismatches:,}"
    if (now.status.passed or now.status.wrong_bits) and (now.max_ulp or 0) > (earlier.max_ulp or 0):
        return f"was up to {earlier.max_ulp or 0:,} ULP off, and is {now.max_ulp:,}"
    return ""


def idle_backends(cells: Sequence[Cell]) -> list[str]:
    """The backends of which no cell was compared."""
    compared = {cell.backend for cell in cells if cell.status.passed or cell.status.wrong_bits}
    return [backend for backend in dict.fromkeys(cell.backend for cell in cells) if backend not in compared]


def exit_status(cells: Sequence[Cell], worse: Sequence[CellRegression] | None) -> int:
    """With a baseline, only the cells that got `worse` count."""
    failing = [cell.status.exit_status for cell in cells if cell.fails]
    statuses = failing if worse is None else [each.exit_status for each in worse]
    return worst(statuses + [NO_VERDICT] * len(idle_backends(cells)))
