"""A campaign: screen programs, and turn each new fault into a confirmed, reduced and explained finding."""

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from xladiff.auditing import OutOfTime, Runner
from xladiff.base import BadInput, InternalError, Unavailable
from xladiff.fuzz.backlog import Backlog
from xladiff.fuzz.compile_options import OptionVariants
from xladiff.fuzz.confirmation import confirmed, reduced
from xladiff.fuzz.findings import Fault, SavedFault
from xladiff.fuzz.generator import Mode, Sample
from xladiff.fuzz.known_faults import KnownFaults
from xladiff.fuzz.programs import Programs
from xladiff.fuzz.schedule import Batch, Schedule
from xladiff.fuzz.screening import Outcome, Screened, screen
from xladiff.fuzz.suspects import simplified, without_known_faults
from xladiff.ir import count_ops
from xladiff.model import BackendSpec
from xladiff.ops import Rng
from xladiff.runtime import Cancelled, Session
from xladiff.triage import Reduction

Item = TypeVar("Item")

_SECONDS_FOR_A_RUN = 30
_SECONDS_FOR_A_FINDING = 45
_SECONDS_FOR_A_CRASH = 15
# When time runs out, a finding in progress gets this long to be reduced, and this long again to be confirmed.
_SECONDS_OF_GRACE = 5
_MOST_DRAWS = 4


class _CannotSave(Exception):
    """Wraps the `BadInput` of an unwritable folder, so that `_surviving_errors` does not swallow it."""


@dataclass
class Refusal:
    """Programs that a backend rejected in much the same words."""

    backend: str
    message: str  # for the first of them
    programs: int = 0


@dataclass(frozen=True)
class _Suspect:
    screened: Screened
    backend: BackendSpec  # as the user spelled it, without the options that the campaign added
    origin: str  # the seed and number of its program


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
    errors: dict[str, str] = field(default_factory=dict)  # xladiff's own, with the first program of each
    refusals: dict[tuple[BackendSpec, str], Refusal] = field(default_factory=dict)
    answered: set[BackendSpec] = field(default_factory=set)  # the backends that ran a program
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _is_over: bool = False
    _deadline: float = math.inf
    _variants: dict[BackendSpec, OptionVariants] = field(default_factory=dict)
    _pack_sizes: dict[tuple[BackendSpec, Mode], int] = field(default_factory=dict)
    _crashes: Backlog[_Suspect] = field(init=False)

    def run(self, seconds: float | None, report: Callable[[], None]) -> None:
        """`report` is called whenever the counts have moved. No finding is written after this has ended."""
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._variants = {
            backend: OptionVariants.of(self.session, backend, self.schedule.modes)
            for backend in self.backends
        }
        self._crashes = Backlog(self.session.jobs)
        try:
            self._while_there_is_time(self._run_batch, iter(self.schedule), report)
            self._while_there_is_time(self._confirm_and_count, self._crashes.rest(), report)
        except _CannotSave as error:
            raise error.args[0] from None
        finally:
            with self._lock:  # lets a finding that is being written finish
                self._is_over = True
                self.counts["unconfirmed"] += len(self._crashes)

    def _while_there_is_time(
        self, work: Callable[[Item], None], items: Iterator[Item], report: Callable[[], None]
    ) -> None:
        def in_time() -> Iterator[Item]:
            # The time is checked first, so that no item is taken and then dropped.
            while time.monotonic() < self._deadline and (item := next(items, None)) is not None:
                yield item

        with contextlib.closing(self.session.each(work, in_time())) as done:
            for _ in done:
                report()

    def _count(self, name: str, number: int = 1) -> None:
        with self._lock:
            self.counts[name] += number

    @contextlib.contextmanager
    def _surviving_errors(self, origin: str) -> Iterator[None]:
        """Count and swallow a fault of xladiff, so that no one program ends a campaign."""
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

    def _run_batch(self, batch: Batch) -> None:
        prefix = f"seed {self.programs.seed}, {batch.mode} program"
        origins: dict[Sample, str] = {}
        for index in batch.indices:
            with self._surviving_errors(f"{prefix} {index}"):
                sample, draw = self._draw(batch.mode, index)
                origins[sample] = f"{prefix} {index}, draw {draw}" if draw else f"{prefix} {index}"
        of_batch = f"{prefix}s {batch.indices[0]} to {batch.indices[-1]}"
        with contextlib.suppress(OutOfTime):
            suspects = [
                _Suspect(screened, backend, origins.get(screened.sample, of_batch))
                for backend in self.backends
                for screened in self._screen(backend, batch, list(origins), of_batch)
            ]
            self._count("programs", len(origins))
            self._count("ops", sum(count_ops(sample.graph) for sample in origins))
            for suspect in suspects:
                self._confirm_or_postpone(suspect)
            self.schedule.finish(batch)
            for suspect in self._crashes.due():
                self._confirm_and_count(suspect)

    def _draw(self, mode: Mode, index: int) -> tuple[Sample, int]:
        """A program, and the number of its draw. One that would most likely hit a known fault is redrawn."""
        for draw in range(_MOST_DRAWS):
            sample = self.programs.make(mode, index, draw)
            possible = self.known.possible_in(sample, mode)
            if draw + 1 == _MOST_DRAWS or not any(map(self.known.is_hit_too_often, possible)):
                break
            self._count("avoided")
        self.known.note_run(possible)
        return sample, draw

    def _screen(
        self, backend: BackendSpec, batch: Batch, samples: list[Sample], origin: str
    ) -> list[Screened]:
        """Run the samples, and return the suspects among them.

        One program that fails spoils a pack, so a backend that rejects many gets smaller packs.
        """
        mode, rng = batch.mode, Rng("options", self.programs.seed, batch.indices[0])
        runner = self._runner(self._variants[backend].draw(rng, mode))
        largest = 1 if mode is Mode.SHARDED else self.schedule.pack
        results: list[Screened] = []
        while samples:
            size = self._pack_sizes.get((backend, mode), largest)
            pack, samples = samples[:size], samples[size:]
            with self._surviving_errors(origin):
                of_pack = screen(runner, pack, mode)
                results += of_pack
                if any(result.failure for result in of_pack):
                    self._pack_sizes[backend, mode] = max(1, size * 2 // 3)
                else:
                    self._pack_sizes[backend, mode] = min(largest, size + 1)
        for result in results:
            self._count(result.outcome)
            if result.outcome in (Outcome.PASSED, Outcome.SUSPECT):
                self.answered.add(backend)
            elif result.outcome is Outcome.REJECTED:
                with self._lock:
                    first = Refusal(str(backend), result.failure)
                    self.refusals.setdefault((backend, result.signature), first).programs += 1
        return [result for result in results if result.outcome is Outcome.SUSPECT]

    def _confirm_or_postpone(self, suspect: _Suspect) -> None:
        """A wrong result is confirmed at once. A new crash waits for its share of the time."""
        with self._surviving_errors(suspect.origin):
            if not suspect.screened.failure:
                self._confirm_and_count(suspect)
            elif without_known_faults(suspect.screened, self.known):
                self._crashes.add(suspect)
            else:
                self._count("duplicates")

    def _confirm_and_count(self, suspect: _Suspect) -> None:
        with self._surviving_errors(suspect.origin):
            try:
                self._count(self._confirm(suspect))
            except OutOfTime:
                self._count("unconfirmed")

    def _confirm(self, suspect: _Suspect) -> str:
        """Reduce and file the suspect. Returns the name of the count that it goes to."""
        screened = without_known_faults(simplified(suspect.screened, suspect.backend), self.known)
        if screened is None:
            return "duplicates"
        seconds = _SECONDS_FOR_A_CRASH if screened.failure else _SECONDS_FOR_A_FINDING
        reduction = reduced(screened, seconds, self._deadline + _SECONDS_OF_GRACE)
        others = [backend for backend in self.backends if backend != suspect.backend]
        fault = reduction and confirmed(screened, reduction, others)
        return self._file(reduction, fault, suspect.origin) if reduction and fault else "unconfirmed"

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
