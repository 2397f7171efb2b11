"""Which elements of an output fail, as runs of flat positions that a later sweep can compare with."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from xladiff.base.values.types import Array

_MOST_RUNS = 1000


class RunCollector:
    """Takes the pieces of a mask in order, and gives up on one that is too scattered."""

    def __init__(self) -> None:
        self._edges: list[int] | None = []  # where each run starts and stops

    def add(self, start: int, mask: Array) -> None:
        if self._edges is None:
            return
        edges = start + np.flatnonzero(np.diff(mask, prepend=False, append=False))
        if self._edges and self._edges[-1] == edges[0]:  # the last run goes on in this piece
            self._edges, edges = self._edges[:-1], edges[1:]
        self._edges = (
            self._edges + edges.tolist() if len(self._edges) + len(edges) <= 2 * _MOST_RUNS else None
        )

    def spelled(self) -> str | None:
        """As in `0:4,9:10`."""
        if self._edges is None:
            return None
        return ",".join(
            f"{start}:{stop}" for start, stop in zip(self._edges[::2], self._edges[1::2], strict=True)
        )


def runs_of(mask: Array) -> str | None:
    runs = RunCollector()
    if mask.any():
        runs.add(0, mask.reshape(-1))
    return runs.spelled()


def parse_runs(spelled: str | None) -> list[range] | None:
    return (
        None if spelled is None else [range(*map(int, run.split(":"))) for run in spelled.split(",") if run]
    )


def all_within(runs: Sequence[range], others: Sequence[range]) -> bool:
    starts = [other.start for other in others]
    return all((at := bisect_right(starts, run.start)) and run.stop <= others[at - 1].stop for run in runs)
