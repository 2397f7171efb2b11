"""The answer to whether rounding explains a difference, in words."""

from collections.abc import Iterator

from xladiff.base import TOO_WIDE, Evidence, NamedOp, Rounding, clip, counted
from xladiff.model import RoundingDetail, Status, Verdict

_BY_OPS = {
    Evidence.OP_BY_OP: "proved op by op: every op is lawful in a run that gives these very outputs",
    Evidence.LAWFUL_RUNS: "every op is lawful alone and fused, and the outputs lie among lawful runs",
}
_OP_HEADINGS: dict[Rounding | None, str] = {Rounding.BEYOND: "fault", Rounding.WITHIN: "accepted"}


def describe_clearance(verdict: Verdict) -> Iterator[str]:
    """Lists which outputs pass, if rounding was allowed and only some of them do."""
    is_sorted_out = verdict.status is Status.UNKNOWN or any(output.tolerated for output in verdict.outputs)
    if verdict.rounding_detail is None or verdict.passed or not is_sorted_out or len(verdict.outputs) < 2:
        return
    for heading, has_passed in (("not cleared", False), ("cleared", True)):
        outputs = [output for output in verdict.outputs if output.passed == has_passed]
        if labels := [output.name or str(output.index) for output in outputs]:
            yield f"{heading}: {counted(len(labels), 'output')} ({clip(', '.join(labels), 160)})"


def describe_rounding(verdict: Verdict) -> Iterator[str]:
    detail = verdict.rounding_detail
    if detail is None:
        return
    sides = [(verdict.backend, detail.ratio), (detail.other, detail.other_ratio)]
    distances = " and ".join(f"{name} {_distance(ratio)}" for name, ratio in sides if ratio is not None)
    if verdict.rounding is Rounding.UNKNOWN:
        yield ": ".join(filter(None, ["rounding: unknown", _output(verdict, detail), detail.reason]))
    elif verdict.rounding is Rounding.BEYOND:
        yield f"rounding: beyond: {distances or detail.reason or 'judged op by op'}"
        if detail.element is not None:
            yield f"  the worst is {_output(verdict, detail)} at {list(detail.element)}"
    elif detail.evidence in _BY_OPS:
        yield f"rounding: within: {_BY_OPS[detail.evidence]}"
    elif detail.ratio or detail.other_ratio:
        yield f"rounding: within: {distances}"
    else:
        return
    for op in detail.ops:
        yield from _op_lines(op, verdict.rounding)
    if detail.sharpness and detail.reason == TOO_WIDE:
        yield f"  a relative error of up to {detail.sharpness:.2g} in a typical element would not have shown"
    elif detail.sharpness and detail.evidence not in _BY_OPS and verdict.rounding is not Rounding.UNKNOWN:
        yield f"  a relative error of {detail.sharpness:.2g} in a typical element would have shown"
    if detail.needs and verdict.rounding is Rounding.WITHIN:
        yield f"  this needed {detail.needs} for the factors of products; +precision=highest is sharper"
    if verdict.rounding is Rounding.UNKNOWN and not detail.ops:
        yield "  xladiff audit judges each op on its own operands, and says where the program loses digits"


def _op_lines(op: NamedOp, rounding: Rounding | None) -> Iterator[str]:
    parts = {" @": op.call, " at line ": op.line, ", in ": op.scope, ", from ": op.location}
    place = "".join(f"{prefix}{part}" for prefix, part in parts.items() if part)
    yield f"  {_OP_HEADINGS.get(rounding, 'unchecked')} on {op.backend}: {op.name}{place}"
    if not op.call:
        yield f"    {op.cause}: {op.evidence}" if op.cause else f"    {op.evidence}"


def _output(verdict: Verdict, detail: RoundingDetail) -> str:
    return next(
        (output.label for output in verdict.outputs if output.index == detail.output),
        "" if detail.output is None else f"output {detail.output}",
    )


def _distance(ratio: float) -> str:
    if ratio <= 1:
        return f"uses {ratio:.0%} of what rounding allows"
    if ratio == float("inf"):
        return "has a value that no rounding gives"
    times = f"{ratio:,.{0 if ratio >= 10 else 1}f}" if ratio < 1e9 else f"{ratio:.1e}"
    return f"is {times} times as far from a precise evaluation as rounding allows"
