"""An audit as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from xladiff.auditing.findings import Finding, Findings, Nonfinite, Place
from xladiff.base.errors import clip, counted
from xladiff.base.values.names import label, name_at
from xladiff.report import documents, text
from xladiff.triage.audit import Audit

_MOST_SHOWN = 10
_MADE_BY = {
    "program": "the program calls for it",
    "compiler": "the compiler made it: evaluation by the spec has none there",
    "unknown": "it is not known whether the program calls for it",
}
Lines = Iterator[tuple[str, str]]  # each with its heading, if it starts a new one


def as_result(audit: Audit) -> documents.Document:
    findings, names = audit.findings or Findings(), audit.output_names
    return documents.result(audit.verdict) | {
        "rounding": str(findings.rounding) if audit.findings else "unknown",
        "faults": [as_op(each, names) for each in findings.faults],
        "unchecked": [as_op(each, names) for each in findings.unchecked],
        "first_nonfinite": as_nonfinite(findings.first_nonfinite, names),
        "nan_inputs": audit.nan_inputs,
        "ops": len(findings.ops),
        "allowed": dict(_allowed(findings)),
        "same_bits": findings.same_bits,
        "notes": findings.notes,
        "compiles": audit.compiles,
    }


def as_op(finding: Finding, names: Sequence[str]) -> documents.Document:
    return asdict(finding.place) | {
        "trips": finding.trips,
        "device": finding.device,
        "cause": finding.cause and str(finding.cause),
        "evidence": finding.evidence or None,
        "ratio": finding.ratio,
        "operands": finding.operands,
        "element": finding.element and asdict(finding.element),
        "together": [asdict(place) for place in finding.together],
        "outputs": [{"index": index, "name": name_at(names, index) or None} for index in finding.outputs],
    }


def as_nonfinite(born: Nonfinite | None, names: Sequence[str]) -> documents.Document | None:
    if born is None:
        return None
    after = born.after and as_op(born.after, names)
    return as_op(born.op, names) | {"kind": born.kind, "made_by": born.made_by, "after": after}


def _allowed(findings: Findings) -> list[tuple[str, int]]:
    return Counter(str(each.cause) for each in findings.allowed).most_common()


def describe(audit: Audit, module: str) -> Iterator[str]:
    yield text.headline(audit.verdict)
    yield from text.details(audit.verdict)
    yield from headed(summary(audit, module))


def headed(lines: Lines) -> Iterator[str]:
    return (f"{heading + ':' if heading else '':12}{line}" for heading, line in lines)


def summary(audit: Audit, module: str) -> Lines:
    findings, names = audit.findings, audit.output_names
    if findings is None:
        return
    for heading, listed in (("fault", findings.faults), ("unchecked", findings.unchecked)):
        for finding in listed[:_MOST_SHOWN]:
            yield from op_lines(heading, finding, module, names)
        if len(listed) > _MOST_SHOWN:
            yield "", f"and {counted(len(listed) - _MOST_SHOWN, 'more op')}, which --json lists"
    yield from nonfinite_lines(findings.first_nonfinite, module, names)
    if audit.nan_inputs:
        yield "given NaN", clip(", ".join(audit.nan_inputs), 200)
    if findings.allowed:
        yield (
            "allowed",
            ", ".join(f"{cause} in {counted(count, 'op')}" for cause, count in _allowed(findings)),
        )
    if findings.same_bits is not None:
        gives = "the same bits as" if findings.same_bits else "other bits than"
        yield (
            "exposed",
            "; ".join([f"with every value exposed, it gives {gives} the plain run", *findings.notes]),
        )


def op_lines(
    heading: str, finding: Finding, module: str, names: Sequence[str], with_cause: bool = True
) -> Lines:
    on = f", on device {finding.device}" * (finding.device is not None)
    yield heading, where(finding.place, module, finding.trips) + on
    if finding.evidence and with_cause:
        yield "", f"{finding.cause}: {finding.evidence}" if finding.cause else finding.evidence
    if finding.operands:
        yield "", f"operands: {', '.join(finding.operands)}"
    if (at := finding.element) is not None:
        right = f" for {at.expected} ({at.expected_bits})" * (
            at.actual != at.expected or at.actual_bits != at.expected_bits
        )
        yield "", f"at {list(at.index)} it gives {at.actual} ({at.actual_bits}){right}"
    if len(names) > 1 and finding.outputs:
        reached = ", ".join(label("output", index, name_at(names, index)) for index in finding.outputs)
        yield "", f"it reaches {clip(reached, 200)}"
    if finding.together:
        yield "together", f"it takes {len(finding.together)} ops"
        yield from (("", where(place, module)) for place in finding.together[:_MOST_SHOWN])


def nonfinite_lines(born: Nonfinite | None, module: str, names: Sequence[str]) -> Lines:
    if born is not None:
        yield from op_lines("first NaN" if born.kind == "nan" else "first inf", born.op, module, names)
        yield "", _MADE_BY[born.made_by]
        if born.after is not None:
            yield (
                "",
                f"it follows from {born.after.cause} in {where(born.after.place, module, born.after.trips)}",
            )


def where(place: Place, module: str, trips: Sequence[int] = ()) -> str:
    parts = [place.name + (f" at {module}:{place.line}" if place.line else "")]
    parts += [f"in {place.scope}"] * bool(place.scope)
    parts += [f"trip {' of trip '.join(map(str, reversed(trips)))} (from 0)"] * bool(trips)
    parts += [f"from {place.location}"] * bool(place.location)
    return ", ".join(parts)
