"""An audit as one page: each op's error over its bound, and the right digits, along the program."""

import math
from dataclasses import dataclass
from itertools import groupby

from xladiff.auditing import Finding
from xladiff.base import Rounding
from xladiff.oracle import ratio_in_words
from xladiff.report import audits, instability, op_lines, rendering, text
from xladiff.report.source_lines import source_line
from xladiff.triage import Audit

_LOWEST_DECADE = -2
_HIGHEST_DECADE = 12
_LEAST_SCOPE_SHARE = 0.04  # of the chart's width, to have room for a name


@dataclass(frozen=True)
class _Mark:
    x: float  # in percent, from the left
    y: float  # in percent, from the top
    tone: str
    title: str
    facts: list[tuple[str, str]]
    source: str | None  # the line of Python


@dataclass(frozen=True)
class _DigitsMark:
    index: int  # of the op's `_Mark`
    x: float
    y: float
    is_unstable: bool


def render(audit: Audit, module: str) -> str:
    ops = audit.findings.ops if audit.findings else ()
    born = audit.findings and audit.findings.first_nonfinite
    largest = max((each.ratio for each in ops if math.isfinite(each.ratio)), default=1)
    top = min(_HIGHEST_DECADE, math.ceil(math.log10(max(largest, 1))) + 1)

    def across(index: int) -> float:
        return round(100 * (index + 0.5) / len(ops), 3)

    def down(ratio: float) -> float:
        decade = min(top, math.log10(max(ratio, 10.0**_LOWEST_DECADE)))
        return round(100 * (top - decade) / (top - _LOWEST_DECADE), 2)

    marks = [
        _Mark(
            across(index),
            down(each.ratio),
            _tone(each),
            op_lines.where(each.place, module, each.trips),
            _facts(each, audit, module),
            source_line(each.place.location),
        )
        for index, each in enumerate(ops)
    ]
    unstable = {each.op.number: each.digits_after for each in audit.stability.unstable}
    digits = {**audit.stability.op_digits, **unstable}
    most_digits = math.floor(max(digits.values(), default=0)) + 1

    def below(count: float) -> float:
        return round(100 * (1 - count / most_digits), 2)

    indices = {each.number: index for index, each in enumerate(ops)}
    birthplace = indices.get(born.op.number) if born else None
    if unstable:
        worst = indices.get(next(iter(unstable)))
    else:
        worst = None if born and born.is_harmless else birthplace
    return rendering.render(
        "audit.html.jinja",
        headline=text.headline(audit.verdict),
        summary=list(audits.summary(audit, module)),
        marks=marks,
        ticks=[
            (down(10.0**decade), f"{10.0**decade:g}")
            for decade in range(_LOWEST_DECADE, top + 1, 1 + top // 8)
        ],
        bound=down(1),
        digits=[
            _DigitsMark(index, across(index), below(digits[each.number]), each.number in unstable)
            for index, each in enumerate(ops)
            if each.number in digits
        ],
        digit_ticks=[(below(count), count) for count in range(0, most_digits + 1, 1 + most_digits // 9)],
        worst=-1 if worst is None else worst,
        scopes=_scopes(ops),
        nonfinite=None if birthplace is None else across(birthplace),
    )


def _tone(finding: Finding) -> str:
    if finding.rounding is Rounding.WITHIN:
        return "exact" if finding.cause is None else "allowed"
    return "fault" if finding.rounding is Rounding.BEYOND else "unchecked"


def _facts(finding: Finding, audit: Audit, module: str) -> list[tuple[str, str]]:
    _, *facts = op_lines.op_lines("", finding, module, audit.output_names)
    if finding.rounding is not Rounding.UNKNOWN:
        size = f"{ratio_in_words(finding.ratio)} times its bound"
        facts.insert(
            0, ("own error", size if finding.cause or finding.ratio else "none: it is correctly rounded")
        )
    stability = audit.stability
    if unstable := next((each for each in stability.unstable if each.op.number == finding.number), None):
        (_, kind), *rest = instability.loss_lines(unstable, stability, audit.output_names)
        return [("unstable", kind), *rest, *facts]
    if finding.number in stability.op_digits:
        facts.append(("right digits", f"{stability.op_digits[finding.number]:g}"))
    return facts


def _scopes(ops: tuple[Finding, ...]) -> list[tuple[float, float, str]]:
    """The stretches of the outermost scopes: the start and the width in percent, and the name."""
    scopes = {at: each.place.scope.partition("/")[0] for at, each in enumerate(ops) if each.place.scope}
    stretches = []
    for name, run in groupby(scopes, key=scopes.__getitem__):
        indices = list(run)
        start, width = indices[0] / len(ops), (indices[-1] + 1 - indices[0]) / len(ops)
        if width >= _LEAST_SCOPE_SHARE:
            stretches.append((100 * start, 100 * width, name))
    return stretches
