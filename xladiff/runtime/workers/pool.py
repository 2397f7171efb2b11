"""The workers of this process. They outlive a call, so that a notebook or a test suite starts jax once."""

import atexit
import os
import sys
import threading
from itertools import count
from typing import Any

from xladiff.backends import profile_of
from xladiff.base import Crash
from xladiff.runtime.workers.channel import WorkerRequest
from xladiff.runtime.workers.forkserver import (
    Forkserver,
    ForkserverLost,
    Variables,
    close_unused,
    take_forkserver,
)
from xladiff.runtime.workers.worker import NeverTaken, Worker

_TRIES = 3


class Cancelled(Exception):
    """The call was given up from another thread."""


class WorkerSlot:
    """Serves one request at a time. Each backend has its own worker, so none can corrupt another's memory."""

    def __init__(self, number: int, variables: Variables = ()) -> None:
        self.number, self.variables = number, variables
        self._forkservers: dict[str | None, Forkserver] = {}
        self._workers: dict[str, Worker] = {}
        self._retired: list[Forkserver] = []
        self._lock = threading.Lock()
        self.aborted = False

    def call(self, request: WorkerRequest) -> Any:
        failure = Crash(f"a worker for {request.backend.name} was killed while starting")
        for _ in range(_TRIES):
            is_suspect = False
            try:
                worker = self._worker(request)
                # An earlier program may have corrupted the heap, which is no fault of the next module.
                is_suspect = worker.has_backend and request.service == "reader"
                return worker.call(request)
            except Crash as error:
                if not is_suspect:
                    raise
                failure = error
            except NeverTaken as error:
                failure = error.args[0]
            except ForkserverLost:
                pass
            finally:
                if self.aborted:
                    raise Cancelled from None
                self._end_if_fresh(request)
        raise failure

    def _end_if_fresh(self, request: WorkerRequest) -> None:
        if request.fresh and (worker := self._workers.get(request.backend.bare.spelling)):
            worker.end()

    def _worker(self, request: WorkerRequest) -> Worker:
        key = request.backend.bare.spelling
        self._end_if_fresh(request)
        if key not in self._workers or not self._workers[key].alive:
            if profile_of(request.backend).is_reference:
                self._end_worker_in_place()
            self._workers[key] = self._start_worker(request)
        return self._workers[key]

    def _end_worker_in_place(self) -> None:
        """An in-place worker has run its one program by now, so end it to free memory for the reference."""
        if None in self._forkservers and self._forkservers[None].in_place:
            for worker in self._workers.values():
                worker.end()

    def _start_worker(self, request: WorkerRequest) -> Worker:
        python = request.backend.python
        with self._lock:
            if self.aborted:
                raise Cancelled
            forkserver = self._forkservers.get(python)
            if forkserver is None or not forkserver.can_start_worker:
                self._retire(python)
                forkserver = self._forkservers[python] = take_forkserver(python, self.variables)
        try:
            return Worker(forkserver, self.number, request.timeout)
        except BaseException:
            with self._lock:
                self._retire(python)
            raise

    def _retire(self, python: str | None) -> None:
        forkserver = self._forkservers.pop(python, None)
        if forkserver is not None and forkserver.in_place:
            self._retired.append(forkserver)  # it has become a worker, which may still be in use
        elif forkserver is not None:
            forkserver.close()

    def abort(self) -> None:
        """Kills all its processes. Any thread may call this."""
        with self._lock:
            self.aborted = True
            for forkserver in (*self._forkservers.values(), *self._retired):
                forkserver.stop()

    def close(self) -> None:
        self.abort()
        for worker in self._workers.values():
            worker.end()
        for forkserver in (*self._forkservers.values(), *self._retired):
            forkserver.close()


class Pool:
    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[WorkerSlot] = []
        self._busy: dict[WorkerSlot, object] = {}
        self._inherited: object = None

    def call(self, request: WorkerRequest, owner: object, variables: Variables = ()) -> Any:
        """Serves the request in an idle slot, or in a new one. `owner` identifies the call to `cancel`."""
        with self._lock:
            taken = {slot.number for slot in (*self._idle, *self._busy)}
            slot = self._idle.pop() if self._idle else WorkerSlot(next(n for n in count() if n not in taken))
            stale = None
            if slot.variables != variables:
                stale, slot = slot, WorkerSlot(slot.number, variables)
            self._busy[slot] = owner
        try:
            if stale is not None:
                stale.close()
            return slot.call(request)
        finally:
            with self._lock:
                del self._busy[slot]
                if not slot.aborted:
                    self._idle.append(slot)
            if slot.aborted:
                slot.close()

    def cancel(self, owner: object | None = None) -> None:
        """Gives up the calls of one owner, or of all."""
        with self._lock:
            for slot, holder in self._busy.items():
                if owner in (None, holder):
                    slot.abort()

    def refresh(self) -> None:
        """Ends the idle workers if the environment, `sys.path` or working directory has changed."""
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        inherited = variables, list(sys.path), os.getcwd()
        if self._inherited not in (None, inherited):
            self._close_idle()
        self._inherited = inherited

    def close(self) -> None:
        self.cancel()
        self._close_idle()
        close_unused()

    def _close_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for slot in idle:
            slot.close()


POOL = Pool()
atexit.register(POOL.close)
# A forked child must not talk to its parent's workers.
os.register_at_fork(after_in_child=POOL._reset)
