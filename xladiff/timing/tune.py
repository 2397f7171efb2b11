"""The fastest compiler options that keep the bits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from xladiff.backends import profile_of
from xladiff.base import BadInput, XladiffError
from xladiff.checking import Prepared, failed, judge
from xladiff.model import BackendSpec, Option, Status, Verdict
from xladiff.runtime import Session
from xladiff.timing.bench import check_numerics
from xladiff.timing.clock import Change, Latency, TimingBudget, time_program

Options = tuple[Option, ...]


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
        """The candidates that beat the best one, but change the bits."""
        floor = (self.best and self.best.speedup) or 0
        faster = [each for each in self.candidates if each.change == "faster" and (each.speedup or 0) > floor]
        return [each for each in faster if not each.keeps_bits]


def _built_in_options(backend: BackendSpec) -> list[Options]:
    options = profile_of(backend).tuning_options
    if not options:
        raise BadInput(f"there is no built-in set of options for {backend.name}", "give some with --option")
    return [(option,) for option in options]


def parse_options(words: str) -> Options:
    """The options of one `--option`: `NAME=VALUE`, or several joined with `+`."""
    try:
        spec = BackendSpec.parse(f"cpu+{words.removeprefix('+')}")
    except BadInput:
        spec = None
    if spec is None or spec.python or spec.eager:
        raise BadInput(f"--option takes NAME=VALUE, or several joined with +, not {words[:80]!r}")
    return spec.options


def tune_options(
    session: Session,
    prepared: Prepared,
    backend: BackendSpec,
    named: Sequence[Options],
    budget: TimingBudget,
    report: Callable[[int, int], None],
) -> Tuning:
    """Time each candidate. It must give the backend's own bits, or the golden's if the backend is wrong."""
    specs = dict.fromkeys(backend.with_options(*options) for options in named or _built_in_options(backend))
    try:
        timing = time_program(session, prepared, backend, budget)
    except XladiffError as error:
        return Tuning(Candidate(failed(prepared.case.name, backend, error)))
    before = Latency.of(timing.latencies)
    baseline = Candidate(check_numerics(session, prepared, backend, timing), before, 1.0)
    is_wrong = prepared.expected and baseline.verdict.status.has_unequal_bits
    target = replace(
        prepared,
        case=replace(prepared.case, ignore_tolerances=True),
        expected=prepared.expected if is_wrong else timing.run.outputs,
        golden_edited=False,
    )
    candidates, unknown = [], []
    for done, spec in enumerate(specs):
        report(done, len(specs))
        candidate = _try(session, target, spec, budget, before)
        if candidate.change == "faster":
            candidate = _confirmed(session, target, backend, candidate, budget)
        if candidate.verdict.status is not Status.INVALID:
            candidates.append(candidate)
        elif named:
            raise candidate.verdict.as_error()
        else:
            unknown.append(candidate.verdict.backend)
    return Tuning(baseline, tuple(candidates), tuple(unknown))


def _try(
    session: Session, target: Prepared, spec: BackendSpec, budget: TimingBudget, before: Latency
) -> Candidate:
    try:
        timing = time_program(session, target, spec, budget)
    except XladiffError as error:
        return Candidate(failed(target.case.name, spec, error))
    latency = Latency.of(timing.latencies)
    speedup = before.median / latency.median
    return Candidate(judge(target, spec, timing.run), latency, speedup, latency.change_from(before))


def _confirmed(
    session: Session, target: Prepared, backend: BackendSpec, first: Candidate, budget: TimingBudget
) -> Candidate:
    """The best of many is partly luck, so a winner must win again, against a baseline timed just before."""
    before = Latency.of(time_program(session, target, backend, budget).latencies)
    again = _try(session, target, BackendSpec.parse(first.verdict.backend), budget, before)
    return again if first.keeps_bits else replace(again, verdict=first.verdict)
