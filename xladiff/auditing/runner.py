"""Running experiments on the backend and on the reference, within one time budget."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from xladiff.base import EXACT, Array, Rounding, Tolerance, XladiffError
from xladiff.model import BackendSpec, CompileOptions, Program, Run, Source, Testcase
from xladiff.ops import FloatModel
from xladiff.oracle import Envelope
from xladiff.runtime import Session, float_model
from xladiff.sharding import unsharded

Result = TypeVar("Result")


class OutOfTime(Exception):
    """The budget of the whole search is spent."""

    message = "the time ran out"


@dataclass
class Runner:
    session: Session
    backend: BackendSpec
    tolerance: Tolerance = EXACT
    timeout: float | None = None  # for one run
    deadline: float = math.inf
    fresh: bool = False  # whether each run gets a worker that has run nothing
    compile_options: CompileOptions = ()
    compiled: set[tuple[str, str]] = field(default_factory=set)  # each program's digest, with its backend

    def model(self, testcase: Testcase) -> FloatModel:
        return float_model(self.session, self.backend, testcase.graph)

    def testcase(self, program: Program, inputs: Sequence[Array]) -> Testcase:
        """The program as the backend compiles it. On one device, ops fuse across what were collectives."""
        graph, backend = self.session.reader(self.backend).as_graph(program), self.backend
        if backend.runs_unsharded(self.session.profile(backend)) and graph.devices > 1:
            graph = unsharded(graph)
        return Testcase(graph, tuple(inputs))

    def load(self, testcase: Testcase) -> Program:
        """Raises `BadInput` for a testcase that is no valid module."""
        source = replace(Source.of_text(testcase.text), compile_options=self.compile_options)
        return self.session.load(source, self.backend)

    def run(self, testcase: Testcase, backend: BackendSpec | None = None, repeat: int = 1) -> Run:
        return self.run_program(self.load(testcase), testcase.inputs, backend or self.backend, repeat)

    def run_program(
        self, program: Program, inputs: Sequence[Array], backend: BackendSpec, repeat: int = 1
    ) -> Run:
        timeout, fresh = self.timeout or self.session.settings.timeout, self.fresh and backend == self.backend
        self.compiled.add((program.digest, str(backend)))
        return self._in_time(
            lambda left: self.session.run(program, backend, inputs, repeat, min(timeout, left), fresh)
        )

    def outputs(self, testcase: Testcase, backend: BackendSpec | None = None) -> tuple[Array, ...] | None:
        try:
            return self.run(testcase, backend).outputs
        except XladiffError:
            return None

    def in_worker(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Calls the function in a worker, since the reference needs limits of time and memory too."""
        return self._in_time(lambda left: self.session.reader(self.backend, left).apply(function, *arguments))

    def rounding(self, testcase: Testcase, outputs: Sequence[Array]) -> Rounding:
        return self.in_worker(_rounding, testcase, outputs, self.model(testcase))

    def _in_time(self, work: Callable[[float], Result]) -> Result:
        left = self.deadline - time.monotonic()
        try:
            if left > 0:
                return work(left)
        except XladiffError:
            if time.monotonic() < self.deadline:
                raise
        raise OutOfTime


def _rounding(testcase: Testcase, outputs: Sequence[Array], model: FloatModel) -> Rounding:
    return Envelope(unsharded(testcase.graph), testcase.inputs).judge(outputs, model).rounding
