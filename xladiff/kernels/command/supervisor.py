"""Watching the child process. If a trial kills it or hangs, another child goes on after that trial."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import xladiff
from xladiff.backends import crash_message, describe_exit, printed_since
from xladiff.base import BadInput, Crash, Timeout, XladiffError
from xladiff.kernels.command.messages import CallEnded, CallStarted, JobsFound, TrialEnded, VerifyRequest
from xladiff.kernels.results import KernelRun
from xladiff.kernels.trials.trial import OutcomeKind, TrialOutcome

# Without a timeout from the user, a call may take this long, or this many times the slowest so far.
_FIRST_CALL_SECONDS, _LATER_CALL_SECONDS, _TIMES_THE_SLOWEST = 120.0, 45.0, 20
# After one hang the kernel has failed, so a shorter wait can no longer accuse it wrongly.
_SECONDS_AFTER_A_HANG = 15.0
_SECONDS_BETWEEN_CALLS = 1800.0
_POLL_SECONDS = 0.2


class _Child:
    def __init__(self, request: VerifyRequest, log: int) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        self._log = log
        self._old_output = 0  # the size of the log when the last call of the kernel ended
        # The child gets this very xladiff, and nothing from the current folder in place of a library.
        paths = [*filter(None, [os.environ.get("PYTHONPATH")]), str(Path(xladiff.__file__).parents[1])]
        is_installed = paths[-1] in sys.path[1:]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "xladiff.kernels.command.child", str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[theirs.fileno()],
            env=os.environ if is_installed else os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            start_new_session=True,
        )
        theirs.close()
        self._connection.send(request)

    def receive(self, seconds: float) -> Any:
        """The child's next message. Raises `Crash` if it dies first, and `Timeout` after `seconds`."""
        deadline = time.monotonic() + seconds
        with contextlib.suppress(EOFError, OSError):
            # A process that the kernel forked may keep the pipe open, so the child itself is watched too.
            while not self._connection.poll(_POLL_SECONDS) and self._process.poll() is None:
                if time.monotonic() > deadline:
                    raise Timeout(f"no answer in {seconds:.3g} s")
            if self._connection.poll():
                message = self._connection.recv()
                if isinstance(message, CallEnded):
                    self._old_output = os.fstat(self._log).st_size
                return message
        words = crash_message(printed_since(self._log, self._old_output))
        raise Crash(f"the process {describe_exit(self._process.wait())}" + (f": {words}" if words else ""))

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()


class KernelSupervisor:
    def __init__(self, request: VerifyRequest, timeout: float | None) -> None:
        self._request, self._timeout = request, timeout
        self.jobs: JobsFound | None = None
        self.printed = ""  # by the user's code
        self._finished = 0  # the number of jobs that have ended
        self._known: dict[str, TrialOutcome] = {}  # the outcomes of the current job
        self._slowest = 0.0  # the seconds of its slowest call

    def runs(self) -> Iterator[KernelRun]:
        """The result of each job as it ends, from as many child processes as that takes."""
        while self.jobs is None or self._pending():
            request = replace(self._request, finished=self._finished, known=self._known)
            with tempfile.TemporaryFile() as log, contextlib.closing(_Child(request, log.fileno())) as child:
                try:
                    yield from self._runs_of(child)
                finally:
                    self.printed += printed_since(log.fileno(), 0)

    def _pending(self) -> list[KernelRun]:
        return [] if self.jobs is None or self._request.only_list else self.jobs.empty_runs[self._finished :]

    def _runs_of(self, child: _Child) -> Iterator[KernelRun]:
        """Yields one child's results. If it dies, the current trial or job fails, and is not run again."""
        self._start(child)
        calling, since = None, 0.0
        while pending := self._pending():
            try:
                message = child.receive(self._call_limit() if calling else _SECONDS_BETWEEN_CALLS)
            except (Crash, Timeout) as error:
                if calling and calling not in self._known:
                    self._known[calling] = _outcome_of(error)
                else:
                    reason = f"outside any call of the kernel, {error.message}"
                    outside = type(error)(reason, "it may have overwritten memory")
                    yield self._finish(pending[0].stopped_by(outside))
                return
            match message:
                case CallStarted(key):
                    calling, since = key, time.monotonic()
                case CallEnded():
                    calling, self._slowest = None, max(self._slowest, time.monotonic() - since)
                case TrialEnded(key, outcome):
                    self._known[key] = outcome
                    if outcome.kind is OutcomeKind.CRASH:
                        return
                case KernelRun():
                    yield self._finish(message)
                case XladiffError():
                    raise message

    def _start(self, child: _Child) -> None:
        try:
            found = child.receive(max(self._timeout or 0, _SECONDS_BETWEEN_CALLS / 3))
        except (Crash, Timeout) as error:
            raise BadInput(f"{self._request.target} cannot be imported: {error.message}") from None
        if isinstance(found, XladiffError):
            raise found
        if self.jobs is not None and found.empty_runs != self.jobs.empty_runs:
            raise BadInput(f"{self._request.target} registers other kernels each time it is imported")
        self.jobs = found

    def _finish(self, run: KernelRun) -> KernelRun:
        self._finished, self._known, self._slowest = self._finished + 1, {}, 0.0
        return run

    def _call_limit(self) -> float:
        least = _LATER_CALL_SECONDS if self._slowest else _FIRST_CALL_SECONDS
        if any(each.kind is OutcomeKind.HANG for each in self._known.values()):
            least = _SECONDS_AFTER_A_HANG
        return self._timeout or max(least, _TIMES_THE_SLOWEST * self._slowest)


def _outcome_of(error: Crash | Timeout) -> TrialOutcome:
    if isinstance(error, Timeout):
        return TrialOutcome(OutcomeKind.HANG, f"it hangs: {error.message}")
    return TrialOutcome(OutcomeKind.CRASH, f"it crashes: {error.message}")
