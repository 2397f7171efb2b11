"""One op of a program, as text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from xladiff.auditing import Finding, Place
from xladiff.base import clip, label, name_at
from xladiff.report import documents

_MOST_SHOWN = 10
Lines = Iterator[tuple[str, str]]  # a heading and a line; the heading is empty on a continuation line


def as_op(finding: Finding, names: Sequence[str]) -> documents.Document:
    return asdict(finding.place) | {
        "trips": finding.trips,
        "device": finding.device,
        "cause": finding.cause and str(finding.cause),
        "evidence": finding.evidence or None,
        "call": finding.call,
        "ratio": finding.ratio,
        "operands": finding.operands,
        "element": finding.element and asdict(finding.element),
        "together": [asdict(place) for place in finding.together],
        "outputs": [{"index": index, "name": name_at(names, index) or None} for index in finding.outputs],
    }


def op_lines(
    heading: str, finding: Finding, module: str, names: Sequence[str], with_cause: bool = True
) -> Lines:
    on = "" if finding.device is None else f", on device {finding.device}"
    yield heading, where(finding.place, module, finding.trips) + on
    if finding.evidence and with_cause:
        yield "", f"{finding.cause}: {finding.evidence}" if finding.cause else finding.evidence
    if finding.operands:
        yield "", f"operands: {', '.join(finding.operands)}"
    if (at := finding.element) is not None:
        is_wrong = (at.actual, at.actual_bits) != (at.expected, at.expected_bits)
        right = f" for {at.expected} ({at.expected_bits})" if is_wrong else ""
        yield "", f"at {list(at.index)} it gives {at.actual} ({at.actual_bits}){right}"
    if len(names) > 1 and finding.outputs:
        reached = ", ".join(label("output", index, name_at(names, index)) for index in finding.outputs)
        yield "", f"it reaches {clip(reached, 200)}"
    if finding.together:
        yield "together", f"it takes {len(finding.together)} ops"
        yield from (("", where(place, module)) for place in finding.together[:_MOST_SHOWN])


def where(place: Place, module: str, trips: Sequence[int] = ()) -> str:
    """Returns the op's name with its line in the module, its scope, its loop trips and its source line."""
    parts = [f"{place.name} at {module}:{place.line}" if place.line else place.name]
    if place.scope:
        parts.append(f"in {place.scope}")
    if trips:
        parts.append(f"trip {' of trip '.join(map(str, reversed(trips)))} (from 0)")
    if place.location:
        parts.append(f"from {place.location}")
    return ", ".join(parts)
