"""Reading the goldens of a case whose module is not at hand."""

from collections.abc import Iterable
from pathlib import Path

from xladiff.base.values.specs import read_spec
from xladiff.base.values.types import Array
from xladiff.model.case import Case


def read_goldens(case: Case) -> tuple[Array, ...]:
    return read_values(case.expected, case.folder)


def read_values(specs: Iterable[object], folder: Path) -> tuple[Array, ...]:
    """For those that xladiff wrote, which bring their own types."""
    givens = (given for spec in specs for given in read_spec(str(spec), folder, golden=True))
    return tuple(given.array for given in givens)
