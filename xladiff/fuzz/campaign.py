"""A campaign: screen programs, and turn each new fault into a confirmed, reduced and explained finding."""

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from xladiff.errors import BadInput, InternalError, Unavailable
from xladiff.execution.pool import Cancelled
from xladiff.execution.session import Session
from xladiff.fuzz.compile_options import Variants
from xladiff.fuzz.findings import Fault, Finding
from xladiff.fuzz.generator import Mode, Sample
from xladiff.fuzz.generator.rng import Rng
from xladiff.fuzz.known import KnownFaults
from xladiff.fuzz.pursuit import confirmed, reduced
from xladiff.fuzz.recognition import Suspect, beyond_known, plainest
from xladiff.fuzz.schedule import Batch, Schedule
from xladiff.fuzz.screening import Outcome, Screened, screen
from xladiff.fuzz.sources import Programs
from xladiff.graph.editing import count_ops
from xladiff.model.backend import BackendSpec
from xladiff.triage.reduce import Reduction
from xladiff.triage.runner import OutOfTime, Runner

_SECONDS_FOR_A_RUN = 30
_SECONDS_FOR_A_FINDING = 45
# The partitioner has so many that they would leave no time for wrong results.
_SECONDS_FOR_A_SHARDED_CRASH = 6
# A finding that is in hand when the time ends gets this much more to be reduced, and again to be confirmed.
_SECONDS_OF_GRACE = 5
_MOST_DRAWS = 4


class _CannotSave(Exception):
    pass


@dataclass
class Campaign:
    session: Session
    backends: Sequence[BackendSpec]
    programs: Programs
    schedule: Schedule
    known: KnownFaults
    save: Callable[[Reduction, Fault, str], Path]  # also gets the origin of the program
    findings: list[Finding] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    errors: dict[str, str] = field(
        default_factory=dict
    )  # each fault of xladiff's own, with where it first was
    answered: set[BackendSpec] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _is_over: bool = False
    _deadline: float = math.inf
    _variants: dict[BackendSpec, Variants] = field(default_factory=dict)
    _pack_sizes: dict[tuple[BackendSpec, Mode], int] = field(default_factory=dict)

    def run(self, seconds: float | None, report: Callable[[], None]) -> None:
        """`report` is called whenever the counts have moved. No finding is written after this has ended."""
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        if Mode.EXACT in self.schedule.modes:
            self._variants = {backend: Variants.of(self.session, backend) for backend in self.backends}
        batches = takewhile(lambda _: time.monotonic() < self._deadline, self.schedule)
        try:
            with contextlib.closing(self.session.each(self._batch, batches)) as done:
                for _ in done:
                    report()
        except _CannotSave as error:
            raise error.args[0] from None
        finally:
            with self._lock:  # lets a finding that is being written finish
                self._is_over = True

    def _count(self, name: str, number: int = 1) -> None:
        with self._lock:
            self.counts[name] += number

    @contextlib.contextmanager
    def _going_on(self, origin: str) -> Iterator[None]:
        """No one program ends a campaign."""
        try:
            yield
        except (Cancelled, OutOfTime, Unavailable, _CannotSave):
            raise
        except Exception as error:
            self._count("errors")
            known = error if isinstance(error, InternalError) else InternalError.of(error)
            self.errors.setdefault(known.message, origin)

    def _runner(self, backend: BackendSpec) -> Runner:
        timeout = min(self.session.settings.timeout, _SECONDS_FOR_A_RUN)
        return Runner(self.session, backend, timeout=timeout, deadline=self._deadline + 2 * _SECONDS_OF_GRACE)

    def _batch(self, batch: Batch) -> None:
        origins: dict[Sample, str] = {}
        for index in batch.indices:
            with self._going_on(origin := f"seed {self.programs.seed}, {batch.mode} program {index}"):
                sample, draw = self._draw(batch.mode, index)
                origins[sample] = origin + f", draw {draw}" * bool(draw)
        whole = f"seed {self.programs.seed}, {batch.mode} programs {batch.indices[0]} to {batch.indices[-1]}"
        with contextlib.suppress(OutOfTime):
            suspects = [
                (b, each) for b in self.backends for each in self._screen(b, batch, list(origins), whole)
            ]
            self._count("programs", len(origins))
            self._count("ops", sum(count_ops(sample.graph) for sample in origins))
            for backend, suspect in suspects:
                with self._going_on(origin := origins.get(suspect.sample, whole)):
                    self._count(self._pursue(backend, suspect, origin))
            self.schedule.finish(batch)

    def _draw(self, mode: Mode, index: int) -> tuple[Sample, int]:
        """A program that would most likely show a known fault once more gives way to another."""
        for draw in range(_MOST_DRAWS):
            sample = self.programs.make(mode, index, draw)
            possible = self.known.possible_in(sample.testcase, mode)
            if draw + 1 == _MOST_DRAWS or not any(map(self.known.is_in_the_way, possible)):
                break
            self._count("avoided")
        self.known.note_run(possible)
        return sample, draw

    def _screen(
        self, named: BackendSpec, batch: Batch, samples: list[Sample], origin: str
    ) -> Iterator[Suspect]:
        """A backend that rejects many programs gets smaller packs, since one of them spoils a pack."""
        mode, rng = batch.mode, Rng("options", self.programs.seed, batch.indices[0])
        runner = self._runner(self._variants[named].draw(rng) if mode is Mode.EXACT else named)
        largest, results = 1 if mode is Mode.SHARDED else self.schedule.pack, list[Screened]()
        while samples:
            size = self._pack_sizes.get((named, mode), largest)
            pack, samples = samples[:size], samples[size:]
            with self._going_on(origin):
                results += (screened := screen(runner, pack, mode))
                spoilt = any(each.failure for each in screened)
                self._pack_sizes[named, mode] = max(1, size * 2 // 3) if spoilt else min(largest, size + 1)
        for each in results:
            self._count(each.outcome)
            if each.outcome in (Outcome.PASSED, Outcome.SUSPECT):
                self.answered.add(named)
        return (Suspect(runner, each, mode) for each in results if each.outcome is Outcome.SUSPECT)

    def _pursue(self, named: BackendSpec, screened: Suspect, origin: str) -> str:
        """Gives the name of the count that the suspect goes to."""
        try:
            suspect = beyond_known(plainest(screened, named), self.known)
            if suspect is None:
                return "duplicates"
            is_minor = suspect.mode is Mode.SHARDED and bool(suspect.screened.failure)
            deadline = time.monotonic() + (
                _SECONDS_FOR_A_SHARDED_CRASH if is_minor else _SECONDS_FOR_A_FINDING
            )
            reduction = reduced(suspect, min(deadline, self._deadline + _SECONDS_OF_GRACE))
            others = [backend for backend in self.backends if backend != named]
            fault = reduction and confirmed(suspect, reduction, others, self.programs.steering.wrapping)
        except OutOfTime:
            return "unconfirmed"
        return self._file(reduction, fault, origin) if reduction and fault else "unconfirmed"

    def _file(self, reduction: Reduction, fault: Fault, origin: str) -> str:
        with self._lock:
            if self._is_over:
                raise OutOfTime
            if not self.known.learn(fault):
                return "duplicates"
            try:
                self.findings.append(Finding(self.save(reduction, fault, origin), fault))
            except BadInput as error:
                raise _CannotSave(error) from None
        return "findings"
