"""What got worse since an earlier sweep, and what of that sweep was not compared."""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xladiff.checking.baselines.result_changes import EarlierResult, change_for_the_worse
from xladiff.checking.baselines.stored_runs import ResultKey, key_of_result, key_of_verdict, stored_run
from xladiff.model import DIFFERS, NO_VERDICT, Verdict


@dataclass(frozen=True)
class Baseline:
    results: Mapping[ResultKey, EarlierResult]
    filters: object  # the options with which that sweep selected its cases, if it stored them

    def change_of(self, now: Verdict) -> str:
        """How the result got worse. Empty if it did not."""
        return change_for_the_worse(self.results.get(key_of_verdict(now)), now)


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
    found: Collection[str]  # with the cases that a filter or a shard left out
    unmatched: Collection[str] = ()  # the cases that the baseline's own filters leave out now


@dataclass(frozen=True)
class Changes:
    regressions: Sequence[Regression]
    not_compared: Sequence[EarlierResult]  # left out by this sweep's paths, filters, shapes or backends


def read_baseline(path: Path) -> Baseline:
    with stored_run(path, "the result of a sweep", "sweep --json") as document:
        results = {key_of_result(result): EarlierResult.of(result) for result in document["results"]}
    return Baseline(results, document.get("filters"))


def changes_since(baseline: Baseline, verdicts: Sequence[Verdict], scope: Scope) -> Changes:
    """A stored result that this sweep should have repeated, and did not, is a regression too."""
    worse, not_compared = list(_regressions_among(baseline, verdicts)), []
    found, unmatched = (set(map(os.path.abspath, names)) for names in (scope.found, scope.unmatched))
    backends, ran = {verdict.backend for verdict in verdicts}, set(map(key_of_verdict, verdicts))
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


def _regressions_among(baseline: Baseline, verdicts: Sequence[Verdict]) -> Iterator[Regression]:
    comparing = {verdict.backend for verdict in verdicts if verdict.passed or verdict.status.has_unequal_bits}
    for verdict in verdicts:
        if change := baseline.change_of(verdict):
            yield Regression.of(verdict, change)
        elif verdict.fails_sweep and verdict.backend not in comparing:
            yield Regression.of(verdict, f"is still {verdict.status}, and no case at all was compared there")


def _is_elsewhere(path: str, roots: Sequence[Path]) -> bool:
    """Whether the case still exists, outside the paths that were swept."""
    file = path.partition("::")[0]  # a test of a self-checking file is named FILE::NAME
    is_below = any(
        Path(each).is_relative_to(os.path.abspath(root)) for root in roots for each in (path, file)
    )
    return (os.path.exists(path) or os.path.exists(file)) and not is_below
