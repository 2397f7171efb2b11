"""Collects the judged probes of a cell into the cell's verdict."""

from dataclasses import dataclass, field, replace

import numpy as np

from xladiff.base import XladiffError, counted
from xladiff.conform.accuracy import Profiler
from xladiff.conform.cell import DECLINED, Cell, Example
from xladiff.conform.judgement import ProbeFailure, ProbeResult
from xladiff.conform.probe import Probe
from xladiff.model import Status
from xladiff.oracle import subnormal_operands

_MOST_EXAMPLES, _MOST_SCANNED, _MOST_FAILURES = 8, 128, 8
_WORST_FIRST = (Status.DIFFERS, Status.INVALID, Status.CRASH, Status.TIMEOUT, Status.COMPILE_ERROR)


@dataclass
class Tally:
    """What the probes of one cell have shown so far."""

    profiler: Profiler | None = None
    first: ProbeResult | None = None
    last: ProbeResult | None = None
    notes: dict[str, None] = field(default_factory=dict)  # a set that keeps its order
    _max_ulp: int | None = None  # None until a probe has been compared
    _is_exact: bool = True
    _mismatches: int = 0
    _examples: list[Example] = field(default_factory=list)
    _failures: list[ProbeFailure] = field(default_factory=list)

    @property
    def differing(self) -> list[Probe]:
        return [failure.probe for failure in self._failures if failure.status is Status.DIFFERS]

    def add(self, results: list[ProbeResult] | ProbeFailure) -> None:
        if isinstance(results, ProbeFailure):
            self._failures.append(results)
            return
        for result in results:
            self.first, self.last = self.first or result, result
            self._max_ulp = max(self._max_ulp or 0, result.max_ulp)
            self._is_exact &= not result.judgement.unequal.any()
            self.notes |= dict.fromkeys(result.notes)
            if self.profiler is not None:
                self.profiler.add(result)
            if result.judgement.wrong.any():
                self._add_wrong(result)

    def add_error(self, probe: Probe, error: XladiffError) -> None:
        self._failures.append(ProbeFailure(probe, Status.of_error(error), error.message))

    def _add_wrong(self, result: ProbeResult) -> None:
        probe, wrong = result.probe, result.judgement.wrong
        positions = np.flatnonzero(wrong)
        self._mismatches += len(positions)
        if len(self._failures) >= _MOST_FAILURES and self.differing:
            return
        # A fault on ordinary numbers matters more, so it is shown first.
        has_subnormal = np.broadcast_to(subnormal_operands(probe.op, probe.operands), wrong.shape)[wrong]
        positions = positions[np.argsort(has_subnormal, kind="stable")]
        # A probe repeats its operands, so that each meets every lane of a vector.
        examples = list(dict.fromkeys(result.example(int(at)) for at in positions[:_MOST_SCANNED]))
        self._examples = self._examples or examples[:_MOST_EXAMPLES]
        share = f"{len(positions):,} of {counted(wrong.size, 'element')} wrong"
        if has_subnormal.all():
            share += ", each with a subnormal operand"
        self._failures.append(ProbeFailure(probe, Status.DIFFERS, f"{examples[0]} ({share})"))

    def verdict(self, cell: Cell) -> Cell:
        """The cell with its status. A backend may decline some probes, such as empty ones, and still pass."""
        declined = [failure for failure in self._failures if failure.status is Status.UNSUPPORTED]
        if self._max_ulp is None:
            declined = []
        failures = [failure for failure in self._failures if failure not in declined]
        notes = (*self.notes, *(DECLINED + failure.probe.label for failure in declined))
        cell = replace(cell, max_ulp=self._max_ulp, notes=notes, mismatches=self._mismatches)
        if not failures and self._is_exact:
            return replace(cell, status=Status.EXACT)
        if not failures:
            distance = [f"up to {self._max_ulp:,} ULP"] if self._max_ulp else []
            return replace(cell, status=Status.WITHIN_TOLERANCE, message=", ".join([*distance, *self.notes]))
        statuses = [failure.status for failure in failures]
        status = next((status for status in _WORST_FIRST if status in statuses), statuses[0])
        worst = [failure for failure in failures if failure.status is status]
        message = f"{worst[0].probe.label}: {worst[0].message}" if status.backend_failed else worst[0].message
        failing = tuple(dict.fromkeys(failure.probe for failure in worst))
        return replace(cell, status=status, message=message, examples=tuple(self._examples), failing=failing)
