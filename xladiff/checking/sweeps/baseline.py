"""What got worse since an earlier sweep, and what of that sweep was not compared."""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xladiff.base.errors import BadInput
from xladiff.base.files import read_json
from xladiff.checking.sweeps.regressions import EarlierResult, change_for_the_worse
from xladiff.model.verdict import DIFFERS, NO_VERDICT, Verdict

Key = tuple[str, str, str]


@dataclass(frozen=True)
class Baseline:
    results: Mapping[Key, EarlierResult]
    filters: object  # those that its sweep selected with, if it tells

    def change_of(self, now: Verdict) -> str:
        """Empty unless it is for the worse."""
        return change_for_the_worse(self.results.get(_key_of(now)), now)


@dataclass(frozen=True)
class Regression:
    case: str
    backend: str
    change: str
    exit_status: int
    shape_params: Mapping[str, Any] | None = None

    @staticmethod
    def of(verdict: Verdict, change: str) -> "Regression":
        status = verdict.exit_status or DIFFERS
        return Regression(verdict.case, verdict.backend, change, status, verdict.shape_params)


@dataclass(frozen=True)
class Scope:
    """Where a sweep looked, and the names of the cases that it saw."""

    roots: Sequence[Path]
    found: Collection[str]  # also those that a filter or a shard left out
    unmatched: Collection[str] = ()  # those that the baseline's own filters leave out now


@dataclass(frozen=True)
class Changes:
    regressions: Sequence[Regression]
    not_compared: Sequence[
        EarlierResult
    ]  # left out by this sweep's paths, filters, shard, shapes or backends


def read_baseline(path: Path) -> Baseline:
    document = read_json(path)
    try:
        results = {
            key_of_result(result["case"], result["backend"], result.get("shape_params")): EarlierResult.of(
                result
            )
            for result in document["results"]
        }
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise BadInput(f"{path} is not the result of a sweep", "save one with xladiff sweep --json") from None
    return Baseline(results, document.get("filters"))


def key_of_result(case: str, backend: str, shapes: Any) -> Key:
    return os.path.abspath(case), str(backend), json.dumps(shapes or None, sort_keys=True)


def _key_of(verdict: Verdict) -> Key:
    return key_of_result(verdict.case, verdict.backend, verdict.shape_params)


def changes_since(baseline: Baseline, verdicts: Sequence[Verdict], scope: Scope) -> Changes:
    worse, not_compared = list(_of_verdicts(baseline, verdicts)), []
    found, unmatched = (set(map(os.path.abspath, names)) for names in (scope.found, scope.unmatched))
    backends, ran = {verdict.backend for verdict in verdicts}, set(map(_key_of, verdicts))
    ran_at_shapes = {key[:2] for key in ran if key[2] != "null"}
    for (path, backend, shapes), earlier in baseline.results.items():
        is_asked = backend in backends or not backends
        if (path, backend, shapes) in ran:
            continue
        if shapes != "null" and (path, backend) in ran_at_shapes:
            change = f"is missing at {shapes}"
        elif is_asked and path in unmatched:
            change = f"was {earlier.status}, and the same filters no longer select it"
        elif is_asked and path not in found and not _is_elsewhere(path, scope.roots):
            change = f"was {earlier.status}, and is missing"
        else:
            not_compared.append(earlier)
            continue
        worse.append(Regression(earlier.case, backend, change, NO_VERDICT, json.loads(shapes)))
    return Changes(worse, not_compared)


def _of_verdicts(baseline: Baseline, verdicts: Sequence[Verdict]) -> Iterator[Regression]:
    comparing = {verdict.backend for verdict in verdicts if verdict.passed or verdict.status.has_unequal_bits}
    for verdict in verdicts:
        if change := baseline.change_of(verdict):
            yield Regression.of(verdict, change)
        elif verdict.fails_sweep and verdict.backend not in comparing:
            yield Regression.of(verdict, f"is still {verdict.status}, and no case at all was compared there")


def _is_elsewhere(path: str, roots: Sequence[Path]) -> bool:
    file = path.partition("::")[0]  # a test of a self-checking file is named FILE::NAME
    is_below = any(
        Path(each).is_relative_to(os.path.abspath(root)) for root in roots for each in (path, file)
    )
    return (os.path.exists(path) or os.path.exists(file)) and not is_below
