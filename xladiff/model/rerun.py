"""The result of comparing a capture's calls with those of another run of its command."""

from dataclasses import dataclass
from typing import Literal

from xladiff.model.verdict import Verdict

Changed = Literal["lowering", "compiler", "both"]


@dataclass(frozen=True)
class CallResult:
    function: str
    step: int
    verdict: Verdict
    equal_inputs: bool | None = None  # whether both runs gave it equal inputs; None if it has no partner
    changed: Changed | None = None
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rerun:
    results: tuple[CallResult, ...]
    exit_status: int
    reason: str = ""  # why there is no verdict, if there is none
    changes: tuple[str, ...] = ()  # in versions, devices, flags and settings
    calls: int = 0  # how many calls had a partner in the other run
    by_checksums: int = 0  # how many of those were compared only by checksums
    notes: tuple[str, ...] = ()

    @property
    def first_difference(self) -> CallResult | None:
        return next((result for result in self.results if result.verdict.status.wrong_bits), None)
