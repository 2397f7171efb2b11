"""Where the outcomes of a row of releases change, found by running few of them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def find_changes(
    items: Sequence[Item], outcome: Callable[[Item], Hashable | None]
) -> list[tuple[Item, Item]]:
    """The pairs of neighbours whose outcomes differ. Items with the outcome None cannot run, and are skipped.

    `outcome` should cache its answers. No change is looked for between two items with equal outcomes.
    """

    def first_that_runs(places: Sequence[int]) -> int | None:
        return next((at for at in places if outcome(items[at]) is not None), None)

    def between(low: int, high: int) -> Iterator[tuple[Item, Item]]:
        if outcome(items[low]) == outcome(items[high]):
            return
        middle = first_that_runs(sorted(range(low + 1, high), key=lambda at: abs(2 * at - low - high)))
        if middle is None:
            yield items[low], items[high]
        else:
            yield from between(low, middle)
            yield from between(middle, high)

    low, high = first_that_runs(range(len(items))), first_that_runs(range(len(items))[::-1])
    return [] if low is None or high is None else list(between(low, high))
