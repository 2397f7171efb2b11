"""Many cases on many backends."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from xladiff.base import Array
from xladiff.cases import Shapes
from xladiff.checking.backend_outputs import with_stand_in
from xladiff.checking.command_lines import command_for
from xladiff.checking.golden import check_prepared, failed, judge, with_expectation
from xladiff.checking.preparing import Prepared, at_shapes, prepare, shapes_for
from xladiff.checking.sweeps.journal import Journal, key_of
from xladiff.checking.sweeps.packing import DIFFERED_IN_PACK, packed_runs
from xladiff.model import NO_VERDICT, BackendSpec, BrokenCase, Case, Program, Status, Verdict, worst
from xladiff.runtime import Cancelled, Session

Found = Case | BrokenCase


class SweepInterrupted(KeyboardInterrupt):
    def __init__(self, verdicts: list[Verdict]) -> None:
        self.verdicts = verdicts  # `skipped` for the cases that had not finished


@dataclass(frozen=True, eq=False)
class _Trial:
    """A case that is ready to run on one backend, at one choice of shapes."""

    prepared: Prepared
    shapes: Shapes | None
    journal_key: str | None = None

    @property
    def program(self) -> Program:
        return self.prepared.program

    @property
    def inputs(self) -> Sequence[Array]:
        return self.prepared.inputs


@dataclass(frozen=True)
class Sweep:
    session: Session
    backends: Sequence[BackendSpec]
    repeat: int = 1
    pack: int = 1  # the most cases in one compile
    shapes: Sequence[Shapes] = ()
    reference: BackendSpec | None = None  # stands in for the golden of a case that has none
    journal: Journal | None = None
    pictures: bool = False  # whether failures get pictures of their wrong elements, for an HTML page

    def run(self, cases: Sequence[Found], report: Callable[[Sequence[Verdict]], bool]) -> list[Verdict]:
        """`report` gets the verdicts of each case on each backend as they come, and says whether to go on."""
        done: dict[tuple[str, BackendSpec], list[Verdict]] = {}
        size = min(self.pack, max(2, math.ceil(len(cases) / self.session.jobs)))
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
                    answers = [report(own) for own in results]
                    if not all(answers):
                        break
        except KeyboardInterrupt:
            raise SweepInterrupted(verdicts("the sweep was interrupted")) from None
        return verdicts("the sweep stopped at the first failure")

    def _batch(self, cases: Sequence[Found], backend: BackendSpec) -> list[list[Verdict]]:
        trials = [list(self._trials(case, backend)) for case in cases]
        to_run = [trial for of_case in trials for trial in of_case if isinstance(trial, _Trial)]
        packed = self._packed([trial for trial in to_run if not trial.prepared.case.xfails], backend)
        results = []
        for case, of_case in zip(cases, trials, strict=True):
            verdicts = [self._verdict_of(trial, backend, packed) for trial in of_case]
            results.append([self._with_xfail_and_command(case, backend, verdict) for verdict in verdicts])
        return results

    def _trials(self, case: Found, backend: BackendSpec) -> Iterator[_Trial | Verdict]:
        """For each choice of shapes a trial to run, or its verdict where that is known already."""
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

    def _trial(self, case: Case, backend: BackendSpec, shapes: Shapes | None) -> _Trial | Verdict:
        if shapes is None:
            prepared = prepare(self.session, case, backend).require_outputs()
        else:
            prepared = at_shapes(self.session, case, backend, shapes).require_outputs()
        if shapes is not None or (case.is_snapshot and not prepared.expected):
            prepared = with_stand_in(self.session, prepared, backend, self.reference)
        reference = prepared.require_golden().golden_from
        if self.journal is None:
            return _Trial(prepared, shapes)
        settings = (self.repeat, self.session.settings.memory_limit, str(reference), shapes)
        key = key_of(prepared, backend, self.session.identity(backend), *settings)
        earlier = None if key is None else self.journal.recall(key)
        if earlier is not None and self._can_reuse(earlier, case):
            return earlier
        return _Trial(prepared, shapes, key)

    def _can_reuse(self, earlier: Verdict, case: Case) -> bool:
        """Whether a verdict from the journal holds under this sweep's timeout, packing and reports."""
        if earlier.seconds > self.session.settings.timeout or (self.pictures and not earlier.passed):
            return False
        return not earlier.packed or (self.pack > 1 and not case.xfails)

    def _packed(self, trials: Sequence[_Trial], backend: BackendSpec) -> dict[_Trial, Verdict]:
        if self.pack == 1:
            return {}
        started = time.perf_counter()
        runs = packed_runs(self.session, trials, backend, self.repeat)
        share = (time.perf_counter() - started) / max(1, len(trials))
        verdicts = {}
        for trial, run in runs.items():
            verdict = judge(trial.prepared, backend, run, session=self.session)
            verdicts[trial] = replace(verdict, packed=True, seconds=share)
        return verdicts

    def _verdict_of(
        self, trial: _Trial | Verdict, backend: BackendSpec, packed: dict[_Trial, Verdict]
    ) -> Verdict:
        if isinstance(trial, Verdict):
            return trial
        # Only a pass counts from a pack. Anything else is run again alone.
        verdict = packed.get(trial)
        if verdict is None or not verdict.passed:
            alone = check_prepared(self.session, trial.prepared, backend, self.repeat, self.pictures)
            only_packed = verdict is not None and alone.passed
            verdict = replace(alone, hint=DIFFERED_IN_PACK) if only_packed else alone
        reference = trial.prepared.golden_from
        if reference is not None and verdict.status.has_unequal_bits:
            verdict = replace(verdict, message=f"against {reference}, {verdict.message}")
        verdict = replace(verdict, shape_params=trial.shapes, reference=str(reference or ""))
        if self.journal is not None and trial.journal_key is not None:
            self.journal.note(trial.journal_key, verdict)
        return verdict

    def _with_xfail_and_command(self, case: Found, backend: BackendSpec, verdict: Verdict) -> Verdict:
        # A corpus may hold what a backend cannot run. A capture is one program, of which every part counts.
        verdict = replace(verdict, required=isinstance(case, BrokenCase) or "captured" in case.provenance)
        if isinstance(case, BrokenCase):
            return verdict
        verdict = with_expectation(self.session, case, backend, verdict)
        if verdict.passed and verdict.xfail is None:
            return verdict
        options = ["--repeat", str(self.repeat)] if self.repeat > 1 else []
        if verdict.shape_params:
            options += ["--shapes", json.dumps(verdict.shape_params)]
        if self.reference is not None and (verdict.shape_params or case.is_snapshot):
            options += ["--reference", str(self.reference)]
        if verdict.status is Status.TIMEOUT:
            options += ["--timeout", f"{self.session.settings.timeout:g}"]
        if verdict.status is Status.CRASH and self.session.settings.memory_limit:
            options += ["--memory-limit", str(self.session.settings.memory_limit)]
        return replace(verdict, command=command_for("sweep", case, [backend], *options))


def idle_backends(verdicts: Sequence[Verdict]) -> list[str]:
    """The backends that were asked for, and ran no case."""
    ran = {v.backend for v in verdicts if v.status not in (Status.UNSUPPORTED, Status.SKIPPED)}
    return [backend for backend in dict.fromkeys(v.backend for v in verdicts) if backend not in ran]


def exit_status(verdicts: Sequence[Verdict]) -> int:
    statuses = [verdict.exit_status for verdict in verdicts if verdict.fails_sweep]
    return worst(statuses + [NO_VERDICT] * len(idle_backends(verdicts)))
