"""One cell of the conformance table: the result of one op in one type on one backend."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from xladiff.conform.probe import Probe
from xladiff.model import Status

DECLINED = "unsupported: "  # the prefix of the note for a probe that the backend does not support


@dataclass(frozen=True)
class Example:
    """One element of a result, as text."""

    operands: tuple[str, ...]  # empty unless the op works element by element
    actual: str
    expected: str
    actual_bits: str
    expected_bits: str

    def __str__(self) -> str:
        actual, expected = self.actual, self.expected
        if actual == expected and self.actual_bits != self.expected_bits:  # as for two NaNs
            actual, expected = self.actual_bits, self.expected_bits
        given = f"for {', '.join(self.operands)} " if self.operands else ""
        return f"{given}it gives {actual}, and {expected} is right"


@dataclass(frozen=True)
class AccuracyProfile:
    """How accurate a library function is."""

    inputs: int
    exhaustive: bool
    max_ulp: float  # from the true value, so that a correctly rounded function has up to 0.5
    worst: Example | None
    special_values: tuple[Example, ...]
    curve: Mapping[int, float] = field(repr=False)  # the largest error in each binade of the first operand


@dataclass(frozen=True)
class Cell:
    op: str
    type: str
    backend: str
    status: Status
    message: str = ""
    max_ulp: int | None = None  # from the correctly rounded result, apart from what the notes excuse
    notes: tuple[str, ...] = ()
    mismatches: int = 0
    packed: bool = False  # whether it shared a compile with other cells, and did not differ there
    accuracy: AccuracyProfile | None = None
    examples: tuple[Example, ...] = ()  # the first wrong elements
    failing: tuple[Probe, ...] = field(default=(), repr=False)  # the probes to blame, the plainest first
    case: Path | None = None  # the folder that -o wrote for it
    reproducer: str = field(default="", repr=False)  # a module that shows the failure, for the HTML page

    @property
    def name(self) -> str:
        return f"{self.op} {self.type}"

    @property
    def fails(self) -> bool:
        """A cell that the reference cannot judge is `skipped`, and fails too, since it has no verdict."""
        return not self.status.passed and self.status is not Status.UNSUPPORTED
