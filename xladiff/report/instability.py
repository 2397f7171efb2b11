"""Where a program loses its digits and where its NaN is born, as text and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from xladiff.auditing import Nonfinite, Place
from xladiff.base import clip, counted, label, name_at
from xladiff.report import documents
from xladiff.report.op_lines import Lines, as_op, op_lines, where
from xladiff.report.source_lines import source_line
from xladiff.triage import Remedy, Stability, UnstableOp

_MOST_OPS_SHOWN, _MOST_LINES_SHOWN = 5, 8
_MADE_BY = {
    "program": "the program calls for it",
    "compiler": "the compiler made it: evaluation by the spec has none there",
    "unknown": "it is not known whether the program calls for it",
}


def as_keys(stability: Stability, names: Sequence[str]) -> documents.Document:
    return {
        "unstable": [_as_unstable(each, stability, names) for each in stability.unstable],
        "stability_unknown": stability.unknown or None,
    }


def _as_unstable(unstable: UnstableOp, stability: Stability, names: Sequence[str]) -> documents.Document:
    remedy = unstable.remedy
    return as_op(unstable.op, names) | {
        "outputs": [
            {"index": at, "name": name_at(names, at) or None, "digits": stability.output_digits[at]}
            for at in unstable.op.outputs
        ],
        "kind": str(unstable.kind),
        "digits_before": unstable.digits_before,
        "digits_after": unstable.digits_after,
        "gradient": unstable.is_derivative,
        "remedy": {
            "type": remedy.type,
            "ops": [asdict(place) for place in remedy.ops],
            "digits": remedy.digits,
            "complete": remedy.is_complete,
        },
    }


def as_nonfinite(born: Nonfinite | None, names: Sequence[str]) -> documents.Document | None:
    if born is None:
        return None
    return as_op(born.op, names) | {
        "kind": born.kind,
        "made_by": born.made_by,
        "after": born.after and as_op(born.after, names),
        "harmless": born.is_harmless,
        "gradient": born.is_derivative,
        "leak": born.leak and as_op(born.leak, names),
    }


def unstable_lines(stability: Stability, module: str, names: Sequence[str]) -> Lines:
    if stability.unknown:
        yield "unstable", f"not looked at: {stability.unknown}"
    shown = stability.unstable[:_MOST_OPS_SHOWN]
    for each in shown:
        yield "unstable", where(each.op.place, module, each.op.trips)
        yield from _source(each.op.place, each.is_derivative)
        yield from loss_lines(each, stability, names)
    if more := len(stability.unstable) - len(shown):
        yield "", f"and {counted(more, 'more op')}, which --json lists"
    for remedy in {each.remedy.type: each.remedy for each in shown}.values():
        for index, line in enumerate(_remedy(remedy, module)):
            yield "" if index else "remedy", line


def loss_lines(unstable: UnstableOp, stability: Stability, names: Sequence[str]) -> Lines:
    op, at = unstable.op, unstable.op.element
    yield "", f"{unstable.kind}: {op.evidence}"
    if at is not None:
        yield "", f"operands: {', '.join(op.operands)}"
        yield "", f"at {list(at.index)} it gives {at.actual}, and the true value is {at.expected}"
    outputs = ", ".join(
        f"{stability.output_digits[index]:g} in {label('output', index, name_at(names, index))}"
        for index in op.outputs
    )
    before, after = unstable.digits_before, unstable.digits_after
    yield "", f"right digits: {before:g} before it, {after:g} after it, {clip(outputs, 200)}"


def _remedy(remedy: Remedy, module: str) -> Iterator[str]:
    if remedy.type is None and not remedy.is_complete:
        yield "none was found, but the ops that read the bits of a float could not be widened"
        return
    if remedy.type is None:
        yield "no wider type helps, and f64 is the widest: change the formula, unless the system is chaotic"
        return
    fewer = "; the search was cut short, so fewer may do" if not remedy.is_complete else ""
    yield (
        f"compute {counted(len(remedy.ops), 'op')} in {remedy.type} "
        f"(run, and seen to give {remedy.digits:g} right digits{fewer})"
    )
    lines: dict[str, list[Place]] = {}
    for place in remedy.ops:
        line = place.location.rsplit(":", 1)[0] if place.location else f"{module}:{place.line or '?'}"
        lines.setdefault(line, []).append(place)
    for line, places in list(lines.items())[:_MOST_LINES_SHOWN]:
        kinds = ", ".join(dict.fromkeys(place.name.partition(".")[2] for place in places))
        scopes = clip(", ".join(dict.fromkeys(place.scope for place in places if place.scope)), 120)
        yield f"{line}: {kinds}" + (f", in {scopes}" if scopes else "")
    if len(lines) > _MOST_LINES_SHOWN:
        yield f"and {counted(len(lines) - _MOST_LINES_SHOWN, 'more line')}, which --json lists"


def nonfinite_lines(born: Nonfinite | None, module: str, names: Sequence[str]) -> Lines:
    if born is None:
        return
    first, *rest = op_lines("first NaN" if born.kind == "nan" else "first inf", born.op, module, names)
    yield first
    yield from _source(born.op.place, born.is_derivative)
    yield from rest
    yield "", "it is harmless: it reaches no output" if born.is_harmless else _MADE_BY[born.made_by]
    if (after := born.after) is not None:
        yield "", f"it follows from {after.cause} in {where(after.place, module, after.trips)}"
    if (leak := born.leak) is not None:
        yield "leak", where(leak.place, module, leak.trips)
        yield from _source(leak.place, leak.place.is_backward)
        yield "", leak.evidence


def _source(place: Place, is_derivative: bool) -> Lines:
    if line := source_line(place.location):
        yield "", f"| {line}"
    if is_derivative:
        yield "", "the op belongs to the gradient of that line, and not to its forward pass"
