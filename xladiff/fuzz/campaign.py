"""A campaign: screen programs, and turn each new fault into a confirmed, reduced and explained finding."""

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from xladiff.errors import XladiffError
from xladiff.execution.session import Session
from xladiff.fuzz.findings import Fault, Finding
from xladiff.fuzz.generator import Sample
from xladiff.fuzz.screening import Outcome, Screened, screen
from xladiff.fuzz.sources import Programs
from xladiff.graph.editing import count_ops
from xladiff.model.backend import BackendSpec
from xladiff.triage.causes import Cause
from xladiff.triage.diagnose import confirming_backend
from xladiff.triage.reduce import Reduction, reduce
from xladiff.triage.runner import OutOfTime, Runner
from xladiff.triage.symptoms import REPEATS, Observation, observe, of_outputs, signature_of

DEFAULT_PACK = 12
_SECONDS_FOR_A_RUN = 30
_SECONDS_FOR_A_FINDING = 60
# A finding that is in hand when the time ends gets this much more.
_SECONDS_OF_GRACE = 5


@dataclass
class Campaign:
    session: Session
    backends: Sequence[BackendSpec]
    programs: Programs
    save: Callable[[Reduction, Fault, str], Path]  # also gets the origin of the program
    known: list[Finding]
    pack: int = DEFAULT_PACK
    findings: list[Finding] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    answered: set[BackendSpec] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _is_over: bool = False
    _deadline: float = math.inf
    _pack_sizes: dict[BackendSpec, int] = field(default_factory=dict)

    def run(self, count: int | None, seconds: float | None, report: Callable[[], None]) -> None:
        """`report` is called whenever the counts have moved. No finding is written after this has ended."""
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        try:
            with contextlib.closing(self.session.each(self._batch, self._batches(count))) as batches:
                for _ in batches:
                    report()
        finally:
            with self._lock:  # lets a finding that is being written finish
                self._is_over = True

    def _batches(self, count: int | None) -> Iterator[range]:
        start = 0
        while (count is None or start < count) and time.monotonic() < self._deadline:
            yield range(start, min(start + self.pack, count or start + self.pack))
            start += self.pack

    def _count(self, name: str, number: int = 1) -> None:
        with self._lock:
            self.counts[name] += number

    def _lab(self, backend: BackendSpec, deadline: float) -> Runner:
        timeout = min(self.session.settings.timeout, _SECONDS_FOR_A_RUN)
        return Runner(
            self.session, backend, timeout=timeout, deadline=min(deadline, self._deadline + _SECONDS_OF_GRACE)
        )

    def _batch(self, indices: range) -> None:
        samples = [self.programs.make(index) for index in indices]
        with contextlib.suppress(OutOfTime):
            screened = [(backend, self._screen(backend, samples)) for backend in self.backends]
            self._count("programs", len(samples))
            self._count("ops", sum(count_ops(sample.graph) for sample in samples))
            for backend, results in screened:
                suspects = {
                    each.testcase: (i, each)
                    for i, each in zip(indices, results, strict=True)
                    if each.outcome is Outcome.SUSPECT
                }
                for index, suspect in suspects.values():
                    self._count(self._pursue(backend, suspect, f"seed {self.programs.seed}, program {index}"))

    def _screen(self, backend: BackendSpec, samples: Sequence[Sample]) -> list[Screened]:
        """A backend that rejects many programs gets smaller packs, since one of them spoils a pack."""
        results: list[Screened] = []
        while len(results) < len(samples):
            size = self._pack_sizes.get(backend, self.pack)
            pack = screen(self._lab(backend, math.inf), samples[len(results) : len(results) + size])
            spoilt = any(each.failure for each in pack)
            self._pack_sizes[backend] = max(1, size * 2 // 3) if spoilt else min(self.pack, size + 1)
            results += pack
        self._count("invalid", sum(each.outcome is Outcome.INVALID for each in results))
        self._count("rejected", sum(each.outcome is Outcome.REJECTED for each in results))
        if any(each.outcome in (Outcome.EXACT, Outcome.SUSPECT) for each in results):
            self.answered.add(backend)
        return results

    def _pursue(self, backend: BackendSpec, suspect: Screened, origin: str) -> str:
        """Gives the name of the count that the suspect goes to."""
        runner = self._lab(backend, time.monotonic() + _SECONDS_FOR_A_FINDING)
        try:
            if self._is_known_crash(backend, suspect):
                return "duplicates"
            seen = observe(replace(runner, fresh=True), suspect.testcase, repeat=2)
            if seen is None:
                return "unconfirmed"
            if self._has_known_cure(runner, seen):
                return "duplicates"
            reduction = reduce(runner, seen)
            if not self._is_confirmed(self._lab(backend, math.inf), reduction):
                return "unconfirmed"
        except (OutOfTime, XladiffError):
            return "unconfirmed"
        return self._file(reduction, origin)

    def _faults_of(self, backend: BackendSpec) -> list[Fault]:
        return [each.fault for each in (*self.known, *self.findings) if each.fault.backend == str(backend)]

    def _is_known_crash(self, backend: BackendSpec, suspect: Screened) -> bool:
        signature, kinds = signature_of(suspect.failure), {op.kind for op in suspect.testcase.graph.walk()}
        alike = [
            fault for fault in self._faults_of(backend) if fault.signature and fault.signature == signature
        ]
        return any(fault.has_last_words or fault.ops <= kinds for fault in alike)

    def _has_known_cure(self, runner: Runner, seen: Observation) -> bool:
        """A program that has a known fault's ops, and that its workaround cures, is not reduced."""
        if seen.symptom.signature or seen.truth is None:
            return False
        kinds = {op.kind for op in seen.testcase.graph.walk()}
        faults = [
            fault for fault in self._faults_of(runner.backend) if not fault.signature and fault.ops <= kinds
        ]
        for cure in {fault.workaround for fault in faults if fault.passes and fault.workaround}:
            outputs = runner.outputs(seen.testcase, BackendSpec.parse(cure))
            if outputs is not None and of_outputs(runner, seen.testcase, seen.truth, outputs) is None:
                return True
        return False

    def _is_confirmed(self, runner: Runner, reduction: Reduction) -> bool:
        """The reduced case must fail in a new worker, and a second witness must share the oracle's answer."""
        again = observe(replace(runner, fresh=True), reduction.testcase, REPEATS)
        if again is None or again.truth is None:
            return False
        if again.symptom.signature:
            return again.symptom.signature == reduction.signature
        allowed = (
            (Cause.MISCOMPILE, Cause.IMPLEMENTATION_DEFINED)
            if self.programs.steering.wrapping
            else (Cause.MISCOMPILE,)
        )
        return (
            reduction.diagnosis.cause in allowed
            and confirming_backend(runner, again.testcase, again.truth) is not None
        )

    def _file(self, reduction: Reduction, origin: str) -> str:
        fault = Fault.of(reduction)
        with self._lock:
            if self._is_over:
                raise OutOfTime
            if any(fault.is_same(other) for other in self._faults_of(reduction.backend)):
                return "duplicates"
            self.findings.append(Finding(self.save(reduction, fault, origin), fault))
        return "findings"
