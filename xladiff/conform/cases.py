"""A failing cell as a case, which `sweep`, `explain` and `reduce` take."""

import hashlib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from xladiff import __version__
from xladiff.base.compare.tolerance import Tolerance
from xladiff.base.errors import Unsupported, XladiffError
from xladiff.base.files import write_file, writing_folder
from xladiff.base.values.specs import inline_spec
from xladiff.base.values.types import Array, element_named
from xladiff.cases.case_file import CASE_FILE, FORMAT
from xladiff.cases.case_writer import files_of_case, format_table, write_values
from xladiff.conform.judging import bounds_of, operands_by_element, right_results
from xladiff.conform.probe import Probe, testcase_of
from xladiff.conform.probes import probes_for
from xladiff.conform.results import Cell
from xladiff.conform.running import RowRunner
from xladiff.conform.tally import Tally
from xladiff.model.testcase import Testcase
from xladiff.model.verdict import Status
from xladiff.ops.registry import definition
from xladiff.oracle import SpecFreedom, evaluate

_MOST_ELEMENTS = 8
_MOST_INLINE, _LONGEST_SHOWN_MODULE = 1000, 20_000  # elements, and characters
_NEEDED_FOR = {
    "nan-payload": {SpecFreedom.NAN},
    "rounding": {SpecFreedom.ROUNDING, SpecFreedom.ORDER, SpecFreedom.APPROXIMATE, SpecFreedom.SUBNORMAL},
}


def with_reproducer(runner: RowRunner, cell: Cell) -> Cell:
    """With a module that fails as the cell does, and in its last line the command that runs it."""
    # Without wrong bits, a smaller program is not worth another compile, which may take long to fail.
    probes = _smallest_failing(runner, cell) if cell.status is Status.DIFFERS else cell.failing[:1]
    testcase, expected = testcase_of(probes), _goldens(runner, probes)
    words = ["conform", "-b", cell.backend, "--op", cell.op, "--type", cell.type, "-o", "cases"]
    module = testcase.text.rstrip() + "\n" if len(testcase.text) <= _LONGEST_SHOWN_MODULE else ""
    if (
        module
        and expected is not None
        and sum(each.size for each in (*testcase.inputs, *expected)) <= _MOST_INLINE
    ):
        allowed = Tolerance(allow=tuple(_allowed(testcase))).as_arguments()
        values = [*map(inline_spec, testcase.inputs), "--", *map(inline_spec, expected)]
        words = ["check", *allowed, cell.backend, "model.mlir", "main", *values]
    return replace(cell, reproducer=f"{module}// {shlex.join(['xladiff', *words])}")


def _smallest_failing(runner: RowRunner, cell: Cell) -> Sequence[Probe]:
    failing = (each for each in _candidates(runner, cell) if _fails_alike(runner, each, cell))
    return next(failing, None) or probes_for(definition(cell.failing[0].op), element_named(cell.type))


def write_case(runner: RowRunner, cell: Cell, corpus: Path) -> Path:
    probes = _smallest_failing(runner, cell)
    testcase, folder = testcase_of(probes), corpus / _folder_name(cell)
    expected, description = _goldens(runner, probes), f"{cell.name} on {cell.backend}: {cell.message}"
    if expected is None:
        expected = [np.zeros(value.type.shape, value.type.element.dtype) for value in testcase.main.returns]
        description += " The goldens are only zeros."
    identity = runner.session.identity(runner.backend)
    with writing_folder(folder, files_of_case(folder, "conform").__contains__) as draft:
        table = {
            "format": FORMAT,
            "description": description,
            "tags": ["conform"],
            "inputs": write_values(testcase.inputs, draft, "in"),
            "expected": write_values(expected, draft, "want"),
            "tolerance": {"allow": allowed} if (allowed := _allowed(testcase)) else {},
            "provenance": {"xladiff": __version__, "version": identity.version, "device": identity.device},
        }
        write_file(draft / "model.mlir", testcase.text)
        write_file(draft / CASE_FILE, format_table(table))
    return folder


def _folder_name(cell: Cell) -> str:
    digest = hashlib.sha256(ascii(cell.backend).encode()).hexdigest()[:6]
    backend = cell.backend if cell.backend.isalnum() else f"{cell.backend[:24]}-{digest}"
    return re.sub(r"[^a-z0-9_]+", "-", f"{cell.op.removeprefix('stablehlo.')}-{cell.type}-{backend}".lower())


def _candidates(runner: RowRunner, cell: Cell) -> Iterator[Sequence[Probe]]:
    """The smallest first. Where an op works element by element, only the wrong elements are kept."""
    if cell.status is Status.TIMEOUT:
        return
    for probe in cell.failing:
        places = _wrong_places(runner, probe) if cell.status is Status.DIFFERS else []
        if places and definition(probe.op).is_elementwise:
            operands, shape = (
                [each.reshape(-1) for each in operands_by_element(probe)],
                probe.op.result.type.shape,
            )
            yield [probe.retyped([each[places] for each in operands], (len(places),))]
            # A fault of vector code needs the whole length.
            yield [probe.retyped([np.resize(each[places], shape) for each in operands], shape)]
        yield [probe]


def _wrong_places(runner: RowRunner, probe: Probe) -> list[int]:
    loaded = runner.load([probe])
    try:
        outputs = runner.session.run(loaded.program, runner.backend, loaded.inputs).outputs
    except XladiffError:
        return []
    results = Tally(runner.model, None).judged(probe, outputs)
    return [] if isinstance(results, tuple) else np.flatnonzero(results[0].wrong)[:_MOST_ELEMENTS].tolist()


def _fails_alike(runner: RowRunner, probes: Sequence[Probe], cell: Cell) -> bool:
    tally = Tally(runner.model, None)
    error = runner.attempt(runner.load(probes), tally)
    return Status.of_error(error) is cell.status if error else bool(tally.differing)


def _goldens(runner: RowRunner, probes: Sequence[Probe]) -> list[Array] | None:
    try:
        with np.errstate(all="ignore"):
            return [each for probe in probes for each in right_results(probe, bounds_of(probe, runner.model))]
    except Unsupported:
        return None


def _allowed(testcase: Testcase) -> list[str]:
    """What a right compiler may need to pass."""
    try:
        taken = set().union(*evaluate(testcase.graph, testcase.inputs).freedoms.values())
    except Unsupported:
        return []
    return [word for word, freedoms in _NEEDED_FOR.items() if not taken.isdisjoint(freedoms)]
