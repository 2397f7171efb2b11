"""From the probes of a cell, as they are judged, to its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from xladiff.base.errors import Unsupported, XladiffError, counted
from xladiff.base.values.types import Array, TensorType
from xladiff.conform.accuracy import Profiler
from xladiff.conform.judging import Judged, judge, subnormal_operands
from xladiff.conform.probe import Probe
from xladiff.conform.results import DECLINED, Cell, Example
from xladiff.model.verdict import Status
from xladiff.oracle import FloatModel

Outcome = list[Judged] | tuple[Status, str]  # the results of a probe, or why they cannot be compared

_MOST_EXAMPLES, _MOST_SCANNED, _MOST_FAILING = 8, 128, 8
_WORST_FIRST = (Status.DIFFERS, Status.INVALID, Status.CRASH, Status.TIMEOUT, Status.COMPILE_ERROR)


@dataclass
class Tally:
    model: FloatModel
    profiler: Profiler | None
    first: Judged | None = None
    last: Judged | None = None
    _max_ulp: int | None = None
    _is_exact: bool = True
    _mismatches: int = 0
    _examples: list[Example] = field(default_factory=list)
    _notes: dict[str, None] = field(default_factory=dict)
    _faults: list[tuple[Status, str, Probe]] = field(default_factory=list)

    @property
    def differing(self) -> list[Probe]:
        return [probe for status, _, probe in self._faults if status is Status.DIFFERS]

    def judged(self, probe: Probe, outputs: Sequence[Array]) -> Outcome:
        """It changes nothing, so any thread may call it."""
        found, wanted = list(map(TensorType.of, outputs)), [value.type for value in probe.op.results]
        if found != wanted:
            listed = (", ".join(map(str, types)) or "nothing" for types in (found, wanted))
            return Status.DIFFERS, "it gives {}, but the op returns {}".format(*listed)
        try:
            return judge(probe, outputs, self.model)
        except Unsupported as error:
            return Status.SKIPPED, f"no verdict, since {error.message}"

    def add(self, probe: Probe, results: Outcome) -> None:
        if isinstance(results, tuple):
            self._faults.append((*results, probe))
            return
        for judged in results:
            self.first, self.last = self.first or judged, judged
            self._max_ulp = max(self._max_ulp or 0, judged.max_ulp)
            self._is_exact &= not judged.unequal.any()
            self._notes |= {note: None for note, mask in judged.noted.items() if mask.any()}
            if self.profiler is not None:
                self.profiler.see(judged)
            if judged.wrong.any():
                self._add_wrong(judged)

    def _add_wrong(self, judged: Judged) -> None:
        places = np.flatnonzero(judged.wrong)
        self._mismatches += len(places)
        if len(self._faults) < _MOST_FAILING or not self.differing:
            # A fault on ordinary numbers matters more, so it is shown first.
            is_tiny = np.broadcast_to(subnormal_operands(judged.probe), judged.wrong.shape)[judged.wrong]
            places = places[np.argsort(is_tiny, kind="stable")]
            # A probe repeats its operands, so that each meets every lane of a vector.
            distinct = dict.fromkeys(judged.example(int(place)) for place in places[:_MOST_SCANNED])
            examples = list(distinct)[:_MOST_EXAMPLES]
            self._examples = self._examples or examples
            share = f"{len(places):,} of {counted(judged.wrong.size, 'element')} wrong"
            share += ", each with a subnormal operand" * bool(is_tiny.all())
            self._faults.append((Status.DIFFERS, f"{examples[0]} ({share})", judged.probe))

    def add_error(self, probe: Probe, error: XladiffError) -> None:
        self._faults.append((Status.of_error(error), error.message, probe))

    def note(self, note: str) -> None:
        self._notes[note] = None

    def verdict(self, cell: Cell) -> Cell:
        """A backend may declare a limit for some probes, such as the empty ones, and pass on the rest."""
        has_run = self._max_ulp is not None
        declined = [
            probe.label for status, _, probe in self._faults if status is Status.UNSUPPORTED and has_run
        ]
        faults = [fault for fault in self._faults if fault[0] is not Status.UNSUPPORTED or not has_run]
        notes = (*self._notes, *(DECLINED + label for label in declined))
        cell = replace(cell, max_ulp=self._max_ulp, notes=notes, mismatches=self._mismatches)
        if not faults:
            status = Status.EXACT if self._is_exact else Status.WITHIN_TOLERANCE
            facts = [f"up to {self._max_ulp:,} ULP"] if self._max_ulp else []
            return replace(
                cell, status=status, message="" if self._is_exact else ", ".join([*facts, *self._notes])
            )
        status = next((each for each in _WORST_FIRST if each in [fault[0] for fault in faults]), faults[0][0])
        (_, message, probe), *others = (fault for fault in faults if fault[0] is status)
        failing = tuple(dict.fromkeys([probe, *(fault[2] for fault in others)]))
        message = f"{probe.label}: {message}" if status.backend_failed else message
        return replace(cell, status=status, message=message, examples=tuple(self._examples), failing=failing)
