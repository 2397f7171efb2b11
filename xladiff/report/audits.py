"""An audit as text and as JSON."""

from collections import Counter
from collections.abc import Iterator

from xladiff.auditing import Findings, OutOfTime
from xladiff.base import clip, counted
from xladiff.report import documents, instability, text
from xladiff.report.op_lines import Lines, as_op, op_lines
from xladiff.triage import Audit

_MOST_SHOWN = 10


def as_result(audit: Audit) -> documents.Document:
    """Returns the audit's entry in the JSON's `results`."""
    findings, names = audit.findings or Findings(), audit.output_names
    return documents.result(audit.verdict) | {
        "rounding": str(findings.rounding) if audit.findings else "unknown",
        "faults": [as_op(finding, names) for finding in findings.faults],
        "unchecked": [as_op(finding, names) for finding in findings.unchecked],
        "first_nonfinite": instability.as_nonfinite(findings.first_nonfinite, names),
        **instability.as_keys(audit.stability, names),
        "nan_inputs": audit.nan_inputs,
        "ops": len(findings.ops),
        "allowed": dict(_allowed(findings)),
        "same_bits": findings.same_bits,
        "evidence": findings.evidence and str(findings.evidence),
        "notes": findings.notes,
        "compiles": audit.compiles,
    }


def _allowed(findings: Findings) -> list[tuple[str, int]]:
    return Counter(str(finding.cause) for finding in findings.allowed).most_common()


def describe(audit: Audit, module: str) -> Iterator[str]:
    yield text.headline(audit.verdict)
    yield from text.details(audit.verdict)
    yield from headed(summary(audit, module))


def headed(lines: Lines) -> Iterator[str]:
    """Puts the headings into a column of their own."""
    return (f"{heading + ':' if heading else '':12}{line}" for heading, line in lines)


def summary(audit: Audit, module: str) -> Lines:
    """Yields the lines below the verdict, each with its heading."""
    findings, names = audit.findings, audit.output_names
    if findings is None:
        return
    unchecked = [finding for finding in findings.unchecked if finding.evidence != OutOfTime.message]
    for heading, listed in (("fault", findings.faults), ("unchecked", unchecked)):
        for finding in listed[:_MOST_SHOWN]:
            yield from op_lines(heading, finding, module, names)
        if len(listed) > _MOST_SHOWN:
            yield "", f"and {counted(len(listed) - _MOST_SHOWN, 'more op')}, which --json lists"
    if late := len(findings.unchecked) - len(unchecked):
        yield "unchecked", f"{counted(late, 'op')}, since {OutOfTime.message}; give more seconds"
    yield from instability.unstable_lines(audit.stability, module, names)
    yield from instability.nonfinite_lines(findings.first_nonfinite, module, names)
    if audit.nan_inputs:
        yield "given NaN", clip(", ".join(audit.nan_inputs), 200)
    if findings.allowed:
        yield "allowed", ", ".join(f"{cause} in {counted(ops, 'op')}" for cause, ops in _allowed(findings))
    if findings.same_bits is not None:
        gives = "the same bits as" if findings.same_bits else "other bits than"
        exposed = f"with every value exposed, it gives {gives} the plain run"
        yield "exposed", "; ".join([exposed, *findings.notes])
