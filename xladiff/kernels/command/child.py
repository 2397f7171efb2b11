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
from dataclasses import replace
from multiprocessing.connection import Connection

from xladiff.base.errors import InternalError, XladiffError
from xladiff.kernels.command.filters import exported, selected
from xladiff.kernels.command.messages import CallEnded, CallStarted, JobsFound, TrialEnded, VerifyRequest
from xladiff.kernels.command.user_module import registered_by
from xladiff.kernels.jobs import KernelJob
from xladiff.kernels.results import KernelRun
from xladiff.kernels.trials.trial import OutcomeKind, TrialOutcome
from xladiff.model.verdict import Status


class _ReportingWatcher:
    survives_faults = True

    def __init__(self, parent: Connection, known: Mapping[str, TrialOutcome]) -> None:
        self._parent, self._known = parent, dict(known)

    def recall(self, key: str) -> TrialOutcome | None:
        return self._known.get(key)

    @contextlib.contextmanager
    def calling(self, key: str) -> Iterator[None]:
        self._parent.send(CallStarted(key))
        try:
            yield
        finally:
            self._parent.send(CallEnded())

    def record(self, key: str, outcome: TrialOutcome) -> None:
        self._known[key] = outcome
        self._parent.send(TrialEnded(key, outcome))
        if outcome.kind is OutcomeKind.CRASH:  # a device fault, after which only a new process can go on
            os._exit(1)


def _serve(parent: Connection, request: VerifyRequest) -> None:
    registered = registered_by(request.target)
    chosen = selected(registered, request.filters)
    jobs = [each for each in chosen if isinstance(each, KernelJob)]
    registry = list(exported(registered, jobs)) if request.only_list else []
    parent.send(
        JobsFound([each.empty_run if isinstance(each, KernelJob) else each for each in chosen], registry)
    )
    for at, each in enumerate([] if request.only_list else chosen[request.finished :]):
        watcher = _ReportingWatcher(parent, {} if at else request.known)
        parent.send(_run(each, watcher, request) if isinstance(each, KernelJob) else each)


def _run(job: KernelJob, watcher: _ReportingWatcher, request: VerifyRequest) -> KernelRun:
    try:
        return job.run(watcher, request.folder, request.bench)
    except Exception as error:
        named = _as_answer(error)
        return replace(job.empty_run, obstacle=(Status.of_error(named), named.message, named.hint))


def _as_answer(error: Exception) -> XladiffError:
    if os.environ.get("XLADIFF_TRACEBACK"):
        traceback.print_exception(error)
    return error if isinstance(error, XladiffError) else InternalError.of(error)


def _end_with(parent: int) -> None:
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
