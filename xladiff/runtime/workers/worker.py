"""The parent's handle on one worker. Whatever happens to the process comes out as an error of xladiff."""

import re
import socket
import time
from dataclasses import dataclass, replace
from typing import Any

from xladiff.backends import crash_message, describe_exit
from xladiff.base import Crash, Timeout, Unavailable, XladiffError, report_progress
from xladiff.runtime.workers import memory
from xladiff.runtime.workers.channel import PROGRESS_MARK, STAGE_MARK, Channel, WorkerRequest
from xladiff.runtime.workers.forkserver import Forkserver, Log

# Starting jax or a device must not count against the case, so it gets this long on top of the timeout.
_START_SECONDS = 20
_SECONDS_BETWEEN_MEMORY_CHECKS, _SECONDS_BETWEEN_REPORTS = 0.02, 1.0
_CALLS_BETWEEN_GROWTH_CHECKS = 100
_MOST_GROWTH = 256 << 20
# After a minute, XLA's CPU ends its own process over a collective that does not complete.
_STUCK_COLLECTIVE = re.compile(r"(?:waiting|Termination timeout) for `([a-z -]+)RendezvousKey")
_PROGRESS_LINE = re.compile(f"\n?{PROGRESS_MARK}(.*)\n")
_COLLECTIVE_TIMED_OUT = "Termination timeout for"
_COLLECTIVE_HINT = "XLA_FLAGS=--xla_cpu_collective_call_terminate_timeout_seconds=N gives it longer"


class NeverTaken(Exception):
    """The worker died before it read the request, which is therefore not to blame."""


class _OverMemoryLimit(Exception):
    pass


@dataclass(frozen=True)
class _LastStage:
    """What a worker's log says of the step that it is in."""

    stage: str  # empty if it has not begun on the request
    progress: str
    printed: str  # what the compiler printed during that step

    @staticmethod
    def of(log: str) -> "_LastStage":
        _, marked, rest = log.rpartition(STAGE_MARK)
        stage, _, printed = rest.partition("\n") if marked else ("", "", rest)
        reports = _PROGRESS_LINE.findall(printed)
        return _LastStage(stage, reports[-1] if reports else "", _PROGRESS_LINE.sub("", printed))


class Worker:
    def __init__(self, forkserver: Forkserver, slot: int, timeout: float) -> None:
        self._forkserver, self._slot = forkserver, slot
        self._log = Log()
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        self.has_backend = False
        self._calls = self._baseline_bytes = 0
        try:
            self.pid = forkserver.start_worker(theirs, self._log, timeout + _START_SECONDS)
        except BaseException:
            self._release()
            raise
        finally:
            theirs.close()
        self.alive = True

    def call(self, request: WorkerRequest) -> Any:
        if request.service == "compiler" and not self.has_backend:
            self._open(request)
        reply = self._exchange(request)
        self._retire_if_grown()
        if isinstance(reply, Crash) and request.service == "compiler":
            self.end()  # after a fault on a GPU, every later call of this process would fail too
        if isinstance(reply, XladiffError):
            raise reply
        return reply

    def _open(self, request: WorkerRequest) -> None:
        arguments = (request.backend, self._slot)
        timeout = request.timeout + _START_SECONDS
        try:
            reply = self._exchange(replace(request, method="open", arguments=arguments, timeout=timeout))
        except (Crash, Timeout) as error:
            if "SIGKILL" in error.message or "memory limit" in error.message:
                raise
            reply = error
        if isinstance(reply, XladiffError):
            raise Unavailable(f"{request.backend.bare} did not start: {reply.message}")
        self.has_backend = True

    def _exchange(self, request: WorkerRequest) -> Any:
        next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS

        def watch() -> None:
            nonlocal next_report
            if request.memory_limit and memory.peak_bytes(self.pid) > request.memory_limit:
                raise _OverMemoryLimit
            if time.monotonic() >= next_report:
                next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
                log = _LastStage.of(self._log.read())
                report_progress(log.progress or f"{log.stage or 'starting'} on {request.backend.name}")

        self._log.clear()
        interval = _SECONDS_BETWEEN_MEMORY_CHECKS if request.memory_limit else _SECONDS_BETWEEN_REPORTS
        self._channel.limit(request.timeout, watch, interval)
        try:
            self._channel.send(request)
            reply = self._channel.receive()
            watch()
        except (_OverMemoryLimit, OSError, EOFError) as error:
            raise self._failure(request, error) from None
        except BaseException:
            self.end()  # half a message may be left in the socket
            raise
        return reply

    def _failure(self, request: WorkerRequest, error: Exception) -> Exception:
        """Ends the worker after a failed exchange, and returns the error that describes what happened."""
        self.alive = False
        status = self._forkserver.end_worker(self.pid)
        log = _LastStage.of(self._log.read())
        self._release()
        stage, printed = log.stage or "starting", log.printed
        who = "MLIR" if request.service == "reader" else request.backend.name
        words = f": {said}" if (said := crash_message(printed)) else ""
        if stuck := _STUCK_COLLECTIVE.search(printed):
            words = f": not every device reached the {stuck[1].strip()}"
        if _COLLECTIVE_TIMED_OUT in printed:
            return Timeout(f"{who} gave up waiting while {stage}{words}", _COLLECTIVE_HINT)
        if isinstance(error, TimeoutError):
            return Timeout(
                f"{who} was still {stage} after {request.timeout:g} s{words}", "--timeout gives it longer"
            )
        if isinstance(error, _OverMemoryLimit):
            return Crash(
                f"{who} went over the memory limit of {(request.memory_limit or 0) >> 20:,} MiB while {stage}"
            )
        crash = Crash(f"{who} {describe_exit(status)} while {stage}{words}")
        return crash if log.stage else NeverTaken(crash)

    def _retire_if_grown(self) -> None:
        """Compilers leak memory, and a new worker is cheap."""
        self._calls += 1
        if self._calls % _CALLS_BETWEEN_GROWTH_CHECKS == 0:
            held = memory.resident_bytes(self.pid)
            self._baseline_bytes = self._baseline_bytes or held
            if held > self._baseline_bytes + _MOST_GROWTH:
                self.end()

    def end(self) -> None:
        if self.alive:
            self.alive = False
            self._forkserver.end_worker(self.pid)
            self._release()

    def _release(self) -> None:
        self._channel.close()
        self._log.file.close()
