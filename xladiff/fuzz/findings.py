"""What tells one finding from another."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xladiff.errors import BadInput
from xladiff.frontends.discovery import discover
from xladiff.graph.ops import REARRANGING
from xladiff.model.backend import BackendSpec
from xladiff.model.case import Case
from xladiff.triage.reduce import Reduction

# They are often left over around a fault, as the means to give its operands their form.
_SCAFFOLDING = REARRANGING - {"reverse", "slice"} | {"convert", "iota", "optimization_barrier"}


@dataclass(frozen=True)
class Fault:
    backend: str
    cause: str
    ops: frozenset[str]
    passes: frozenset[str]
    signature: str  # of a crash
    workaround: str

    @staticmethod
    def of(reduction: Reduction) -> "Fault":
        explanation = reduction.explanation
        return Fault(
            str(reduction.backend),
            str(reduction.diagnosis.cause),
            reduction.kinds - _SCAFFOLDING or reduction.kinds,
            frozenset(explanation.passes if explanation else ()),
            reduction.signature,
            str(explanation.workaround or "") if explanation else "",
        )

    @staticmethod
    def of_table(table: Mapping[str, Any]) -> "Fault":
        ops, passes = (frozenset(map(str, table[key])) for key in ("ops", "passes"))
        words = [str(table[key]) for key in ("backend", "cause", "signature", "workaround")]
        return Fault(words[0], words[1], ops, passes, *words[2:])

    def as_table(self) -> dict[str, Any]:
        return {**vars(self), "ops": sorted(self.ops), "passes": sorted(self.passes)}

    @property
    def has_last_words(self) -> bool:
        """A failed check names its place in the compiler. A bare signal could come from anywhere."""
        return " at " in self.signature or ": " in self.signature

    def is_same(self, other: "Fault") -> bool:
        """One fault shows in many programs, but needs the same few ops and passes in each."""
        if (self.backend, self.cause, self.signature) != (other.backend, other.cause, other.signature):
            return False
        if self.has_last_words:
            return True
        same_passes = bool(self.passes & other.passes) or not (self.passes or other.passes)
        shared = len(self.ops & other.ops)
        nested = shared == min(len(self.ops), len(other.ops))
        return self.ops == other.ops or (same_passes and (nested or 2 * shared >= len(self.ops | other.ops)))


@dataclass(frozen=True)
class Finding:
    folder: Path
    fault: Fault


def known_findings(folder: Path) -> list[Finding]:
    """Those that earlier campaigns left in the folder."""
    findings = []
    for case in discover([folder]) if folder.is_dir() else ():
        try:
            if isinstance(case, Case):
                fault = Fault.of_table(case.provenance["fault"])
                BackendSpec.parse(fault.workaround or fault.backend)
                findings.append(Finding(case.folder, fault))
        except (KeyError, TypeError, BadInput):
            continue  # a case that no campaign wrote
    return findings
