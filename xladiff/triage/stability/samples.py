"""One element of one execution, as a report shows it."""

from collections.abc import Callable

import numpy as np

from xladiff.auditing import Finding, Place, preview
from xladiff.base import Array, Element, Mismatch, Rounding, format_number
from xladiff.ir import Op
from xladiff.ops import Role, format_of, narrow
from xladiff.triage.stability.runs.arithmetic import role_of
from xladiff.triage.stability.runs.trails import Site

Numbering = Callable[[Op], int]  # an op's number in the audit


def sample_finding(site: Site, evidence: str, number: Numbering) -> Finding:
    """A finding whose element has the rounded result, and the true value in the same type."""
    execution, value = site.execution, site.whole
    operands = [each.rounded for each in execution.operands]
    if role_of(site.op) is Role.ELEMENTWISE:
        shown = tuple(format_number(np.asarray(x.flat[site.index if x.ndim else 0])) for x in operands)
    else:
        shown = tuple(map(preview, operands))
    true = narrow(value.precise, value.element) if value.element.is_inexact else value.precise
    are_nan = (true != true) & (value.rounded != value.rounded)  # one NaN is as good as another
    return Finding(
        Place.of(execution.owner),
        Rounding.WITHIN,
        evidence=evidence,
        operands=shown,
        element=Mismatch.at(site.index, value.rounded, np.where(are_nan, value.rounded, true)),
        number=number(execution.owner),
        trips=execution.trips,
    )


def short(number: Array | float) -> str:
    """The number with three digits. It may be a long double, past the range of a Python float."""
    number = np.asarray(number).reshape(-1)[0]
    if np.iscomplexobj(number):
        return f"({short(number.real)}, {short(number.imag)})"
    if isinstance(number, np.longdouble) and number and not 1e-300 < abs(number) < 1e300:
        return np.format_float_scientific(number, precision=2, trim="-")
    return f"{float(number):,.0f}" if 999 < abs(float(number)) < 1e6 else f"{float(number):.3g}"


def overflow_in_words(true: Array, element: Element) -> str:
    return f"the true value is {short(true)}, and {element} ends at {short(format_of(element).greatest)}"
