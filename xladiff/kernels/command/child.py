"""The process that imports the user's file and runs its kernels."""

import contextlib
import os
import resource
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from multiprocessing.connection import Connection

from xladiff.base import InternalError, XladiffError
from xladiff.kernels.command.filters import selected
from xladiff.kernels.command.messages import CallEnded, CallStarted, JobsFound, TrialEnded, VerifyRequest
from xladiff.kernels.command.registry_export import exported
from xladiff.kernels.command.user_module import registered_by
from xladiff.kernels.trials.log import TrialLog
from xladiff.kernels.trials.trial import OutcomeKind, TrialOutcome


class _ReportingLog(TrialLog):
    survives_faults = True

    def __init__(self, parent: Connection, known: Mapping[str, TrialOutcome]) -> None:
        super().__init__(known)
        self._parent = parent

    @contextlib.contextmanager
    def calling(self, key: str) -> Iterator[None]:
        self._parent.send(CallStarted(key))
        try:
            yield
        finally:
            self._parent.send(CallEnded())

    def record(self, key: str, outcome: TrialOutcome) -> None:
        super().record(key, outcome)
        self._parent.send(TrialEnded(key, outcome))
        if outcome.kind is OutcomeKind.CRASH:  # a device fault, after which only a new process can go on
            os._exit(1)


def _serve(parent: Connection, request: VerifyRequest) -> None:
    registered = registered_by(request.target)
    invalid, jobs = selected(registered, request.filters)
    registry = exported(registered, jobs) if request.only_list else []
    parent.send(JobsFound([*invalid, *(job.empty_run for job in jobs)], registry))
    if request.only_list:
        return
    for run in invalid[request.finished :]:
        parent.send(run)
    known = request.known
    for job in jobs[max(request.finished - len(invalid), 0) :]:
        try:
            run = job.run(request.folder, request.bench, _ReportingLog(parent, known))
        except Exception as error:
            run = job.empty_run.stopped_by(_as_answer(error))
        parent.send(run)
        known = {}


def _as_answer(error: Exception) -> XladiffError:
    if os.environ.get("XLADIFF_TRACEBACK"):
        traceback.print_exception(error)
    return error if isinstance(error, XladiffError) else InternalError.of(error)


def _end_with(parent: int) -> None:
    """Kill this process and all that it started, once the parent is gone."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    parent = Connection(int(sys.argv[1]))
    os.set_inheritable(parent.fileno(), False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    request: VerifyRequest = parent.recv()
    sys.argv = [request.target]
    try:
        _serve(parent, request)
    except Exception as error:
        parent.send(_as_answer(error))
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
