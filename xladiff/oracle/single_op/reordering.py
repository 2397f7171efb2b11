"""Searches for an order of a sum's terms that gives a backend's bits, which proves a reassociation.

The spec lets each element of a result have an order of its own, so each sampled element is searched apart.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from xladiff.base.values.types import Array, Element
from xladiff.ops.precision import at_least_single, narrow, widen

REORDERED = "other orders of its terms give these very bits, in each element that was tried"
NO_ORDER_FOUND = "it is within its bound, but no order of its terms that was tried gives its bits"

_SAMPLED_ELEMENTS = 4
_ROUNDS = 24
_ORDERS_OF_A_HALF = 24  # a round tries every pair of them
_MOST_SHUFFLED = 1024  # a longer sum is first cut into this many blocks
_MOST_FUSED = 8
# Into how many parts a narrow sum may be cut, each of which is rounded to the narrow type.
_NARROW_PARTS = (2, 4, 8, 16, _MOST_SHUFFLED)


def sampled_places(result: Array, is_unequal: Array) -> Array:
    """The flat places of a few unequal elements. Large ones are taken, since fewer values are near them."""
    places = np.flatnonzero(is_unequal)
    places = places[:: places.size // 64 + 1]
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
    rng = np.random.default_rng(0)
    yield widen(combine.accumulate(narrow(terms, wide))[-1:])
    for _ in range(_ROUNDS):
        yield _shuffled_totals(terms, combine, wide, rng)
    for parts in _NARROW_PARTS * (_ROUNDS // 4) if element is not wide else ():
        yield _shuffled_totals(_in_blocks(narrow(terms, wide), combine, parts), combine, element, rng)


def _shuffled_totals(
    terms: Array, combine: np.ufunc, accumulator: Element, rng: np.random.Generator
) -> Array:
    """Combines two halves, each taken in several orders, and then a few unrounded terms, as FMA does."""
    fused = min(len(terms) - 1, int(rng.integers(_MOST_FUSED + 1) * rng.integers(2)))
    head, tail = np.split(terms, [len(terms) - fused])
    head = rng.permutation(_in_blocks(narrow(head, accumulator), combine, _MOST_SHUFFLED))
    halves = [half for half in np.split(head, [rng.integers(len(head))]) if len(half)]
    totals = _joined([_in_several_orders(half, combine, rng) for half in halves], combine)
    for term in tail:
        totals = narrow(combine(widen(totals), term), accumulator)
    return widen(totals)


def _in_several_orders(terms: Array, combine: np.ufunc, rng: np.random.Generator) -> Array:
    orders = rng.permuted(np.tile(np.arange(len(terms)), (_ORDERS_OF_A_HALF, 1)), axis=1)
    return combine.accumulate(terms[orders], axis=1)[:, -1]


def _joined(halves: Sequence[Array], combine: np.ufunc) -> Array:
    return combine.outer(*halves).reshape(-1) if len(halves) > 1 else halves[0]


def _in_blocks(terms: Array, combine: np.ufunc, most: int) -> Array:
    """The totals of at most that many runs of neighbouring terms."""
    return combine.reduceat(terms, np.arange(0, len(terms), -(-len(terms) // most)))
