"""The conformance table as JSON and as an HTML page. Later releases must keep every JSON key."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from xladiff.base import write_file
from xladiff.conform import BINADES, AccuracyProfile, Cell
from xladiff.report.conform import grid
from xladiff.report.documents import Document
from xladiff.report.rendering import render


def cell_document(cell: Cell) -> Document:
    return {
        "op": cell.op,
        "type": cell.type,
        "backend": cell.backend,
        "status": str(cell.status),
        "max_ulp": cell.max_ulp,
        "message": cell.message or None,
        "notes": cell.notes,
        "mismatches": cell.mismatches,
        "first": [asdict(example) for example in cell.examples],
        "packed": cell.packed,
        "accuracy": cell.accuracy and _accuracy(cell.accuracy),
        "case": cell.case and str(cell.case),
    }


def _accuracy(profile: AccuracyProfile) -> Document:
    return {
        "inputs": profile.inputs,
        "exhaustive": profile.exhaustive,
        "max_ulp": profile.max_ulp,
        "worst": profile.worst and asdict(profile.worst),
        "special_values": [asdict(example) for example in profile.special_values],
    }


def write_page(path: Path, cells: Sequence[Cell]) -> None:
    """The page's script draws a cell's details when they are asked for, since there are thousands."""
    rows: dict[str, dict[str, list[Document]]] = {}
    for cell in cells:
        rows.setdefault(cell.op, {}).setdefault(cell.type, []).append(_page_data(cell))
    data = {"rows": list(rows.items()), "types": grid.columns(cells), "binades": BINADES}
    data |= {"backends": list(grid.by_backend(cells))}
    page = render("conform.html.jinja", summary=list(grid.tally(cells)), legend=grid.legend(cells), data=data)
    write_file(path, page)


def _page_data(cell: Cell) -> Document:
    shown = {key: value for key, value in cell_document(cell).items() if value and key not in ("op", "type")}
    shown["mark"] = grid.mark(cell)
    if cell.accuracy is not None:
        shown["curve"] = [[binade, float(f"{error:.3g}")] for binade, error in cell.accuracy.curve.items()]
        shown["extent"] = grid.extent(cell.accuracy)
    if cell.reproducer:
        shown["module"] = cell.reproducer
    return shown
