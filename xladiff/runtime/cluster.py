"""Sending requests to the worker pools of a Dask cluster. Modules travel in the requests."""

import contextlib
import logging
import re
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any

from xladiff import __version__
from xladiff.backends import compiler_settings
from xladiff.base import BadInput, Crash, Unavailable, XladiffError, clip, require
from xladiff.model import Source, module_bytes
from xladiff.runtime.workers.channel import WorkerRequest, decode, encode
from xladiff.runtime.workers.forkserver import Variables
from xladiff.runtime.workers.pool import POOL, Cancelled

_CONNECT_SECONDS = 10
_MOST_SECONDS_WITHOUT_WORKERS = 60
# Variables that say where this machine's devices and libraries are, and would be wrong on another.
_MACHINE_SPECIFIC = re.compile(
    r"(LD|DYLD|PJRT_NAMES|NCCL_SOCKET)_|\w+_(VISIBLE_\w+|HOME|PATH|DIR|ROOT)$|JAX_PLATFORM"
)


def relay(version: str, message: bytes, variables: Variables = ()) -> bytes:
    """Runs on a Dask worker. The compiler gets a process of its own there too, and cannot take Dask down."""
    try:
        if version != __version__:
            raise Unavailable(f"the cluster has xladiff {__version__}, and this machine {version}")
        return encode(POOL.call(decode(message), relay, variables))
    except XladiffError as error:
        return encode(error)


class Cluster:
    def __init__(self, address: str, timeout: float) -> None:
        self._distributed = require("distributed", "--scheduler")
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._address, self._wait_limit = address, min(timeout, _MOST_SECONDS_WITHOUT_WORKERS)
        self._failure: Unavailable | None = None
        self._is_cancelled = False
        settings = compiler_settings().items()
        self._variables = tuple(
            (name, value) for name, value in settings if not _MACHINE_SPECIFIC.match(name)
        )
        try:
            self._client = self._distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise BadInput(f"{clip(address)} is not the address of a Dask scheduler: {error}") from None
        except OSError:
            raise Unavailable(f"no Dask scheduler answers at {clip(address)}") from None

    def threads(self) -> int:
        return sum(self._client.nthreads().values())

    def call(self, request: WorkerRequest, owner: object) -> Any:
        if self._failure is not None:
            raise Unavailable(self._failure.message)
        message = encode(replace(request, arguments=tuple(map(_with_module_bytes, request.arguments))))
        try:
            future = self._client.submit(relay, __version__, message, self._variables, pure=False)
            reply = decode(self._wait(future))
        except self._distributed.KilledWorker:
            raise Crash("every Dask worker that took the case died") from None
        except Unavailable as error:
            self._failure = error
            raise
        except (Exception, CancelledError) as error:
            if self._is_cancelled:
                raise Cancelled from None
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise Unavailable(
                    f"the cluster at {self._address} failed: {clip(repr(error), 300)}"
                ) from None
            self._failure = Unavailable(f"the connection to the Dask scheduler at {self._address} was lost")
            raise Unavailable(self._failure.message) from None
        if isinstance(reply, XladiffError):
            raise reply
        return reply

    def _wait(self, future: Any) -> bytes:
        """Dask hands a dead worker's tasks to another, and would wait for ever when there is none."""
        last_with_a_worker = time.monotonic()
        while time.monotonic() - last_with_a_worker < self._wait_limit:
            try:
                return bytes(future.result(timeout=2))
            except TimeoutError:
                if self.threads():
                    last_with_a_worker = time.monotonic()
        raise Unavailable(f"the cluster at {self._address} has had no worker for {self._wait_limit:g} s")

    def cancel(self, owner: object) -> None:
        self._is_cancelled = True
        with contextlib.suppress(OSError):
            self._client.close(_CONNECT_SECONDS)


def _with_module_bytes(argument: Any) -> Any:
    if isinstance(argument, Source) and isinstance(argument.content, Path):
        return replace(argument, content=module_bytes(argument))
    return argument
