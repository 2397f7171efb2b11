"""Describes a fault by its root cause, so that duplicate findings can be recognized."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xladiff.base import BadInput
from xladiff.cases import discover
from xladiff.fuzz.generator import Mode
from xladiff.ir import CONSTRAINT
from xladiff.model import BackendSpec, Case, Testcase
from xladiff.ops import definition

# The shrinker often leaves these ops around a fault, since they give its operands their form.
_INCIDENTAL_OPS = {
    "broadcast",
    "broadcast_in_dim",
    "convert",
    "iota",
    "optimization_barrier",
    "reshape",
    "transpose",
}


@dataclass(frozen=True)
class Fault:
    """A root cause, as far as its smallest case shows it."""

    backend: str
    cause: str
    ops: frozenset[str]
    passes: frozenset[str]
    signature: str  # of a crash
    workaround: str
    mode: Mode = Mode.EXACT
    conditions: frozenset[str] = frozenset()
    also_on: frozenset[str] = frozenset()  # the campaign's other backends that fail the same case

    @staticmethod
    def of_table(table: Mapping[str, Any]) -> "Fault":
        words = {key: str(table[key]) for key in ("backend", "cause", "signature", "workaround")}
        set_keys = ("ops", "passes", "conditions", "also_on")
        sets = {key: frozenset(map(str, table.get(key, ()))) for key in set_keys}
        for spelling in (words["backend"], words["workaround"] or words["backend"]):
            BackendSpec.parse(spelling)  # so that a bad one is refused here, and not during a campaign
        return Fault(**words, **sets, mode=Mode(table.get("mode", Mode.EXACT)))  # type: ignore[arg-type]

    def as_table(self) -> dict[str, Any]:
        return {
            key: sorted(value) if isinstance(value, frozenset) else str(value)
            for key, value in vars(self).items()
        }

    @property
    def has_crash_site(self) -> bool:
        """Whether the signature names the failed check. The verifier fails after many different faults."""
        return bool(re.search(r" at (?!hlo_verifier)\w+\.\w+:[0-9]", self.signature))

    @property
    def identifying_passes(self) -> frozenset[str]:
        """Every fault of a sharded program is the partitioner's, whichever other passes lead up to it."""
        return frozenset() if self.mode is Mode.SHARDED else self.passes

    def shows_on(self, backend: BackendSpec) -> bool:
        return any(BackendSpec.parse(each).bare == backend.bare for each in (self.backend, *self.also_on))

    def is_same(self, other: "Fault") -> bool:
        """One fault shows in many programs, but needs the same few ops, conditions and passes in each."""
        if (self.cause, self.signature) != (other.cause, other.signature):
            return False
        if self.has_crash_site:
            return True
        if self.mode is not other.mode or not self._has_like_conditions(other):
            return False
        ours, theirs, shared = self.identifying_passes, other.identifying_passes, len(self.ops & other.ops)
        if ours and theirs and ours.isdisjoint(theirs):
            return False
        is_subset = shared == min(len(self.ops), len(other.ops))
        is_alike = is_subset or (self.mode is Mode.EXACT and 2 * shared >= len(self.ops | other.ops))
        return self.ops == other.ops or (bool(ours) == bool(theirs) and is_alike)

    def _has_like_conditions(self, other: "Fault") -> bool:
        """Float mode needs equal conditions, since library code differs by type. Otherwise a subset does."""
        if self.mode is Mode.FLOAT:
            return self.conditions - {"large"} == other.conditions - {"large"}
        return self.conditions <= other.conditions or other.conditions <= self.conditions


def identifying_ops(testcase: Testcase) -> frozenset[str]:
    """The kinds of op by which the fault of a reduced case is recognized."""
    kinds = {op.kind for op in testcase.main.ops if op.literal is None} - {CONSTRAINT}
    kinds |= {op.kind for op in testcase.graph.walk() if definition(op).is_collective}
    return frozenset(kinds - _INCIDENTAL_OPS or kinds)


@dataclass(frozen=True)
class SavedFault:
    """A finding: a fault, and the folder of its reduced case."""

    folder: Path
    fault: Fault


def known_findings(folder: Path) -> list[SavedFault]:
    """The findings that earlier campaigns left in the folder."""
    if not folder.is_dir():
        return []
    findings = []
    for case in discover([folder]):
        try:
            if isinstance(case, Case):
                findings.append(SavedFault(case.folder, Fault.of_table(case.provenance["fault"])))
        except (KeyError, TypeError, ValueError, BadInput):
            continue  # a case that no campaign wrote
    return findings
