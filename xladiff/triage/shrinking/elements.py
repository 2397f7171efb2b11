"""Plainer data: i32 and f32 where the fault needs no other type, and one number in place of many."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array, Element
from xladiff.ir.editing import retyped
from xladiff.ir.graph import Op
from xladiff.model.features import plain_element, unusual_elements
from xladiff.model.testcase import Testcase
from xladiff.oracle.causes import Cause
from xladiff.triage.shrinking.search import Search

_MOST_OPS = 12
_ELEMENTS_TRIED = 6


def plain_types(search: Search) -> None:
    """Not for a difference in rounding, which is another one in every type."""
    if len(search.testcase.main.ops) <= _MOST_OPS and search.best.symptom.cause in (
        None,
        Cause.MISCOMPILE,
        Cause.CRASH,
    ):
        search.exhaust(
            lambda s: (_with_plain(s.testcase, each) for each in unusual_elements(s.testcase.graph))
        )


def _with_plain(testcase: Testcase, odd: Element) -> Testcase:
    plain = plain_element(odd)

    def cast(array: Array) -> Array:
        if array.dtype != odd.dtype:
            return array
        with np.errstate(all="ignore"):
            if not odd.is_integer:
                return array.astype(plain.dtype)
            # The limits of a type are the initial values of reductions, and stay limits.
            wide, (low, high) = array.astype(np.float64), plain.limits
            wide = np.where(
                (wide == odd.limits[0]) & (wide < 0), low, np.where(wide == odd.limits[1], high, wide)
            )
            return np.asarray(np.clip(wide, low, high)).astype(plain.dtype)

    def fix(op: Op) -> Op:
        kept = {name: text for name, text in op.attributes.items() if "SIGNED>" not in text}
        return replace(op, attributes=kept, literal=None if op.literal is None else cast(op.literal))

    graph = retyped(
        testcase.graph, lambda v: replace(v.type, element=plain) if v.type.element is odd else v.type, fix
    )
    return Testcase(graph, tuple(map(cast, testcase.inputs)))


def splat_inputs(search: Search) -> None:
    """The inputs of one shape take the numbers that they have at one place, everywhere."""

    def candidates(search: Search) -> Iterator[Testcase]:
        inputs, mask = search.testcase.inputs, search.best.symptom.mask
        for shape in dict.fromkeys(array.shape for array in inputs if array.size > 1):
            alike = [array for array in inputs if array.shape == shape]
            places = np.flatnonzero(mask if mask is not None and mask.shape == shape else alike[0])
            for at in places[:: max(1, len(places) // _ELEMENTS_TRIED)][:_ELEMENTS_TRIED]:
                splats = (np.full_like(x, x.flat[at]) if x.shape == shape else x for x in inputs)
                yield replace(search.testcase, inputs=tuple(splats))

    if len(search.testcase.main.ops) <= _MOST_OPS:
        search.exhaust(candidates)
