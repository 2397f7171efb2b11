"""Many cases on many backends."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from xladiff.cases.shapes import Shapes
from xladiff.checking.backend_outputs import with_stand_in
from xladiff.checking.commands import command_for
from xladiff.checking.golden import check_prepared, failed, judge, with_expectation
from xladiff.checking.preparing import Prepared, at_shapes, prepare, shapes_for
from xladiff.checking.sweeps.journal import Journal, key_of
from xladiff.checking.sweeps.packing import run_packed
from xladiff.model.backend import BackendSpec
from xladiff.model.case import BrokenCase, Case
from xladiff.model.verdict import NO_VERDICT, Status, Verdict, worst
from xladiff.runtime.pool import Cancelled
from xladiff.runtime.session import Session

Found = Case | BrokenCase
DIFFERED_IN_PACK = "it differed when it was packed with others"


class SweepInterrupted(KeyboardInterrupt):
    def __init__(self, verdicts: list[Verdict]) -> None:
        self.verdicts = verdicts  # `skipped` for the cases that had not finished


@dataclass(frozen=True)
class Sweep:
    session: Session
    backends: Sequence[BackendSpec]
    repeat: int = 1
    pack: int = 1
    shapes: Sequence[Shapes] = ()
    reference: BackendSpec | None = None
    journal: Journal | None = None
    pictures: bool = False

    def run(self, cases: Sequence[Found], report: Callable[[Sequence[Verdict]], bool]) -> list[Verdict]:
        """`report` gets the verdicts of each case on each backend as they come, and says whether to go on."""
        done: dict[tuple[str, BackendSpec], list[Verdict]] = {}
        size = min(self.pack, max(2, -(-len(cases) // self.session.jobs)))
        batches = [(cases[at : at + size], b) for at in range(0, len(cases), size) for b in self.backends]

        def verdicts(why_not_run: str) -> list[Verdict]:
            return [
                verdict
                for case in cases
                for backend in self.backends
                for verdict in done.get((case.name, backend))
                or [Verdict(case.name, str(backend), Status.SKIPPED, why_not_run)]
            ]

        try:
            with closing(self.session.each(lambda batch: (batch, self._batch(*batch)), batches)) as finished:
                for (members, backend), results in finished:
                    done |= {(case.name, backend): own for case, own in zip(members, results, strict=True)}
                    if False in [report(own) for own in results]:
                        break
        except KeyboardInterrupt:
            raise SweepInterrupted(verdicts("the sweep was interrupted")) from None
        return verdicts("the sweep stopped at the first failure")

    def _batch(self, cases: Sequence[Found], backend: BackendSpec) -> list[list[Verdict]]:
        trials = [list(self._trials(case, backend)) for case in cases]
        packable = [
            t for each in trials for t in each if isinstance(t, _Trial) and not t.prepared.case.xfails
        ]
        packed = self._packed(packable, backend)
        return [
            [
                self._with_xfail_and_command(case, backend, self._verdict_of(trial, backend, packed))
                for trial in each
            ]
            for case, each in zip(cases, trials, strict=True)
        ]

    def _trials(self, case: Found, backend: BackendSpec) -> Iterator["_Trial | Verdict"]:
        """What has to run, or the verdict where that is known already."""
        if isinstance(case, BrokenCase):
            yield failed(case.name, backend, case.error)
            return
        for shapes in shapes_for(self.session, case, self.shapes):
            try:
                yield self._trial(case, backend, shapes)
            except Cancelled:
                raise
            except Exception as error:
                yield replace(failed(case.name, backend, error), shape_params=shapes, is_fault_elsewhere=True)

    def _trial(self, case: Case, backend: BackendSpec, shapes: Shapes | None) -> "_Trial | Verdict":
        given = (self.session, case, backend)
        prepared = (prepare(*given) if shapes is None else at_shapes(*given, shapes)).require_outputs()
        if shapes is not None or (case.is_snapshot and not prepared.expected):
            prepared = with_stand_in(self.session, prepared, backend, self.reference)
        reference = prepared.require_golden().golden_from
        if self.journal is None:
            return _Trial(prepared, None, shapes, reference)
        settings = (self.repeat, self.session.settings.memory_limit, str(reference), shapes)
        key = key_of(prepared, backend, self.session.identity(backend), *settings)
        known = None if key is None else self.journal.recall(key)
        if (
            known is None
            or known.seconds > self.session.settings.timeout
            or (known.packed and (self.pack == 1 or case.xfails))
            or (self.pictures and not known.passed)
        ):
            return _Trial(prepared, key, shapes, reference)
        return known

    def _packed(self, trials: Sequence["_Trial"], backend: BackendSpec) -> dict["_Trial", Verdict]:
        if self.pack == 1:
            return {}
        started = time.perf_counter()
        runs = run_packed(self.session, [trial.prepared for trial in trials], backend, self.repeat)
        share = (time.perf_counter() - started) / max(1, len(trials))
        return {
            trial: replace(
                judge(trial.prepared, backend, run, session=self.session), packed=True, seconds=share
            )
            for trial, run in zip(trials, runs, strict=True)
            if run is not None
        }

    def _verdict_of(
        self, trial: "_Trial | Verdict", backend: BackendSpec, packed: dict["_Trial", Verdict]
    ) -> Verdict:
        if isinstance(trial, Verdict):
            return trial
        verdict = packed.get(trial)
        if verdict is None or not verdict.passed:
            alone = check_prepared(self.session, trial.prepared, backend, self.repeat, self.pictures)
            only_packed = verdict is not None and alone.passed
            verdict = replace(alone, hint=DIFFERED_IN_PACK) if only_packed else alone
        if trial.reference is not None and verdict.status.has_unequal_bits:
            verdict = replace(verdict, message=f"against {trial.reference}, {verdict.message}")
        verdict = replace(verdict, shape_params=trial.shapes, reference=str(trial.reference or ""))
        if self.journal is not None and trial.key is not None:
            self.journal.note(trial.key, verdict)
        return verdict

    def _with_xfail_and_command(self, case: Found, backend: BackendSpec, verdict: Verdict) -> Verdict:
        # A corpus may hold what a backend cannot run. A capture is one program, of which every part counts.
        verdict = replace(verdict, required=isinstance(case, BrokenCase) or "captured" in case.provenance)
        if isinstance(case, BrokenCase):
            return verdict
        verdict = with_expectation(self.session, case, backend, verdict)
        if verdict.passed and verdict.xfail is None:
            return verdict
        options = ["--repeat", str(self.repeat)] * (self.repeat > 1)
        if verdict.shape_params:
            options += ["--shapes", json.dumps(verdict.shape_params)]
        if self.reference is not None and (verdict.shape_params or case.is_snapshot):
            options += ["--reference", str(self.reference)]
        if verdict.status is Status.TIMEOUT:
            options += ["--timeout", f"{self.session.settings.timeout:g}"]
        if verdict.status is Status.CRASH and self.session.settings.memory_limit:
            options += ["--memory-limit", str(self.session.settings.memory_limit)]
        return replace(verdict, command=command_for("sweep", case, [backend], *options))


@dataclass(frozen=True, eq=False)
class _Trial:
    prepared: Prepared
    key: str | None  # in the journal
    shapes: Shapes | None
    reference: BackendSpec | None


def idle_backends(verdicts: Sequence[Verdict]) -> list[str]:
    """Those that were asked for, and ran no case."""
    ran = Counter(v.backend for v in verdicts if v.status not in (Status.UNSUPPORTED, Status.SKIPPED))
    return [backend for backend in dict.fromkeys(verdict.backend for verdict in verdicts) if not ran[backend]]


def exit_status(verdicts: Sequence[Verdict]) -> int:
    statuses = [verdict.exit_status for verdict in verdicts if verdict.fails_sweep]
    return worst(statuses + [NO_VERDICT] * len(idle_backends(verdicts)))
