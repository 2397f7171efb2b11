"""The answer to whether rounding explains a difference, in words."""

from collections.abc import Iterator

from xladiff.base.compare.tolerance import Rounding
from xladiff.model.rounding import RoundingDetail
from xladiff.model.verdict import Verdict


def describe_rounding(verdict: Verdict) -> Iterator[str]:
    detail = verdict.rounding_detail
    if detail is None or (
        verdict.rounding is Rounding.WITHIN and not detail.ratio and not detail.other_ratio
    ):
        return
    if verdict.rounding is Rounding.UNKNOWN:
        yield ": ".join(filter(None, ["rounding: unknown", _output(verdict, detail), detail.reason]))
        yield "  xladiff audit judges each op on its own operands, and so needs no envelope"
        return
    sides = [(verdict.backend, detail.ratio), (detail.other, detail.other_ratio)]
    distances = " and ".join(f"{name} {_distance(ratio)}" for name, ratio in sides if ratio is not None)
    yield f"rounding: {verdict.rounding}: {distances or detail.reason}"
    if detail.far is not None and detail.element is not None:
        yield f"  the worst is {_output(verdict, detail)} at {list(detail.element)}"
    if detail.sharpness:
        yield f"  a relative error of {detail.sharpness:.2g} in a typical element would have shown"
    if detail.needs:
        yield f"  this needed {detail.needs} for the factors of products; +precision=highest is sharper"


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
    return (
        f"is {ratio:,.{0 if ratio >= 10 else 1}f} times as far from a precise evaluation as rounding allows"
        if ratio < 1e9
        else f"is {ratio:.1e} times as far from a precise evaluation as rounding allows"
    )
