"""A failing cell as a case, which `sweep`, `explain` and `reduce` take."""

import hashlib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from xladiff.base import Array, Tolerance, Unsupported, element_named, inline_spec, writing_folder
from xladiff.cases import files_of_case, write_found_case
from xladiff.conform.cell import Cell
from xladiff.conform.judgement import expected_results
from xladiff.conform.probe import Probe, testcase_of
from xladiff.conform.probes import probes_for
from xladiff.conform.runner import RowRunner
from xladiff.conform.tally import Tally
from xladiff.model import Status, Testcase
from xladiff.ops import SpecFreedom, definition
from xladiff.oracle import evaluate

_MOST_ELEMENTS = 8
_MOST_INLINE = 1000  # elements on a command line
_LONGEST_SHOWN_MODULE = 20_000  # characters
_FREEDOMS_BY_WORD = {
    "nan-payload": {SpecFreedom.NAN},
    "rounding": {SpecFreedom.ROUNDING, SpecFreedom.ORDER, SpecFreedom.APPROXIMATE, SpecFreedom.SUBNORMAL},
}


def with_reproducer(runner: RowRunner, cell: Cell) -> Cell:
    """The cell with a module that reproduces its failure. The module's last line is the command to run it."""
    if not cell.failing:
        return cell
    # Only wrong bits are worth shrinking, since a program that crashes or hangs may take long to fail.
    probes = _smallest_failing(runner, cell) if cell.status is Status.DIFFERS else cell.failing[:1]
    testcase, expected = testcase_of(probes), _goldens(runner, probes)
    words = ["conform", "-b", cell.backend, "--op", cell.op, "--type", cell.type, "-o", "cases"]
    module = testcase.text.rstrip() + "\n" if len(testcase.text) <= _LONGEST_SHOWN_MODULE else ""
    if module and expected is not None and sum(x.size for x in (*testcase.inputs, *expected)) <= _MOST_INLINE:
        allowed = Tolerance(allow=tuple(_allowed(testcase))).as_arguments()
        values = [*map(inline_spec, testcase.inputs), "--", *map(inline_spec, expected)]
        words = ["check", *allowed, cell.backend, "model.mlir", "main", *values]
    return replace(cell, reproducer=f"{module}// {shlex.join(['xladiff', *words])}")


def write_case(runner: RowRunner, cell: Cell, corpus: Path) -> Path:
    """Write the failing cell as a case below `corpus`, and return its folder."""
    probes = _smallest_failing(runner, cell)
    testcase, folder = testcase_of(probes), corpus / _folder_name(cell)
    expected, description = _goldens(runner, probes), f"{cell.name} on {cell.backend}: {cell.message}"
    if expected is None:
        expected = [np.zeros(value.type.shape, value.type.element.dtype) for value in testcase.main.returns]
        description += " The goldens are only zeros."
    identity = runner.session.identity(runner.backend)
    allowed = _allowed(testcase)
    keys = {
        "description": description,
        "tags": ["conform"],
        "tolerance": {"allow": allowed} if allowed else {},
        "provenance": {"version": identity.version, "device": identity.device},
    }
    with writing_folder(folder, files_of_case(folder, "conform").__contains__) as draft:
        write_found_case(draft, testcase.text, testcase.inputs, expected, keys)
    return folder


def _folder_name(cell: Cell) -> str:
    digest = hashlib.sha256(ascii(cell.backend).encode()).hexdigest()[:6]
    backend = cell.backend if cell.backend.isalnum() else f"{cell.backend[:24]}-{digest}"
    return re.sub(r"[^a-z0-9_]+", "-", f"{cell.op.removeprefix('stablehlo.')}-{cell.type}-{backend}".lower())


def _smallest_failing(runner: RowRunner, cell: Cell) -> Sequence[Probe]:
    """One probe that fails as the cell does, or else all of the cell's."""
    for probe in _candidates(runner, cell):
        tally = Tally()
        error = runner.try_probes([probe], tally)
        fails_alike = bool(tally.differing) if error is None else Status.of_error(error) is cell.status
        if fails_alike:
            return [probe]
    return probes_for(definition(cell.failing[0].op), element_named(cell.type))


def _candidates(runner: RowRunner, cell: Cell) -> Iterator[Probe]:
    """The failing probes. One that works element by element is first cut down to its wrong elements."""
    if cell.status is Status.TIMEOUT:
        return
    for probe in cell.failing:
        can_be_cut = cell.status is Status.DIFFERS and definition(probe.op).is_elementwise
        if can_be_cut and (positions := _wrong_positions(runner, probe)):
            operands = [x.reshape(-1)[positions] for x in np.broadcast_arrays(*probe.operands)]
            yield probe.with_operands(operands, (len(positions),))
            # A fault in vectorized code may show only at the original length.
            shape = probe.op.result.type.shape
            yield probe.with_operands([np.resize(x, shape) for x in operands], shape)
        yield probe


def _wrong_positions(runner: RowRunner, probe: Probe) -> list[int]:
    tally = Tally()
    runner.try_probes([probe], tally)
    return np.flatnonzero(tally.first.judgement.wrong)[:_MOST_ELEMENTS].tolist() if tally.first else []


def _goldens(runner: RowRunner, probes: Sequence[Probe]) -> list[Array] | None:
    try:
        return [array for probe in probes for array in expected_results(probe, runner.model)]
    except Unsupported:
        return None


def _allowed(testcase: Testcase) -> list[str]:
    """The words of `--allow` that a right compiler may need to pass."""
    try:
        taken = set().union(*evaluate(testcase.graph, testcase.inputs).freedoms.values())
    except Unsupported:
        return []
    return [word for word, freedoms in _FREEDOMS_BY_WORD.items() if not taken.isdisjoint(freedoms)]
