"""Searches for an order of a sum's terms that gives a backend's bits, which proves a reassociation.

The spec lets each element of a result have an order of its own, so each sampled element is searched apart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array, Element
from xladiff.ir import Op
from xladiff.ops import Step, at_least_single, definition, monoids, narrow, widen
from xladiff.oracle.distances import strided_sample
from xladiff.oracle.single_op.judgement import OpJudgement

REORDERED = "other orders of its terms give these very bits, in each element that was tried"

_SAMPLED_ELEMENTS = 4
_ROUNDS = 24
_ORDERS_OF_A_HALF = 24  # of each half of the terms; a round tries every pair of orders
_MOST_SHUFFLED = 1024  # a longer sum is first cut into at most this many blocks
_MOST_FUSED = 8
# Into how many parts a narrow sum may be cut, each of which is rounded to the narrow type.
_NARROW_PARTS = (2, 4, 8, 16)


def is_reordered(step: Step, operands: Sequence[Array], judged: OpJudgement) -> bool:
    """Whether reordering the op's terms reproduces a sample of the elements that differ by rounding."""
    terms_at = definition(step.op).terms_at
    for at, result in enumerate(judged.results):
        if not result.rounded.any():
            continue
        if terms_at is None or (combine := _combining_ufunc(step.op, at)) is None:
            return False
        places = sampled_places(result.actual, result.rounded)
        for target, terms in zip(
            result.actual.flat[places], terms_at(step, operands, at, places), strict=True
        ):
            if not some_order_gives(target, widen(terms), combine, result.bound.element):
                return False
    return True


def _combining_ufunc(op: Op, result: int) -> np.ufunc | None:
    """How the op combines the terms of that result, if it only adds or only multiplies them."""
    if not op.regions:
        return np.add
    body = op.regions[-1]
    # The body of a scan returns each value twice: as an output, and to be carried on.
    kinds = monoids(replace(body, returns=body.returns[: len(body.arguments) // 2]))
    return {"add": np.add, "multiply": np.multiply}.get(kinds[result % len(kinds)]) if kinds else None


def sampled_places(result: Array, is_unequal: Array) -> Array:
    """The flat places of a few unequal elements. Large ones are taken, since fewer values are near them."""
    places = strided_sample(np.flatnonzero(is_unequal), 64)
    return places[np.argsort(-np.abs(widen(result.flat[places])))[:_SAMPLED_ELEMENTS]]


def some_order_gives(target: Array, terms: Array, combine: np.ufunc, element: Element) -> bool:
    """`terms` are exact, and `target` is one element of the backend's result."""
    if element.kind == "complex" and combine is np.add:
        parts = (np.real, np.imag)
        return all(some_order_gives(part(target), part(terms), combine, element.part) for part in parts)
    return any((narrow(totals, element) == target).any() for totals in _totals(terms, combine, element))


def _totals(terms: Array, combine: np.ufunc, element: Element) -> Iterator[Array]:
    """The results of many orders, a batch at a time. The first takes the terms one after another."""
    wide = element if element.kind == "complex" else at_least_single(element)
    rng, rounded = np.random.default_rng(0), narrow(terms, wide)
    yield widen(combine.accumulate(rounded)[-1:])
    for number in range(_ROUNDS):
        yield _shuffled_totals(terms, combine, wide, rng)
        if element is not wide:
            parts = _in_blocks(rounded, combine, _NARROW_PARTS[number % len(_NARROW_PARTS)])
            yield from (_shuffled_totals(summed, combine, element, rng) for summed in (terms, parts))


def _shuffled_totals(
    terms: Array, combine: np.ufunc, accumulator: Element, rng: np.random.Generator
) -> Array:
    """Combines two halves, each taken in several orders, and then a few unrounded terms, as FMA does."""
    fused = min(len(terms) - 1, int(rng.integers(_MOST_FUSED + 1) * rng.integers(2)))
    head, tail = np.split(terms, [len(terms) - fused])
    blocks = int(rng.integers(_MOST_SHUFFLED // 2, _MOST_SHUFFLED))
    head = rng.permutation(_in_blocks(narrow(head, accumulator), combine, blocks))
    first, second = np.split(head, [rng.integers(len(head))])
    totals = _in_several_orders(second, combine, rng)
    if len(first):
        totals = combine.outer(_in_several_orders(first, combine, rng), totals)
    for term in tail:
        totals = narrow(combine(widen(totals), term), accumulator)
    return widen(totals)


def _in_several_orders(terms: Array, combine: np.ufunc, rng: np.random.Generator) -> Array:
    orders = rng.permuted(np.tile(np.arange(len(terms)), (_ORDERS_OF_A_HALF, 1)), axis=1)
    return combine.accumulate(terms[orders], axis=1)[:, -1]


def _in_blocks(terms: Array, combine: np.ufunc, most: int) -> Array:
    """The totals of at most that many runs of neighbouring terms."""
    return combine.reduceat(terms, np.arange(0, len(terms), -(-len(terms) // most)))
