"""The loop of a worker."""

import os
import socket
import sys
import time
from typing import Any

import xladiff.backends.xla.backend  # noqa: F401  once in the forkserver, and not in each worker
from xladiff.backends import library_stamps
from xladiff.base import Crash, InternalError, XladiffError, listening, one_line
from xladiff.mlir import use_generic_ops
from xladiff.runtime.workers.channel import PROGRESS_MARK, RECURSION_LIMIT, Channel, WorkerRequest
from xladiff.runtime.workers.services import CompilerService, ReaderService, announce

_SECONDS_BETWEEN_REPORTS = 0.5

# This runs on import, in the forkserver, so that the stamps are those of the libraries that it loaded.
library_stamps("jaxlib")
use_generic_ops()


def serve(connection: socket.socket) -> None:
    sys.setrecursionlimit(RECURSION_LIMIT)
    channel = Channel(connection)
    services = {"reader": ReaderService(), "compiler": CompilerService()}
    with listening(_ProgressLog().write):
        while True:
            channel.send(_answer(channel.receive(), services))


class _ProgressLog:
    def __init__(self) -> None:
        self._next = 0.0

    def write(self, state: str) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            os.write(2, f"\n{PROGRESS_MARK}{one_line(state)}\n".encode(errors="replace"))


def _answer(request: WorkerRequest, services: dict[str, Any]) -> Any:
    announce("reading the module" if request.service == "reader" else "starting")
    try:
        return getattr(services[request.service], request.method)(*request.arguments)
    except XladiffError as error:
        return error.with_traceback(None)
    except MemoryError:
        return Crash(f"{request.backend.name} ran out of memory")
    except Exception as error:
        return InternalError.of(error)
