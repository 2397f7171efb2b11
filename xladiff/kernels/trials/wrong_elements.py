"""Where the wrong elements of an output are, in words."""

from collections.abc import Sequence

import numpy as np

from xladiff.base import EXACT, Array, draw, element_of
from xladiff.kernels.trials.trial import WrongElements
from xladiff.ops import narrow, widen
from xladiff.oracle import KernelAssessment, Selection

_MOST_LISTED = 3


def rounded_to(like: Array, precise: Array) -> Array:
    """The true values, correctly rounded to the type of a kernel's output."""
    element = element_of(like.dtype)
    with np.errstate(all="ignore"):
        return narrow(widen(precise), element) if element.is_inexact else precise.astype(like.dtype)


def wrong_elements(
    judged: KernelAssessment, sample: Sequence[Selection], names: Sequence[str]
) -> WrongElements:
    """Describe the elements of the worst output that are beyond rounding."""
    at, index = judged.output, judged.index
    found, precise, mask = judged.found[at], judged.precise[at], judged.beyond[at]
    indices = [np.asarray(kept or range(size)) for kept, size in zip(sample[at], found.shape, strict=True)]
    where = [int(each[place]) for each, place in zip(indices, index, strict=True)]
    element = element_of(found.dtype)
    digits = 4 if element.bits <= 16 else {32: 8, 64: 17}[element.part.bits]
    gives, wanted = (
        f"{widen(x)[index]:.{digits}g}" if element.is_inexact else str(x[index]) for x in (found, precise)
    )
    example = f"at {where} it gives {gives}, and the reference {wanted}"
    picture = draw(found, np.where(mask, rounded_to(found, precise), found), EXACT, at)
    count = int(np.count_nonzero(mask))
    return WrongElements(names[at], count, mask.size, _place(mask, indices), example, picture)


def _place(mask: Array, indices: Sequence[Array]) -> str:
    """Where the mask is set, as in "the last 3 rows". It is empty if no axis shows a pattern."""
    if mask.all():
        return "every element"
    phrases = []
    for axis, judged in enumerate(indices):
        is_wrong = np.asarray(mask.any(axis=tuple(other for other in range(mask.ndim) if other != axis)))
        if phrase := _pattern(is_wrong, judged, _noun(axis, mask.ndim), int(np.count_nonzero(mask))):
            phrases.append(f"{phrase} of axis {axis}" if axis < mask.ndim - 2 else phrase)
    return ", ".join(phrases)


def _noun(axis: int, rank: int) -> str:
    return "element" if rank == 1 else {1: "column", 2: "row"}.get(rank - axis, "slice")


def _pattern(is_wrong: Array, judged: Array, noun: str, elements: int) -> str:
    """The pattern along one axis. `elements` is the number of wrong elements in the whole output."""
    wrong, places = judged[is_wrong], np.flatnonzero(is_wrong)
    if is_wrong.all() or not wrong.size:
        return ""
    first, last = int(wrong[0]), int(wrong[-1])
    if places[-1] - places[0] + 1 == len(places):
        count = f"{last - first + 1:,} {noun}s" if last > first else noun
        if is_wrong[-1] or is_wrong[0]:
            # In a sample, the true edge lies somewhere between two of its indices.
            beside = judged[places[0] - 1] if is_wrong[-1] else judged[places[-1] + 1]
            is_vague = beside not in (first - 1, last + 1)
            phrase = f"the {'last' if is_wrong[-1] else 'first'} {count}"
            return f"at least {phrase}" if is_vague else phrase
        return f"{noun}s {first:,} to {last:,}" if last > first else f"{noun} {first:,}"
    steps = np.diff(wrong)
    if len(wrong) >= _MOST_LISTED and (steps == steps[0]).all():
        return f"one {noun} in {steps[0]:,}, from {noun} {first:,}"
    if len(wrong) <= _MOST_LISTED:
        return f"{noun}s {', '.join(map(str, wrong[:-1]))} and {last}"
    # A stretch without errors at the start is named only if chance is very unlikely to explain it.
    return f"{noun}s from {first:,} on" if (1 - places[0] / len(judged)) ** elements < 1e-6 else ""


def describe_sample(outputs: Sequence[Array], sample: Sequence[Selection]) -> str:
    """How much of the largest sampled output was judged, as in "32x64 of 8192x8192"."""
    cut = [(output, selection) for output, selection in zip(outputs, sample, strict=True) if any(selection)]
    if not cut:
        return ""
    output, selection = max(cut, key=lambda pair: pair[0].size)
    kept = (size if each is None else len(each) for size, each in zip(output.shape, selection, strict=True))
    return f"{'x'.join(map(str, kept))} of {'x'.join(map(str, output.shape))}"
