"""The latency and the numerics of a case on a backend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from xladiff.cases import Shapes
from xladiff.checking import (
    Generation,
    Prepared,
    at_shapes,
    command_for,
    failed,
    guarded,
    judge,
    prepare,
    shapes_for,
    unstable,
    with_expectation,
    with_stand_in,
)
from xladiff.checking import exit_status as sweep_exit_status
from xladiff.model import BackendSpec, BrokenCase, Case, Identity, Program, Status, Timing, Verdict
from xladiff.runtime import Session
from xladiff.timing.clock import Latency, TimingBudget, time_program


@dataclass(frozen=True)
class Figures:
    latency: Latency
    compile_seconds: float
    flops: float | None
    bytes_accessed: float | None
    dtype: str  # of the largest input, or of the largest output if there is no input
    ops: tuple[str, ...]
    identity: Identity

    @staticmethod
    def of(timing: Timing, program: Program, identity: Identity) -> "Figures":
        largest = max(program.inputs or program.outputs, key=lambda type: abs(type.size))
        ops = tuple(sorted(name.removeprefix("stablehlo.") for name in program.ops))
        costs = timing.compile_seconds, timing.flops, timing.bytes_accessed
        return Figures(Latency.of(timing.latencies), *costs, largest.element.name, ops, identity)

    @property
    def tflops(self) -> float | None:
        return self.flops and self.flops / (self.latency.median / 1e6) / 1e12

    @property
    def bandwidth_gb_s(self) -> float | None:
        return self.bytes_accessed and self.bytes_accessed / (self.latency.median / 1e6) / 1e9


@dataclass(frozen=True)
class Measurement:
    verdict: Verdict  # skipped, where there was nothing to compare the outputs with
    figures: Figures | None
    timestamp: str

    @property
    def numerics_passed(self) -> bool | None:
        status = self.verdict.status
        return status.passed if status.passed or status.wrong_bits else None


@dataclass(frozen=True)
class Bench:
    session: Session
    budget: TimingBudget
    shapes: Sequence[Shapes] = ()
    reference: BackendSpec | None = None
    seed: int = 0

    def run(
        self, cases: Sequence[Case | BrokenCase], backends: Sequence[BackendSpec]
    ) -> Iterator[Measurement]:
        """Measure the cases one after another, so that nothing else of ours runs during a timing."""
        for case in cases:
            if isinstance(case, BrokenCase):
                yield from (Measurement(failed(case.name, b, case.error), None, now()) for b in backends)
                continue
            for shapes in shapes_for(self.session, case, self.shapes):
                yield from (self._measure(case, backend, shapes) for backend in backends)

    def _measure(self, case: Case, backend: BackendSpec, shapes: Shapes | None) -> Measurement:
        figures = None

        def work() -> Verdict:
            nonlocal figures
            prepared = self._prepare(case, backend, shapes)
            timing = time_program(self.session, prepared, backend, self.budget)
            figures = Figures.of(timing, prepared.program, self.session.identity(backend))
            verdict = check_numerics(self.session, prepared, backend, timing)
            return replace(verdict, reference=str(prepared.golden_from or ""))

        verdict = replace(guarded(case.name, backend, work), shape_params=shapes)
        verdict = with_expectation(self.session, case, backend, verdict)
        if verdict.fails_sweep:
            options = [] if self.reference is None else ["--reference", str(self.reference)]
            generation = Generation(self.seed, shapes) if shapes or self.seed else None
            command = command_for("bench", case, [backend], *options, generation=generation)
            verdict = replace(verdict, command=command)
        return Measurement(verdict, figures, now())

    def _prepare(self, case: Case, backend: BackendSpec, shapes: Shapes | None) -> Prepared:
        if shapes is None:
            prepared = prepare(self.session, case, backend, Generation(self.seed)).require_outputs()
        else:
            prepared = at_shapes(self.session, case, backend, shapes, self.seed).require_outputs()
        if prepared.expected or (shapes is None and self.reference is None):
            return prepared
        return with_stand_in(self.session, prepared, backend, self.reference)


def check_numerics(session: Session, prepared: Prepared, backend: BackendSpec, timing: Timing) -> Verdict:
    """The verdict on the outputs of a timed run. It is `skipped` if there is no golden."""
    if prepared.expected:
        return judge(prepared, backend, timing.run, True, session)
    if timing.run.other_outputs is not None:
        return unstable(prepared, backend, timing.run, pictures=True)
    message = "its outputs are unchecked: it has no golden, and no --reference was given"
    return Verdict(prepared.case.name, str(backend), Status.SKIPPED, message)


def exit_status(measurements: Sequence[Measurement]) -> int:
    """The status of a sweep, in which a case that was timed with no golden counts as a pass."""
    verdicts = [each.verdict for each in measurements]
    return sweep_exit_status(
        [replace(v, status=Status.EXACT) if v.status is Status.SKIPPED else v for v in verdicts]
    )


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
