"""The one way to read a module or run a program: through a worker, within limits."""

import math
import re
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar, cast

from xladiff.backends import with_declared_arithmetic
from xladiff.base import Array, Crash, Unavailable, Unsupported
from xladiff.model import CPU, BackendProfile, BackendSpec, Identity, Program, Run, Source
from xladiff.runtime.settings import Settings, default_jobs
from xladiff.runtime.spill import spill_code
from xladiff.runtime.workers.channel import RECURSION_LIMIT, WorkerRequest
from xladiff.runtime.workers.pool import POOL, Cancelled

if TYPE_CHECKING:
    from xladiff.runtime.workers.services import CompilerService, ReaderService

Item = TypeVar("Item")
Result = TypeVar("Result")


class _RequestRouter(Protocol):
    """Takes a request to a worker: the pool of this process, or a Dask cluster."""

    def call(self, request: WorkerRequest, owner: object) -> Any: ...
    def cancel(self, owner: object) -> None: ...


class _Remote:
    """A proxy for a service in a worker. Calling any method of it sends a request."""

    def __init__(self, call: Callable[[str, tuple[Any, ...]], Any]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments: self._call(method, arguments)


class Session:
    """The workers' services, with one command's settings. The end of its block cancels what still runs."""

    def __init__(self, settings: Settings | None = None, backends: Iterable[BackendSpec] = ()) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        self.settings = settings or Settings()
        self.jobs = self.settings.jobs or default_jobs(backends)
        self._router: _RequestRouter = POOL
        if self.settings.scheduler is None:
            POOL.refresh()
        else:
            from xladiff.runtime.cluster import Cluster

            self._router = cluster = Cluster(self.settings.scheduler, self.settings.timeout)
            self.jobs = self.settings.jobs or 2 * max(1, cluster.threads())
        self._free_workers = threading.Semaphore(self.jobs)
        self._identities: dict[BackendSpec, Identity | Unavailable] = {}
        self._closed = False

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._router.cancel(self)

    def reader(self, backend: BackendSpec = CPU, at_most: float = math.inf) -> "ReaderService":
        """Returns the service that reads and rewrites modules. `at_most` caps its timeout.

        It runs in the backend's own worker, so that the gate imports jaxlib once, unless that worker is in
        another environment.
        """
        # A short timeout is meant for the program, not for MLIR's first steps on a busy machine.
        timeout = min(at_most, max(self.settings.timeout, 10))
        return cast("ReaderService", self._remote(CPU if backend.python else backend, "reader", timeout))

    def compiler(
        self, backend: BackendSpec, timeout: float | None = None, fresh: bool = False
    ) -> "CompilerService":
        """Returns the service that runs programs. With `fresh`, each call gets a new process."""
        return cast(
            "CompilerService", self._remote(backend, "compiler", timeout or self.settings.timeout, fresh)
        )

    def _remote(
        self,
        backend: BackendSpec,
        service: Literal["reader", "compiler"],
        timeout: float,
        fresh: bool = False,
    ) -> _Remote:
        def call(method: str, arguments: tuple[Any, ...]) -> Any:
            request = WorkerRequest(
                backend, service, method, arguments, timeout, self.settings.memory_limit, fresh
            )
            with self._free_workers:
                if self._closed:
                    raise Cancelled
                return self._router.call(request, self)

        return _Remote(call)

    def identity(self, backend: BackendSpec) -> Identity:
        """Starts the backend, and returns what it says of itself. Raises `Unavailable` if it is absent."""
        key = backend.bare
        if key not in self._identities:
            try:
                self._identities[key] = self._identify(key)
            except Unavailable as error:
                self._identities[key] = error
        known = self._identities[key]
        if isinstance(known, Unavailable):
            raise Unavailable(known.message, known.hint)
        return known

    def _identify(self, backend: BackendSpec) -> Identity:
        identity = self.compiler(backend, max(self.settings.timeout, 1)).identity()
        profile = with_declared_arithmetic(identity.profile, backend)
        if profile.is_external or backend.arithmetic:
            from xladiff.backends import parse_arithmetic

            parse_arithmetic(profile.arithmetic)  # a wrong word is refused before anything runs
        return replace(identity, profile=profile)

    def profile(self, backend: BackendSpec) -> BackendProfile:
        """Returns the profile with what a plugin or a PJRT library declares once it has started."""
        return self.identity(backend).profile

    def load(self, source: Source, backend: BackendSpec = CPU, with_lines: bool = False) -> Program:
        return spill_code(self.reader(backend).load(source, backend.name, with_lines))

    def portable(self, program: Program, backend: BackendSpec) -> Program:
        """Returns the program in a form that the backend's jaxlib reads, which may be of another release."""
        if backend.python is None:
            return program
        return self.reader().as_artifact(program, self.identity(backend).stablehlo)

    def run(
        self,
        program: Program,
        backend: BackendSpec,
        inputs: Sequence[Array],
        repeat: int = 1,
        timeout: float | None = None,
        fresh: bool = False,
    ) -> Run:
        profile = self.profile(backend)
        compiler = self.compiler(backend, timeout, fresh)
        try:
            return compiler.run(
                self.portable(program, backend), backend, list(inputs), repeat, self.settings.cache
            )
        except Crash as error:
            for pattern, message in profile.fatal_limits:
                if found := re.search(pattern, error.message):
                    raise Unsupported(found.expand(message)) from None
            raise

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        """Does the work in threads, and yields results as they finish. Items are drawn only as needed."""
        remaining = iter(items)
        # There is one thread more than workers, so that no worker idles while the parent reads and compares.
        width = self.jobs + 1 if self.jobs > 1 else 1
        threads = ThreadPoolExecutor(width)
        try:
            pending = {threads.submit(work, item) for item in islice(remaining, width)}
            while pending:
                done, pending = wait(pending, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
                pending |= {threads.submit(work, item) for item in islice(remaining, len(done))}
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Like `each`, but returns the results in the order of the items."""
        results = dict(self.each(lambda pair: (pair[0], work(pair[1])), enumerate(items)))
        return [results[index] for index in range(len(results))]
