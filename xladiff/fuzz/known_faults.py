"""Which programs would only run into a known fault again."""

import threading
from collections import Counter
from collections.abc import Iterable

from xladiff.fuzz.conditions import conditions_of
from xladiff.fuzz.findings import Fault
from xladiff.fuzz.generator import Mode
from xladiff.model import BackendSpec, Testcase

# Programs that could hit a fault are avoided once both this number and this share of them have hit it.
_LEAST_HITS = 3
_LEAST_SHARE = 0.12


class KnownFaults:
    """The faults found so far, with how often programs run into each. Several threads may share it."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self._faults = list(faults)
        self._exposed: Counter[Fault] = Counter()  # programs that had the fault's ops and conditions
        self._hit: Counter[Fault] = Counter()  # programs that failed by it
        self._lock = threading.Lock()

    def on(self, backend: BackendSpec) -> list[Fault]:
        return [fault for fault in list(self._faults) if fault.shows_on(backend)]

    def learn(self, fault: Fault) -> bool:
        """Returns whether it is new. Another form of a known fault is kept too, to recognize it sooner."""
        with self._lock:
            is_new = not any(fault.is_same(other) for other in self.on(BackendSpec.parse(fault.backend)))
            if fault not in self._faults:
                self._faults.append(fault)
        return is_new

    def possible_in(self, testcase: Testcase, mode: Mode) -> list[Fault]:
        """The known faults whose ops and conditions the program has."""
        kinds = {op.kind for op in testcase.graph.walk()}
        modes = (Mode.EXACT, mode) if mode is Mode.FLOAT else (mode,)
        faults = [fault for fault in list(self._faults) if fault.mode in modes and fault.ops <= kinds]
        conditions = conditions_of(testcase) if any(fault.conditions for fault in faults) else frozenset()
        return [fault for fault in faults if fault.conditions <= conditions]

    def note_run(self, possible: Iterable[Fault]) -> None:
        with self._lock:
            self._exposed.update(possible)

    def note_hit(self, faults: Iterable[Fault]) -> None:
        with self._lock:
            self._hit.update(faults)

    def is_hit_too_often(self, fault: Fault) -> bool:
        return self._hit[fault] >= max(_LEAST_HITS, _LEAST_SHARE * self._exposed[fault])
