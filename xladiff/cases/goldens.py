"""Reading the goldens of a case whose module is not at hand."""

from xladiff.base.values.specs import read_spec
from xladiff.base.values.types import Array
from xladiff.model.case import Case


def read_goldens(case: Case) -> tuple[Array, ...]:
    """For those that xladiff wrote, which bring their own types."""
    givens = (given for spec in case.expected for given in read_spec(str(spec), case.folder, golden=True))
    return tuple(given.array for given in givens)
