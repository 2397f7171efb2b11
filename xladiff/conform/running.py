"""Running the cells of one row on one backend."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from xladiff.base.errors import InternalError, Timeout, Unavailable, Unsupported, XladiffError
from xladiff.base.values.types import Array
from xladiff.checking.sweeps.packing import DIFFERED_IN_PACK, packed_runs
from xladiff.conform import accuracy
from xladiff.conform.probe import Probe, testcase_of
from xladiff.conform.probes import probes_for
from xladiff.conform.probes.building import ProbeFactory
from xladiff.conform.results import Cell
from xladiff.conform.table import TableRow
from xladiff.conform.tally import Outcome, Tally
from xladiff.model.backend import BackendSpec
from xladiff.model.program import Program, Source
from xladiff.model.run import Run
from xladiff.model.verdict import Status
from xladiff.ops.definition import Role
from xladiff.oracle import FloatModel
from xladiff.runtime.float_models import float_model
from xladiff.runtime.session import Session
from xladiff.runtime.workers.pool import Cancelled

# A probe that overwrites its worker's memory can hang a later one, which a new worker then runs in no time.
_FIRST_TRY_SECONDS = 20


@dataclass(frozen=True, eq=False)
class Loaded:
    probes: Sequence[Probe]
    program: Program
    inputs: tuple[Array, ...]

    def split(self, outputs: Sequence[Array]) -> Iterator[tuple[Probe, Sequence[Array]]]:
        """The last probe gets all that is left, so that an output too many is noticed."""
        rest = iter(outputs)
        for probe in self.probes:
            yield probe, list(rest if probe is self.probes[-1] else islice(rest, len(probe.op.results)))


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
            self._check_backend(row)
            members = [self.load(_probes(make)) for make in factories]
            timeout = min(self.session.settings.timeout, _FIRST_TRY_SECONDS)
            runs = packed_runs(self.session, members, self.backend, timeout=timeout)
            pairs = zip(factories, members, strict=True)
            return [self._cell(make, loaded, runs.get(loaded)) for make, loaded in pairs]
        except Cancelled:
            raise
        except Exception as error:
            known = error if isinstance(error, XladiffError) else InternalError.of(error)
            return [
                replace(self._blank(make), status=Status.of_error(known), message=known.message)
                for make in factories
            ]

    def interrupted(self, row: TableRow) -> list[Cell]:
        blanks = (self._blank(ProbeFactory(row.definition, element)) for element in row.elements)
        return [replace(cell, message="the run was interrupted") for cell in blanks]

    def _check_backend(self, row: TableRow) -> None:
        """A verdict on an op that the backend never sees would be one on xladiff's own unsharding."""
        partitions = self.session.profile(self.backend).partitions
        if row.definition.role is Role.COLLECTIVE and (
            not partitions or self.backend.eager or self.backend.unsharded
        ):
            raise Unsupported("xladiff takes collectives out of a module before this backend gets it")

    def load(self, probes: Sequence[Probe]) -> Loaded:
        testcase = testcase_of(probes)
        return Loaded(probes, self.session.load(Source.of_text(testcase.text), self.backend), testcase.inputs)

    def attempt(self, loaded: Loaded, tally: Tally) -> XladiffError | None:
        try:
            run = self._run_with_a_second_try(loaded)
        except XladiffError as error:
            return error
        _count(loaded, run, tally)
        return None

    def _run_with_a_second_try(self, loaded: Loaded) -> Run:
        if self.session.settings.timeout > _FIRST_TRY_SECONDS:
            with suppress(Timeout):
                return self.session.run(loaded.program, self.backend, loaded.inputs, 1, _FIRST_TRY_SECONDS)
        return self.session.run(loaded.program, self.backend, loaded.inputs)

    def _blank(self, make: ProbeFactory) -> Cell:
        return Cell(make.definition.name, make.element.name, str(self.backend), Status.SKIPPED)

    def _tally(self, make: ProbeFactory) -> Tally:
        has_profile = accuracy.has_profile(make.definition, make.element)
        return Tally(self.model, accuracy.Profiler(not accuracy.is_searched(make)) if has_profile else None)

    def _cell(self, make: ProbeFactory, loaded: Loaded, run: Run | None) -> Cell:
        tally = self._tally(make)
        if run is not None:
            _count(loaded, run, tally)
        differing = tally.differing
        if run is None or (differing and not self._differs_alone(differing[0])):
            tally = self._tally(make)
            self._run_alone(loaded, tally)
            if differing and not tally.differing:
                tally.note(DIFFERED_IN_PACK)
        cell = replace(self._blank(make), packed=run is not None and not differing)
        if tally.profiler is None or tally.first is None:
            return tally.verdict(cell)
        if accuracy.is_searched(make) and tally.first.probe is loaded.probes[0]:
            if self.exhaustive and accuracy.can_be_exhausted(make):
                tally.profiler.exhaustive = self._try_every_input(make, tally)
            else:
                self._search(make, tally)
        return tally.verdict(replace(cell, profile=tally.profiler.profile(make)))

    def _differs_alone(self, probe: Probe) -> bool:
        tally = Tally(self.model, None)
        self.attempt(self.load([probe]), tally)
        return bool(tally.differing)

    def _run_alone(self, loaded: Loaded, tally: Tally) -> None:
        """Where only some probes cannot run, the others may still show wrong bits."""
        error = self.attempt(loaded, tally)
        if error is None:
            return
        first, *others = loaded.probes
        if isinstance(error, Timeout | Unavailable) or not others:
            tally.add_error(first, error)
        elif own := self.attempt(self.load([first]), tally):
            tally.add_error(first, own)
        elif not self._run_apart(others, tally):
            tally.add_error(replace(first, label="all probes together"), error)

    def _run_apart(self, probes: Sequence[Probe], tally: Tally) -> bool:
        """Whether any failed."""
        errors = [(probe, error) for probe in probes if (error := self.attempt(self.load([probe]), tally))]
        for probe, error in errors:
            tally.add_error(probe, error)
        return bool(errors)

    def _search(self, make: ProbeFactory, tally: Tally) -> None:
        loaded = None
        for number in range(accuracy.SEARCH_ROUNDS):
            parent = tally.last if number else tally.first
            assert parent is not None
            probe = accuracy.next_probe(make, parent, number)
            loaded = Loaded([probe], (loaded or self.load([probe])).program, probe.operands)
            if error := self.attempt(loaded, tally):
                return tally.add_error(probe, error)
        return None

    def _try_every_input(self, make: ProbeFactory, tally: Tally) -> bool:
        """Whether it got through."""
        first = next(accuracy.every_input(make))
        program = self.load([first]).program

        def work(probe: Probe) -> tuple[Probe, Outcome]:
            return probe, tally.judged(probe, self.session.run(program, self.backend, probe.operands).outputs)

        try:
            with closing(self.session.each(work, accuracy.every_input(make))) as finished:
                for probe, results in finished:
                    tally.add(probe, results)
        except XladiffError as error:
            tally.add_error(first, error)
            return False
        return True


def _probes(make: ProbeFactory) -> list[Probe]:
    first, *others = probes_for(make.definition, make.element)
    return [
        accuracy.extended(make, first) if accuracy.has_profile(make.definition, make.element) else first,
        *others,
    ]


def _count(loaded: Loaded, run: Run, tally: Tally) -> None:
    for probe, outputs in loaded.split(run.outputs):
        tally.add(probe, tally.judged(probe, outputs))
