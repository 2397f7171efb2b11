"""Which elements of an output fail, as runs of flat positions that a later sweep can compare with."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from xladiff.base.values.types import Array

_MOST_RUNS = 1000


class RunCollector:
    """Collects the runs of a mask from its pieces, in order. It gives up if there are too many."""

    def __init__(self) -> None:
        self._edges: list[int] | None = []  # where each run starts and stops

    def add(self, start: int, mask: Array) -> None:
        if self._edges is None:
            return
        edges = start + np.flatnonzero(np.diff(mask, prepend=False, append=False))
        if self._edges and self._edges[-1] == edges[0]:  # the last run goes on in this piece
            self._edges, edges = self._edges[:-1], edges[1:]
        is_too_many = len(self._edges) + len(edges) > 2 * _MOST_RUNS
        self._edges = None if is_too_many else self._edges + edges.tolist()

    def spelled(self) -> str | None:
        """The runs as in `0:4,9:10`, or None if there were too many."""
        if self._edges is None:
            return None
        return ",".join(
            f"{start}:{stop}" for start, stop in zip(self._edges[::2], self._edges[1::2], strict=True)
        )


def runs_of(mask: Array) -> str | None:
    """The runs of a whole mask, as `RunCollector.spelled` returns them."""
    runs = RunCollector()
    if mask.any():
        runs.add(0, mask.reshape(-1))
    return runs.spelled()


def parse_runs(spelled: str | None) -> list[range] | None:
    if spelled is None:
        return None
    return [range(*map(int, run.split(":"))) for run in spelled.split(",") if run]


def all_within(runs: Sequence[range], others: Sequence[range]) -> bool:
    """Whether each of `runs` lies within one of `others`, which are in order."""
    starts = [other.start for other in others]
    return all((at := bisect_right(starts, run.start)) and run.stop <= others[at - 1].stop for run in runs)
