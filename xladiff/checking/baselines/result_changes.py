"""Whether one result of a sweep is worse than the stored JSON of its earlier result."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xladiff.base import Mismatch, OutputComparison, Rounding, all_within, parse_runs
from xladiff.checking.baselines.stored_runs import is_status_worse
from xladiff.model import Status, Verdict

# Matches a message about a wrong count, shape or type of outputs. No stored figure shows such a fault.
_WRONG_SIGNATURE = re.compile(r"(?:gives \S+ outputs?|is \S+), but [^(,]*+")
_WITH_ERRORS = (Status.DIFFERS, Status.UNKNOWN, Status.WITHIN_TOLERANCE)
_FROM_BEST_TO_WORST = (Rounding.WITHIN, Rounding.UNKNOWN, Rounding.BEYOND)
_DISTANCES = {"max_abs_diff": "", "max_ulp": " ULP", "max_rel_diff": " relative"}


@dataclass(frozen=True)
class _EarlierOutput:
    mismatches: int
    distances: Mapping[str, float]
    errors: Mapping[tuple[int, ...], float]  # of the first few elements that failed
    nonfinite: int | None  # early releases stored neither this nor the next two
    places: int | None  # a checksum of the positions of the wrong elements
    wrong_runs: Sequence[range] | None

    @staticmethod
    def of(output: Mapping[str, Any]) -> "_EarlierOutput":
        distances = {key: float(output[key]) for key in _DISTANCES if output.get(key) is not None}
        errors = {
            tuple(map(int, each["index"])): _error(each["actual"], each["expected"])
            for each in output.get("first") or ()
        }
        nonfinite = None if output.get("nonfinite") is None else int(output["nonfinite"])
        places = None if output.get("places") is None else int(output["places"])
        runs = parse_runs(output.get("wrong_runs"))
        return _EarlierOutput(int(output["mismatches"]), distances, errors, nonfinite, places, runs)


@dataclass(frozen=True)
class EarlierResult:
    case: str
    backend: str
    status: Status
    xfail: str | None
    message: str
    outputs: tuple[_EarlierOutput, ...]
    rounding: Rounding | None

    @staticmethod
    def of(result: Mapping[str, Any]) -> "EarlierResult":
        status, rounding = Status(result["status"]), result.get("rounding")
        if (status, rounding) == (Status.DIFFERS, Rounding.UNKNOWN):  # as release 0.1 wrote it
            status = Status.UNKNOWN
        return EarlierResult(
            result["case"],
            str(result["backend"]),
            status,
            result.get("xfail"),
            str(result.get("message") or ""),
            tuple(map(_EarlierOutput.of, result.get("outputs") or ())),
            Rounding(rounding) if rounding else None,
        )


def change_for_the_worse(earlier: EarlierResult | None, now: Verdict) -> str:
    """How the result got worse, in words that follow the case's name. Empty if it did not."""
    state = "an unexpected pass" if now.xfail == "unexpected-pass" else str(now.status)
    if earlier is None or earlier.status is Status.SKIPPED:
        return f"is new, and {state}" if now.fails_sweep else ""
    change = f"was {'an expected failure' if earlier.xfail == 'expected' else earlier.status}, and is {state}"
    if now.status is Status.UNSUPPORTED:
        return "" if earlier.status is Status.UNSUPPORTED else change
    has_new_mark = now.fails_sweep and earlier.xfail != now.xfail
    if has_new_mark or is_status_worse(earlier.status, now.status, now.fails_sweep, now.message):
        return change
    if now.status is earlier.status and now.status in _WITH_ERRORS and now.xfail != "expected":
        return next(_regressions(earlier, now), "")
    return ""


def _regressions(earlier: EarlierResult, now: Verdict) -> Iterator[str]:
    """The ways in which a result with the same status as before has larger or other errors."""
    if earlier.rounding is not None and now.rounding is not None:
        if _FROM_BEST_TO_WORST.index(now.rounding) > _FROM_BEST_TO_WORST.index(earlier.rounding):
            yield f"has rounding: {now.rounding}, which was {earlier.rounding}"
        if now.passed and now.rounding is Rounding.WITHIN:
            return  # lawful rounding errors have another size with each compiler
    if _wrong_signature(now.message) not in ("", _wrong_signature(earlier.message)):
        yield f"differs in another way: {now.message}"
    for output in now.outputs:
        before = earlier.outputs[output.index] if output.index < len(earlier.outputs) else None
        if before is None and not output.passed:
            yield f"differs in {output.label}, which was not compared before"
        # In a failing case, the outputs that are within the tolerance are ignored.
        elif before is not None and (now.passed or not output.passed):
            yield from (f"{words} in {output.label}" for words in _output_regressions(before, output))


def _wrong_signature(message: str) -> str:
    found = _WRONG_SIGNATURE.search(message)
    return found[0].strip() if found else ""


def _output_regressions(before: _EarlierOutput, now: OutputComparison) -> Iterator[str]:
    if now.mismatches > before.mismatches:
        yield f"has {now.mismatches:,} wrong elements, up from {before.mismatches:,},"
    if _has_moved(before, now):
        yield "differs in other elements than before"
    elif 0 < now.mismatches < before.mismatches and not _can_compare_places(before, now):
        yield "has fewer wrong elements, but too many to tell whether some are new,"
    nonfinite = before.nonfinite
    if nonfinite is None:
        unseen = before.mismatches - len(before.errors)
        nonfinite = unseen + sum(map(math.isinf, before.errors.values()))
    if now.nonfinite > nonfinite:
        yield "has a new NaN or infinity on one side"
    # The distances leave NaN and infinity out, so they may grow when one of those becomes a number.
    if now.nonfinite >= (before.nonfinite or 0):
        for key, distance in before.distances.items():
            if (grown := float(getattr(now, key) or 0)) > distance:
                yield f"has an error that grew from {distance:g} to {grown:g}{_DISTANCES[key]}"
    if now.mismatches == before.mismatches and (worse := [m for m in now.first if _has_grown(before, m)]):
        yield f"is further off at {list(worse[0].index)}"


def _can_compare_places(before: _EarlierOutput, now: OutputComparison) -> bool:
    if before.wrong_runs is not None and now.wrong_runs is not None:
        return True
    return len(now.first) == now.mismatches and all(each.index in before.errors for each in now.first)


def _has_moved(before: _EarlierOutput, now: OutputComparison) -> bool:
    """Whether some element is known to be wrong now that was right before."""
    if now.mismatches == before.mismatches and before.places not in (None, now.places):
        return True
    if before.wrong_runs is not None and (runs := parse_runs(now.wrong_runs)) is not None:
        return not all_within(runs, before.wrong_runs)
    # The stored mismatches are the first few, so they say nothing of later elements unless they were all.
    is_whole = len(before.errors) == before.mismatches
    known = [m.index for m in now.first if is_whole or m.index <= max(before.errors, default=())]
    return any(index not in before.errors for index in known)


def _has_grown(before: _EarlierOutput, now: Mismatch) -> bool:
    return _error(now.actual, now.expected) > before.errors.get(now.index, math.inf)


def _error(actual: str, expected: str) -> float:
    try:
        gap = abs(complex(actual) - complex(expected))
    except (ValueError, OverflowError):
        return 1.0  # booleans
    return gap if math.isfinite(gap) else math.inf
