"""Verdicts as lines of text."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from xladiff.base import OutputComparison, Rounding, counted, one_line
from xladiff.model import Diff, Status, Verdict
from xladiff.report.rounding import describe_clearance, describe_rounding

if TYPE_CHECKING:
    from xladiff.checking import Regression

_MOST_OUTPUTS = 8
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# GitHub, Azure and TeamCity read these in a log as commands.
_CI_COMMAND = re.compile(r"^([^\S\n]*+:)(?=:)|(#)(?=#(?:vso|teamcity)?\[)", re.MULTILINE | re.IGNORECASE)


def printable(text: str) -> str:
    """Escapes whatever a terminal or a CI system would obey, and whatever XML forbids."""
    text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    return _CI_COMMAND.sub(lambda found: found[0] + "\\", text)


def shell_line(command: str) -> str:
    """Puts a command from `shlex.join` on one line, in a form that a shell still runs."""
    return command.replace("\n", "'$'\\n''")


def few(names: Sequence[str], most: int = 5) -> str:
    """Returns the first names with commas between, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return one_line(", ".join(names[:most])) + more


def table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    rows = [list(map(one_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def wrapped(words: str, indent: str) -> list[str]:
    return textwrap.wrap(words, 110, initial_indent=indent, subsequent_indent=indent)


def label(verdict: Verdict) -> str:
    """Returns the status as a report shows it, where an xfail mark overrides it."""
    if verdict.xfail is None:
        return str(verdict.status)
    return "xfail" if verdict.xfail == "expected" else "unexpected-pass"


def subject(verdict: "Verdict | Regression") -> str:
    """Returns the case's name, with the sizes that it was run with."""
    shapes = ", ".join(f"{name}={size}" for name, size in (verdict.shape_params or {}).items())
    return one_line(verdict.case + (f" [{shapes}]" if shapes else ""))


def headline(verdict: Verdict) -> str:
    marks = (" (packed)" if verdict.packed else "") + (" (resumed)" if verdict.resumed else "")
    return one_line(f"{label(verdict)}: {subject(verdict)} on {verdict.backend}{marks}: {summary(verdict)}")


def summary(verdict: Verdict) -> str:
    elements = sum(output.elements for output in verdict.outputs)
    return verdict.message or f"{counted(len(verdict.outputs), 'output')}, {counted(elements, 'element')}"


def details(verdict: Verdict) -> Iterator[str]:
    """Yields the indented lines below a headline: the outputs that differ, rounding, and the hint."""
    yield from (f"  {one_line(line)}" for line in describe_clearance(verdict))
    # Outputs that pass by rounding are not listed, since `describe_rounding` speaks for all of them.
    lists_tolerated = verdict.rounding_detail is None
    unequal = [out for out in verdict.outputs if not out.passed or (out.tolerated and lists_tolerated)]
    for output in sorted(unequal, key=lambda output: output.passed)[:_MOST_OUTPUTS]:
        yield from map(one_line, _output(output, verdict.rounding not in (None, Rounding.BEYOND)))
    if len(unequal) > _MOST_OUTPUTS:
        yield f"  and {counted(len(unequal) - _MOST_OUTPUTS, 'more output')}, which --json lists"
    yield from (f"  {one_line(line)}" for line in describe_rounding(verdict))
    if verdict.hint:
        yield f"  {one_line(verdict.hint)}"


def _output(output: OutputComparison, may_be_noise: bool) -> Iterator[str]:
    if output.shape_differs:
        yield f"  {output.label} is {output.type}, but {output.expected_type} was expected"
        return
    types = output.type + (f" against {output.expected_type}" if output.expected_type != output.type else "")
    tolerated = f", {output.tolerated:,} within tolerance" if output.tolerated else ""
    heading = f"{output.label}, {types}" if output.name else f"{output.label} ({types})"
    yield f"  {heading}: {output.mismatches:,} of {output.elements:,} differ{tolerated}"
    rows = [
        (
            str(list(mismatch.index)),
            f"got {mismatch.actual}",
            f"({mismatch.actual_bits})",
            f"expected {mismatch.expected}",
            f"({mismatch.expected_bits})",
        )
        for mismatch in output.first
    ]
    yield from table(rows, "    ")
    if output.nonfinite:
        yield f"    largest distance: unbounded, from NaN or infinity in {counted(output.nonfinite, 'value')}"
    if output.max_abs_diff is not None:
        # Among noise, a distance in ULP only says that signs differ, or that one value is near zero.
        has_ulp = output.max_ulp is not None and not (may_be_noise and (output.max_rel_diff or 1) >= 1)
        distances = [f"{output.max_ulp:,} ULP"] if has_ulp and "f" in output.type else []
        distances += [f"{output.max_abs_diff:.6g} absolute"]
        distances += [f"{output.max_rel_diff:.6g} relative"] if output.max_rel_diff is not None else []
        yield f"    {'among the finite' if output.nonfinite else 'largest distance'}: {', '.join(distances)}"


def describe(verdict: Verdict, next_step: str = "repeat") -> list[str]:
    command = [f"  {next_step}: {shell_line(verdict.command)}"] if verdict.command else []
    return [headline(verdict), *details(verdict), *command]


def describe_error(verdict: Verdict) -> str:
    """Returns the message of a command whose one verdict is an error, and no comparison of bits."""
    kind = "" if verdict.status is Status.INVALID else f"{verdict.status}: "
    command = [f"  next: {shell_line(verdict.command)}"] if verdict.command else []
    return "\n".join([f"error: {kind}{one_line(verdict.message)}", *details(verdict), *command])


def tally(verdicts: Sequence[Verdict]) -> list[str]:
    """Returns a line for each backend, with how many cases have each status."""
    order = [*map(str, Status), "xfail", "unexpected-pass"]
    lines = []
    for backend in dict.fromkeys(verdict.backend for verdict in verdicts):
        own = [verdict for verdict in verdicts if verdict.backend == backend]
        counts = Counter(map(label, own))
        marks = {"packed": sum(v.packed for v in own), "resumed": sum(v.resumed for v in own)}
        marks |= Counter(f"against {v.reference}" for v in own if v.reference)
        aside = ", ".join(f"{number:,} {mark}" for mark, number in marks.items() if number)
        listed = ", ".join(f"{counts[name]:,} {name}" for name in order if counts[name])
        lines.append(f"{backend}: {listed}" + (f" ({aside})" if aside else ""))
    return lines


def describe_backends(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Describes several backends on one case. Details that several backends share are shown only once."""
    shown = []
    rows = [(verdict.backend, label(verdict), verdict.message) for verdict in verdicts]
    for verdict, line in zip(verdicts, table(rows), strict=True):
        yield line
        if (verdict.outputs, verdict.rounding_detail) not in shown:
            shown.append((verdict.outputs, verdict.rounding_detail))
            yield from details(verdict)


def describe_diff(diff: Diff) -> Iterator[str]:
    yield from describe_backends(diff.results)
    yield from conclude_diff(diff)


def conclude_diff(diff: Diff) -> Iterator[str]:
    if diff.seed is not None:
        seed = "" if diff.passed else f", seed {diff.seed}"
        yield f"inputs: generated, {counted(diff.trials, 'trial')}{seed}"
    if len(diff.groups) > 1:
        yield "groups of identical bits: " + " | ".join(", ".join(group) for group in diff.groups)
    if diff.suspects:
        yield f"suspects: {', '.join(diff.suspects)}" + (f" ({diff.reason})" if diff.reason else "")
    elif diff.reason and not diff.passed:
        yield f"no suspect: {diff.reason}"
    yield from (f"note: {note}" for note in diff.notes)
    if diff.command:
        yield f"repeat: {shell_line(diff.command)}"
