"""A campaign: screen programs, and turn each new fault into a confirmed, reduced and explained finding."""

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import TypeVar

from xladiff.auditing.runner import OutOfTime, Runner
from xladiff.base.errors import BadInput, InternalError, Unavailable
from xladiff.fuzz.backlog import Backlog
from xladiff.fuzz.compile_options import Variants
from xladiff.fuzz.confirm_finding import confirmed, reduced
from xladiff.fuzz.findings import Fault, SavedFault
from xladiff.fuzz.generator import Mode, Sample
from xladiff.fuzz.known import KnownFaults
from xladiff.fuzz.recognition import Suspect, beyond_known, plainest
from xladiff.fuzz.schedule import Batch, Schedule
from xladiff.fuzz.screening import Outcome, Screened, screen
from xladiff.fuzz.sources import Programs
from xladiff.ir.editing import count_ops
from xladiff.model.backend import BackendSpec
from xladiff.ops.sampling.rng import Rng
from xladiff.runtime.session import Session
from xladiff.runtime.workers.pool import Cancelled
from xladiff.triage.reduce import Reduction
from xladiff.triage.symptoms import signature_of

Item = TypeVar("Item")

_SECONDS_FOR_A_RUN = 30
_SECONDS_FOR_A_FINDING = 45
_SECONDS_FOR_A_CRASH = 15
# A finding that is in hand when the time ends gets this much more to be reduced, and again to be confirmed.
_SECONDS_OF_GRACE = 5
_MOST_DRAWS = 4


class _CannotSave(Exception):
    pass


@dataclass
class Refusal:
    """Programs that a backend rejected in much the same words."""

    backend: str
    message: str  # for the first of them
    programs: int = 0


@dataclass(frozen=True)
class _OpenSuspect:
    backend: BackendSpec  # as the user named it
    suspect: Suspect
    origin: str


@dataclass
class Campaign:
    session: Session
    backends: Sequence[BackendSpec]
    programs: Programs
    schedule: Schedule
    known: KnownFaults
    save: Callable[[Reduction, Fault, str], Path]  # also gets the origin of the program
    findings: list[SavedFault] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    errors: dict[str, str] = field(default_factory=dict)  # xladiff's own, each with where it first was
    refusals: dict[tuple[BackendSpec, str], Refusal] = field(default_factory=dict)
    answered: set[BackendSpec] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _is_over: bool = False
    _deadline: float = math.inf
    _variants: dict[BackendSpec, Variants] = field(default_factory=dict)
    _pack_sizes: dict[tuple[BackendSpec, Mode], int] = field(default_factory=dict)
    _crashes: Backlog[_OpenSuspect] = field(init=False)

    def run(self, seconds: float | None, report: Callable[[], None]) -> None:
        """`report` is called whenever the counts have moved. No finding is written after this has ended."""
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._variants = {
            backend: Variants.of(self.session, backend, self.schedule.modes) for backend in self.backends
        }
        self._crashes = Backlog(self.session.jobs)
        try:
            self._while_there_is_time(self._batch, self.schedule, report)
            self._while_there_is_time(self._reduce_and_count, self._crashes.rest(), report)
        except _CannotSave as error:
            raise error.args[0] from None
        finally:
            with self._lock:  # lets a finding that is being written finish
                self._is_over = True
                self.counts["unconfirmed"] += len(self._crashes)

    def _while_there_is_time(
        self, work: Callable[[Item], None], items: Iterable[Item], report: Callable[[], None]
    ) -> None:
        in_time = takewhile(lambda _: time.monotonic() < self._deadline, count())
        timely = (item for _, item in zip(in_time, items, strict=False))
        with contextlib.closing(self.session.each(work, timely)) as done:
            for _ in done:
                report()

    def _count(self, name: str, number: int = 1) -> None:
        with self._lock:
            self.counts[name] += number

    @contextlib.contextmanager
    def _surviving_errors(self, origin: str) -> Iterator[None]:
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
            with self._surviving_errors(origin := f"seed {self.programs.seed}, {batch.mode} program {index}"):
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
                self._confirm_or_postpone(_OpenSuspect(backend, suspect, origins.get(suspect.sample, whole)))
            self.schedule.finish(batch)
            for item in self._crashes.due():
                self._reduce_and_count(item)

    def _confirm_or_postpone(self, item: _OpenSuspect) -> None:
        with self._surviving_errors(item.origin):
            if not item.suspect.screened.failure:
                self._reduce_and_count(item)
            elif beyond_known(item.suspect, self.known):
                self._crashes.add(item)
            else:
                self._count("duplicates")

    def _reduce_and_count(self, item: _OpenSuspect) -> None:
        with self._surviving_errors(item.origin):
            self._count(self._confirm(item))

    def _draw(self, mode: Mode, index: int) -> tuple[Sample, int]:
        """A program that would most likely show a known fault once more gives way to another."""
        for draw in range(_MOST_DRAWS):
            sample = self.programs.make(mode, index, draw)
            possible = self.known.possible_in(sample.testcase, mode)
            if draw + 1 == _MOST_DRAWS or not any(map(self.known.is_hit_too_often, possible)):
                break
            self._count("avoided")
        self.known.note_run(possible)
        return sample, draw

    def _screen(
        self, named: BackendSpec, batch: Batch, samples: list[Sample], origin: str
    ) -> Iterator[Suspect]:
        """A backend that rejects many programs gets smaller packs, since one of them spoils a pack."""
        mode, rng = batch.mode, Rng("options", self.programs.seed, batch.indices[0])
        runner = self._runner(self._variants[named].draw(rng, mode))
        largest, results = 1 if mode is Mode.SHARDED else self.schedule.pack, list[Screened]()
        while samples:
            size = self._pack_sizes.get((named, mode), largest)
            pack, samples = samples[:size], samples[size:]
            with self._surviving_errors(origin):
                results += (screened := screen(runner, pack, mode))
                spoilt = any(each.failure for each in screened)
                self._pack_sizes[named, mode] = max(1, size * 2 // 3) if spoilt else min(largest, size + 1)
        for each in results:
            self._count(each.outcome)
            if each.outcome in (Outcome.PASSED, Outcome.SUSPECT):
                self.answered.add(named)
            elif each.outcome is Outcome.REJECTED:
                self._note_refusal(named, each.failure)
        return (Suspect(runner, each, mode) for each in results if each.outcome is Outcome.SUSPECT)

    def _note_refusal(self, backend: BackendSpec, message: str) -> None:
        with self._lock:
            first = Refusal(str(backend), message)
            self.refusals.setdefault((backend, signature_of(message)), first).programs += 1

    def _confirm(self, item: _OpenSuspect) -> str:
        """Gives the name of the count that the suspect goes to."""
        try:
            suspect = beyond_known(plainest(item.suspect, item.backend), self.known)
            if suspect is None:
                return "duplicates"
            seconds = _SECONDS_FOR_A_CRASH if suspect.screened.failure else _SECONDS_FOR_A_FINDING
            reduction = reduced(suspect, min(time.monotonic() + seconds, self._deadline + _SECONDS_OF_GRACE))
            others = [backend for backend in self.backends if backend != item.backend]
            fault = reduction and confirmed(suspect, reduction, others, self.programs.steering.wrapping)
            return self._file(reduction, fault, item.origin) if reduction and fault else "unconfirmed"
        except OutOfTime:
            return "unconfirmed"

    def _file(self, reduction: Reduction, fault: Fault, origin: str) -> str:
        with self._lock:
            if self._is_over:
                raise OutOfTime
            if not self.known.learn(fault):
                return "duplicates"
            try:
                self.findings.append(SavedFault(self.save(reduction, fault, origin), fault))
            except BadInput as error:
                raise _CannotSave(error) from None
        return "findings"
