"""What got worse since an earlier sweep."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xladiff.errors import BadInput
from xladiff.files import read_json
from xladiff.model.verdict import NO_VERDICT, Status, Verdict

Key = tuple[str, str, str]


@dataclass(frozen=True)
class Earlier:
    case: str
    backend: str
    status: Status
    xfail: str | None
    mismatches: int


Baseline = dict[Key, Earlier]


@dataclass(frozen=True)
class Regression:
    case: str
    backend: str
    change: str
    exit_status: int


def read_baseline(path: Path) -> Baseline:
    document = read_json(path)
    try:
        return {
            key_of_result(result["case"], result["backend"], result.get("shape_params")): Earlier(
                result["case"],
                result["backend"],
                Status(result["status"]),
                result.get("xfail"),
                sum(int(output["mismatches"]) for output in result.get("outputs") or ()),
            )
            for result in document["results"]
        }
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise BadInput(f"{path} is not the result of a sweep", "save one with xladiff sweep --json") from None


def key_of_result(case: str, backend: str, shapes: Any) -> Key:
    return os.path.abspath(case), str(backend), json.dumps(shapes or None, sort_keys=True)


def regressions(
    baseline: Baseline, verdicts: Sequence[Verdict], found: Collection[str], roots: Sequence[Path]
) -> list[Regression]:
    """`found` names every case below `roots`, also those that a filter or a shard left out."""
    worse = []
    for verdict in verdicts:
        if change := change_since(baseline, verdict):
            worse.append(Regression(verdict.case, verdict.backend, change, verdict.exit_status))
    present = set(map(os.path.abspath, found))
    backends = {verdict.backend for verdict in verdicts}
    ran = {key_of_result(verdict.case, verdict.backend, verdict.shape_params) for verdict in verdicts}
    ran_at_shapes = {key_of_result(v.case, v.backend, None)[:2] for v in verdicts if v.shape_params}
    for (path, backend, shapes), earlier in baseline.items():
        if shapes != "null" and (path, backend) in ran_at_shapes and (path, backend, shapes) not in ran:
            worse.append(Regression(earlier.case, backend, f"is missing at {shapes}", NO_VERDICT))
        if path not in present and not _is_elsewhere(path, roots) and (backend in backends or not backends):
            worse.append(
                Regression(earlier.case, backend, f"was {earlier.status}, and is missing", NO_VERDICT)
            )
    return worse


def _is_elsewhere(path: str, roots: Sequence[Path]) -> bool:
    return os.path.exists(path) and not any(Path(path).is_relative_to(os.path.abspath(r)) for r in roots)


def change_since(baseline: Baseline, now: Verdict) -> str:
    """Empty unless it is for the worse."""
    earlier = baseline.get(key_of_result(now.case, now.backend, now.shape_params))
    state = "an unexpected pass" if now.xfail == "unexpected-pass" else str(now.status)
    if earlier is None or earlier.status is Status.SKIPPED:
        return f"is new, and {state}" if now.fails_sweep else ""
    if now.status is Status.UNSUPPORTED and earlier.status is not Status.UNSUPPORTED:
        return f"was {earlier.status}, and is unsupported"
    if not now.fails_sweep:
        return ""
    # A backend that is absent has checked nothing, however long that has been so.
    if (earlier.status, earlier.xfail) != (now.status, now.xfail) or now.status is Status.UNAVAILABLE:
        return (
            f"was {'an expected failure' if earlier.xfail == 'expected' else earlier.status}, and is {state}"
        )
    mismatches = sum(output.mismatches for output in now.outputs)
    if now.status is Status.DIFFERS and 0 < earlier.mismatches < mismatches:
        return f"differed in {earlier.mismatches:,} elements, and differs in {mismatches:,}"
    return ""
