"""What a worker can be asked. The parent calls these methods through `Session`."""

import contextlib
import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TypeVar

from xladiff.backends import Backend, Executable, UnequalCopies, known_names, open_backend, option_stamps
from xladiff.base import Array, Unavailable, identical
from xladiff.ir import Attributes, Graph
from xladiff.mlir import boundary, forms, loading, packing
from xladiff.model import BackendSpec, Identity, Program, Run, Timing
from xladiff.ops import collective_names, estimate_work
from xladiff.runtime.cache import ExecutableCache
from xladiff.runtime.workers.channel import STAGE_MARK

Result = TypeVar("Result")

_MOST_KEPT_EXECUTABLES = 4
# A larger module holds weights, so its executable is freed before the next compile.
_LARGEST_KEPT_MODULE = 1 << 20


def announce(stage: str) -> None:
    """Writes the worker's next step to its log, so that a crash or a timeout can name the step."""
    os.write(2, f"\n{STAGE_MARK}{stage}\n".encode())


class ReaderService:
    """Work on modules, which needs no device."""

    load = staticmethod(loading.load)
    specialize = staticmethod(loading.specialize)
    summarize = staticmethod(loading.summarize)
    pack = staticmethod(packing.pack)
    as_text = staticmethod(forms.as_text)
    as_graph = staticmethod(forms.as_graph)
    as_artifact = staticmethod(forms.as_artifact)
    known_backends = staticmethod(known_names)

    @staticmethod
    def apply(function: Callable[..., Result], *arguments: Any) -> Result:
        """Calls a function in the worker, so that heavy work in NumPy has limits of time and memory."""
        announce("evaluating")
        return function(*arguments)

    @staticmethod
    def propagated(graph: Graph) -> list[Attributes]:
        from xladiff.mlir import propagated

        return propagated(graph)

    @staticmethod
    def work(program: Program) -> float:
        from xladiff.sharding import unsharded

        return estimate_work(unsharded(forms.as_graph(program)))


class CompilerService:
    """Compiles and runs programs on one backend."""

    def __init__(self) -> None:
        self._opened: Backend | Unavailable = Unavailable("the backend was not opened")
        self._recent: dict[str, Executable] = {}  # the oldest first
        self._is_last_small = True

    def open(self, spec: BackendSpec, slot: int) -> None:
        try:
            self._opened = open_backend(spec, slot)
        except Unavailable as error:
            self._opened = error

    @property
    def _backend(self) -> Backend:
        if isinstance(self._opened, Unavailable):
            raise Unavailable(self._opened.message, self._opened.hint)
        return self._opened

    def identity(self) -> Identity:
        return self._backend.identity

    def run(
        self,
        program: Program,
        spec: BackendSpec,
        inputs: list[Array],
        repeat: int,
        cache: ExecutableCache | None,
    ) -> Run:
        executable, cached = self._executable(program, spec, cache)
        announce("running")
        outputs = executable.consume(inputs) if repeat == 1 else executable.run(inputs)
        return replace(_as_run(outputs, (executable.run(inputs) for _ in range(repeat - 1))), cached=cached)

    def time(
        self,
        program: Program,
        spec: BackendSpec,
        inputs: Sequence[Array],
        warmup: int,
        iterations: int | None,
        seconds: float,
    ) -> Timing:
        """Times `iterations` runs, or else runs for about `seconds` and at least ten times."""
        started = time.perf_counter()
        executable = self._compile(program, spec)
        compile_seconds = time.perf_counter() - started
        announce("running")
        outputs = executable.run(inputs)
        steps = _steps(executable, inputs)
        for step in islice(steps, warmup):
            step()
        latencies: list[float] = []
        stop = time.perf_counter() + seconds
        while len(latencies) < (iterations or (10_000 if time.perf_counter() < stop else 10)):
            step = next(steps)
            started = time.perf_counter()
            step()
            latencies.append(time.perf_counter() - started)
        run, cost = _as_run(outputs, [executable.run(inputs)]), executable.cost()
        return Timing(run, compile_seconds, tuple(latencies), cost.flops, cost.bytes_accessed)

    def passes(self, program: Program, spec: BackendSpec) -> list[str]:
        announce("compiling")
        program = _readable(program, spec)
        if spec.unsharded and program.devices > 1:
            from xladiff.backends import unsharded_program

            program = unsharded_program(program)[0]
        return self._backend.passes(program, spec)

    def _compile(self, program: Program, spec: BackendSpec) -> Executable:
        announce("compiling")
        program = _readable(program, spec)
        profile = self._backend.identity.profile
        if spec.eager or not profile.partitions:
            program = boundary.without_donation_and_layouts(program)
        on_one_device = spec.runs_unsharded(profile)
        if on_one_device and (program.devices > 1 or not collective_names().isdisjoint(program.ops)):
            from xladiff.backends import UnshardedExecutable

            return UnshardedExecutable(program, lambda whole: self._compile_whole(whole, spec))
        return self._compile_whole(program, spec)

    def _compile_whole(self, program: Program, spec: BackendSpec) -> Executable:
        if spec.eager:
            from xladiff.backends import EagerExecutable

            return EagerExecutable(self._backend, program, spec)
        return self._backend.compile(program, spec)

    def _executable(
        self, program: Program, spec: BackendSpec, cache: ExecutableCache | None
    ) -> tuple[Executable, bool]:
        """Returns the executable, and whether it came from the cache on disk."""
        identity = self._backend.identity
        facts = (
            program.digest,
            spec.name,
            spec.options,
            option_stamps(spec.options),
            spec.eager,
            spec.unsharded,
            identity.fingerprint,
            identity.ordinal,
        )
        key = hashlib.sha256(repr(facts).encode()).hexdigest()
        # Trials of one program come one after another, and an audit runs its few parts in turn.
        if key in self._recent:
            return self._recent[key], False
        kept = list(self._recent.items())[-_MOST_KEPT_EXECUTABLES + 1 :] if self._is_last_small else []
        self._recent, self._is_last_small = dict(kept), len(program.code) < _LARGEST_KEPT_MODULE
        if cache is not None and (data := cache.get(key)) is not None:
            announce("loading a cached executable")
            with contextlib.suppress(Exception):
                return self._backend.deserialize(data, program, spec), True
        executable = self._compile(program, spec)
        if cache is not None and (data := executable.serialize()) is not None:
            cache.put(key, data)
        self._recent[key] = executable
        return executable, False


def _as_run(outputs: Sequence[Array], repeats: Iterable[Sequence[Array]]) -> Run:
    """Stops at the first run whose devices disagree, or whose outputs are not those of the first."""
    for again in chain([outputs], repeats):
        if isinstance(again, UnequalCopies):
            return Run(tuple(again), tuple(again.others), disagreement=again.where)
        if again is not outputs and not identical(again, outputs):
            return Run(tuple(outputs), tuple(again))
    return Run(tuple(outputs))


def _steps(executable: Executable, inputs: Sequence[Array]) -> Iterator[Callable[[], object]]:
    """Yields runs to be timed. Inputs that were donated are staged again, before the clock starts."""
    step = executable.stage(inputs)
    while True:
        yield step
        if executable.donates:
            step = executable.stage(inputs)


def _readable(program: Program, spec: BackendSpec) -> Program:
    """Undoes `Session.portable`."""
    return forms.from_artifact(program) if spec.python else program
