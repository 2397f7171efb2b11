"""Where the wrong elements of an output are, in words."""

from collections.abc import Sequence

import numpy as np

from xladiff.base.compare.picture import draw
from xladiff.base.compare.tolerance import EXACT
from xladiff.base.values.types import Array, element_of
from xladiff.kernels.trials.trial import WrongElements
from xladiff.ops.precision import narrow, widen
from xladiff.oracle.kernels.kernel_envelope import KernelAssessment
from xladiff.oracle.kernels.sampled_graph import Selection

_MOST_LISTED = 3


def wrong_elements(
    judged: KernelAssessment, sample: Sequence[Selection], names: Sequence[str]
) -> WrongElements:
    at, index = judged.assessment.output, judged.assessment.index
    found, precise, mask = judged.found[at], judged.precise[at], judged.assessment.beyond[at]
    indices = [np.asarray(kept or range(size)) for kept, size in zip(sample[at], found.shape, strict=True)]
    element = element_of(found.dtype)
    with np.errstate(all="ignore"):
        right = narrow(widen(precise), element) if element.is_inexact else precise.astype(found.dtype)
    where = [int(each[place]) for each, place in zip(indices, index, strict=True)]
    digits = 4 if element.bits <= 16 else 8 if element.part.bits == 32 else 17
    gives, wanted = (
        f"{widen(x)[index]:.{digits}g}" if element.is_inexact else str(x[index]) for x in (found, precise)
    )
    example = f"at {where} it gives {gives}, and the reference {wanted}"
    picture = draw(found, np.where(mask, right, found), EXACT, at)
    return WrongElements(
        names[at], int(np.count_nonzero(mask)), mask.size, _place(mask, indices), example, picture
    )


def _place(mask: Array, indices: Sequence[Array]) -> str:
    """Empty if the wrong elements have no pattern along any axis."""
    if mask.all():
        return "every element"
    phrases = []
    for axis, known in enumerate(indices):
        is_wrong = np.asarray(mask.any(axis=tuple(other for other in range(mask.ndim) if other != axis)))
        if phrase := _pattern(is_wrong, known, _noun(axis, mask.ndim), int(np.count_nonzero(mask))):
            phrases.append(phrase + f" of axis {axis}" * (axis < mask.ndim - 2))
    return ", ".join(phrases)


def _noun(axis: int, rank: int) -> str:
    return "element" if rank == 1 else {1: "column", 2: "row"}.get(rank - axis, "slice")


def _pattern(is_wrong: Array, known: Array, noun: str, elements: int) -> str:
    wrong, places = known[is_wrong], np.flatnonzero(is_wrong)
    if is_wrong.all() or not wrong.size:
        return ""
    first, last = int(wrong[0]), int(wrong[-1])
    if places[-1] - places[0] + 1 == len(places):
        count = f"{last - first + 1:,} {noun}s" if last > first else noun
        if is_wrong[-1] or is_wrong[0]:
            # In a sample, the true edge lies somewhere between two of its indices.
            beside = known[places[0] - 1] if is_wrong[-1] else known[places[-1] + 1]
            is_vague = beside not in (first - 1, last + 1)
            return "at least " * is_vague + f"the {'last' if is_wrong[-1] else 'first'} {count}"
        return f"{noun}s {first:,} to {last:,}" if last > first else f"{noun} {first:,}"
    steps = np.diff(wrong)
    if len(wrong) >= _MOST_LISTED and (steps == steps[0]).all():
        return f"one {noun} in {steps[0]:,}, from {noun} {first:,}"
    if len(wrong) <= _MOST_LISTED:
        return f"{noun}s {', '.join(map(str, wrong[:-1]))} and {last}"
    # Scattered errors leave a stretch at the start free only by chance, unless they are many.
    return f"{noun}s from {first:,} on" if (1 - places[0] / len(known)) ** elements < 1e-6 else ""


def describe_sample(outputs: Sequence[Array], sample: Sequence[Selection]) -> str:
    """Of the largest output that was sampled."""
    cut = [(output, selection) for output, selection in zip(outputs, sample, strict=True) if any(selection)]
    if not cut:
        return ""
    output, selection = max(cut, key=lambda pair: pair[0].size)
    kept = (size if each is None else len(each) for size, each in zip(output.shape, selection, strict=True))
    return f"{'x'.join(map(str, kept))} of {'x'.join(map(str, output.shape))}"
