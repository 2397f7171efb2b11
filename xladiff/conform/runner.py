"""Running the cells of one row on one backend."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from xladiff.base import Array, Element, InternalError, Timeout, Unavailable, Unsupported, XladiffError
from xladiff.checking import DIFFERED_IN_PACK, packed_runs
from xladiff.conform import accuracy
from xladiff.conform.cell import Cell
from xladiff.conform.judgement import ProbeFailure, ProbeResult, judge
from xladiff.conform.probe import Probe, testcase_of
from xladiff.conform.probes import probes_for
from xladiff.conform.probes.factory import ProbeFactory
from xladiff.conform.table import TableRow
from xladiff.conform.tally import Tally
from xladiff.model import BackendSpec, Program, Run, Source, Status
from xladiff.ops import FloatModel, OpDef
from xladiff.runtime import Cancelled, Session, float_model

# A probe that corrupts its worker can hang a later probe, so a short first try is retried in a new worker.
_FIRST_TRY_SECONDS = 20


@dataclass(frozen=True, eq=False)
class _LoadedProbes:
    probes: Sequence[Probe]
    program: Program
    inputs: tuple[Array, ...]


@dataclass(frozen=True)
class RowRunner:
    session: Session
    backend: BackendSpec
    exhaustive: bool = False

    @cached_property
    def model(self) -> FloatModel:
        return float_model(self.session, self.backend)

    def run(self, row: TableRow) -> list[Cell]:
        """The row is one compile, unless that fails."""
        factories = [ProbeFactory(row.definition, element) for element in row.elements]
        try:
            self._require_that_backend_gets(row.definition)
            loaded = [self._load(_probes(factory)) for factory in factories]
            timeout = min(self.session.settings.timeout, _FIRST_TRY_SECONDS)
            runs = packed_runs(self.session, loaded, self.backend, timeout=timeout)
            return list(map(self._cell, factories, loaded, map(runs.get, loaded)))
        except Cancelled:
            raise
        except Exception as error:
            known = error if isinstance(error, XladiffError) else InternalError.of(error)
            return self.not_run(row, Status.of_error(known), known.message)

    def not_run(self, row: TableRow, status: Status, message: str) -> list[Cell]:
        blanks = (self._blank(row.definition, element) for element in row.elements)
        return [replace(cell, status=status, message=message) for cell in blanks]

    def try_probes(self, probes: Sequence[Probe], tally: Tally) -> XladiffError | None:
        """Run the probes as one program, and add their results to the tally. Returns the error, if any."""
        return self._try(self._load(probes), tally)

    def _require_that_backend_gets(self, definition: OpDef) -> None:
        """If the backend never sees the op, the cell would only test xladiff's own unsharding."""
        if self.backend.runs_unsharded(self.session.profile(self.backend)) and definition.is_collective:
            raise Unsupported("xladiff takes collectives out of a module before this backend gets it")

    def _load(self, probes: Sequence[Probe]) -> _LoadedProbes:
        testcase = testcase_of(probes)
        program = self.session.load(Source.of_text(testcase.text), self.backend)
        return _LoadedProbes(probes, program, testcase.inputs)

    def _try(self, loaded: _LoadedProbes, tally: Tally) -> XladiffError | None:
        try:
            run = self._run_with_a_second_try(loaded)
        except XladiffError as error:
            return error
        self._judge(loaded, run, tally)
        return None

    def _run_with_a_second_try(self, loaded: _LoadedProbes) -> Run:
        if self.session.settings.timeout > _FIRST_TRY_SECONDS:
            with suppress(Timeout):
                return self.session.run(loaded.program, self.backend, loaded.inputs, 1, _FIRST_TRY_SECONDS)
        return self.session.run(loaded.program, self.backend, loaded.inputs)

    def _judge(self, loaded: _LoadedProbes, run: Run, tally: Tally) -> None:
        """The last probe gets all remaining outputs, so that one too many is noticed."""
        outputs = iter(run.outputs)
        for probe in loaded.probes:
            count = None if probe is loaded.probes[-1] else len(probe.op.results)
            tally.add(judge(probe, list(islice(outputs, count)), self.model))

    def _blank(self, definition: OpDef, element: Element) -> Cell:
        return Cell(definition.name, element.name, str(self.backend), Status.SKIPPED)

    def _cell(self, factory: ProbeFactory, loaded: _LoadedProbes, packed: Run | None) -> Cell:
        """`packed` is the cell's part of the row's run. It is discarded if its fault does not show alone."""
        tally = Tally(accuracy.profiler_for(factory))
        if packed is not None:
            self._judge(loaded, packed, tally)
        differing = tally.differing
        if packed is None or (differing and not self._differs_alone(differing[0])):
            tally = Tally(accuracy.profiler_for(factory))
            self._run_alone(loaded, tally)
            if differing and not tally.differing:
                tally.notes[DIFFERED_IN_PACK] = None
        cell = self._blank(factory.definition, factory.element)
        cell = replace(cell, packed=packed is not None and not differing)
        if tally.profiler is None or tally.first is None:
            return tally.verdict(cell)
        if not tally.profiler.exhaustive and tally.first.probe is loaded.probes[0]:
            if self.exhaustive and accuracy.can_be_exhausted(factory):
                tally.profiler.exhaustive = self._try_every_input(factory, tally)
            else:
                self._search_worst_inputs(factory, tally)
        return tally.verdict(replace(cell, accuracy=tally.profiler.profile(factory)))

    def _differs_alone(self, probe: Probe) -> bool:
        tally = Tally()
        self.try_probes([probe], tally)
        return bool(tally.differing)

    def _run_alone(self, loaded: _LoadedProbes, tally: Tally) -> None:
        """If the cell's program fails, its probes run one by one, since some may still show wrong bits."""
        error = self._try(loaded, tally)
        if error is None:
            return
        first, *others = loaded.probes
        if isinstance(error, Timeout | Unavailable) or not others:
            tally.add_error(first, error)
            return
        if error_of_first := self.try_probes([first], tally):
            tally.add_error(first, error_of_first)
            return
        errors = {probe: own for probe in others if (own := self.try_probes([probe], tally))}
        for probe, own in (errors or {replace(first, label="all probes together"): error}).items():
            tally.add_error(probe, own)

    def _search_worst_inputs(self, factory: ProbeFactory, tally: Tally) -> None:
        """The probes of all rounds have the same types, so one compile serves them."""
        program, parent = None, tally.first
        for number in range(accuracy.SEARCH_ROUNDS):
            assert parent is not None
            probe = accuracy.probe_near_the_worst(factory, parent, number)
            program = program or self._load([probe]).program
            if error := self._try(_LoadedProbes([probe], program, probe.operands), tally):
                tally.add_error(probe, error)
                return
            parent = tally.last

    def _try_every_input(self, factory: ProbeFactory, tally: Tally) -> bool:
        """Returns whether all inputs were run."""
        first = next(accuracy.every_input(factory))
        program = self._load([first]).program

        def work(probe: Probe) -> list[ProbeResult] | ProbeFailure:
            return judge(probe, self.session.run(program, self.backend, probe.operands).outputs, self.model)

        try:
            with closing(self.session.each(work, accuracy.every_input(factory))) as finished:
                for results in finished:
                    tally.add(results)
        except XladiffError as error:
            tally.add_error(first, error)
            return False
        return True


def _probes(factory: ProbeFactory) -> list[Probe]:
    first, *others = probes_for(factory.definition, factory.element)
    return [accuracy.with_more_inputs(factory, first) if accuracy.has_profile(factory) else first, *others]
