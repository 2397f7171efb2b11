"""The fastest compiler options that keep the bits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from xladiff.backends.registry import profile_of
from xladiff.base.errors import BadInput, XladiffError
from xladiff.checking.golden import failed, judge
from xladiff.checking.preparing import Prepared
from xladiff.model.backend import BackendSpec
from xladiff.model.verdict import Status, Verdict
from xladiff.runtime.session import Session
from xladiff.timing.bench import numerics
from xladiff.timing.clock import Change, Latency, TimingBudget, time_program

Options = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Candidate:
    verdict: Verdict  # against the bits that are to be kept
    latency: Latency | None = None
    speedup: float | None = None
    change: Change | None = None

    @property
    def keeps_bits(self) -> bool:
        return self.verdict.status is Status.EXACT


@dataclass(frozen=True)
class Tuning:
    baseline: Candidate  # its verdict is against the golden, and skipped where there is none
    candidates: tuple[Candidate, ...] = ()
    unknown: tuple[str, ...] = ()  # built-in options that this release of the compiler lacks

    @property
    def best(self) -> Candidate | None:
        """The baseline, unless it is wrong or a candidate with the right bits beats it by more than noise."""
        is_sound = self.baseline.latency is not None and not self.baseline.verdict.fails_sweep
        rivals = [
            each for each in self.candidates if each.keeps_bits and (each.change == "faster" or not is_sound)
        ]
        return max(rivals, key=lambda each: each.speedup or 0, default=self.baseline if is_sound else None)

    @property
    def faster_inexact(self) -> list[Candidate]:
        floor = (self.best and self.best.speedup) or 0
        faster = [each for each in self.candidates if each.change == "faster" and (each.speedup or 0) > floor]
        return [each for each in faster if not each.keeps_bits]


def built_in_options(backend: BackendSpec) -> list[Options]:
    options = profile_of(backend).tuning_options
    if not options:
        raise BadInput(f"there is no built-in set of options for {backend.name}", "give some with --option")
    return [(option,) for option in options]


def parse_options(words: str) -> Options:
    """`NAME=VALUE`, or several joined with `+`."""
    try:
        spec = BackendSpec.parse(f"cpu+{words.removeprefix('+')}")
    except BadInput:
        spec = None
    if spec is None or spec.python or spec.eager:
        raise BadInput(f"--option takes NAME=VALUE, or several joined with +, not {words[:80]!r}")
    return spec.options


def tune(
    session: Session,
    prepared: Prepared,
    backend: BackendSpec,
    named: Sequence[Options],
    budget: TimingBudget,
    report: Callable[[int, int], None],
) -> Tuning:
    """The bits to keep are the backend's own, or the golden's where it misses those."""
    tried = list(
        dict.fromkeys(backend.with_options(*options) for options in named or built_in_options(backend))
    )
    try:
        timing = time_program(session, prepared, backend, budget)
    except XladiffError as error:
        return Tuning(Candidate(failed(prepared.case.name, backend, error)))
    before = Latency.of(timing.latencies)
    baseline = Candidate(numerics(session, prepared, backend, timing), before, 1.0)
    is_missed = prepared.expected and baseline.verdict.status.has_unequal_bits
    kept = replace(
        prepared,
        case=replace(prepared.case, ignore_tolerances=True),
        expected=prepared.expected if is_missed else timing.run.outputs,
        golden_edited=False,
    )
    candidates: list[Candidate] = []
    for spec in tried:
        report(len(candidates), len(tried))
        candidates.append(_try(session, kept, spec, budget, before))
        if candidates[-1].change == "faster":
            candidates[-1] = _confirmed(session, kept, backend, candidates[-1], budget)
        if named and candidates[-1].verdict.status is Status.INVALID:
            raise candidates[-1].verdict.as_error()
    unknown = tuple(each.verdict.backend for each in candidates if each.verdict.status is Status.INVALID)
    return Tuning(
        baseline, tuple(each for each in candidates if each.verdict.backend not in unknown), unknown
    )


def _try(
    session: Session, kept: Prepared, spec: BackendSpec, budget: TimingBudget, before: Latency
) -> Candidate:
    try:
        timing = time_program(session, kept, spec, budget)
    except XladiffError as error:
        return Candidate(failed(kept.case.name, spec, error))
    latency = Latency.of(timing.latencies)
    return Candidate(
        judge(kept, spec, timing.run), latency, before.median / latency.median, latency.change_from(before)
    )


def _confirmed(
    session: Session, kept: Prepared, backend: BackendSpec, first: Candidate, budget: TimingBudget
) -> Candidate:
    """The best of many is partly luck, so a winner must win again, against a baseline timed just before."""
    before = Latency.of(time_program(session, kept, backend, budget).latencies)
    again = _try(session, kept, BackendSpec.parse(first.verdict.backend), budget, before)
    return again if first.keeps_bits else replace(again, verdict=first.verdict)
