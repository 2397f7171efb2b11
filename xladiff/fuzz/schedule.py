"""Which programs a campaign runs next, and how far it has come, so that it can go on after a stop."""

import contextlib
import json
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from xladiff.base import SCHEMA, BadInput, read_json, write_file
from xladiff.fuzz.generator import Mode

DEFAULT_PACK = 12


@dataclass(frozen=True)
class Batch:
    number: int
    mode: Mode
    indices: range  # each mode counts its programs apart


class Schedule:
    """The modes take turns, a batch each."""

    def __init__(self, modes: Sequence[Mode], pack: int, programs: int | None, journal: Path) -> None:
        self.modes, self.pack, self._programs, self._journal = modes, pack, programs, journal
        self._first_open = 0  # the number of the first batch that has not finished
        self._finished: set[int] = set()  # the numbers of later batches that have finished
        self._lock = threading.Lock()

    def resume(self) -> int:
        """Read the journal, and return the number of programs that need not run again."""
        with contextlib.suppress(BadInput, KeyError, TypeError, ValueError):
            self._first_open = max(0, int(read_json(self._journal)["batches"]))
        return self._first_open * self.pack

    def __iter__(self) -> Iterator[Batch]:
        for number in count(self._first_open):
            turn, place = divmod(number, len(self.modes))
            size = self._size(turn, place)
            if not self._size(turn, 0):
                return
            if size:
                yield Batch(number, self.modes[place], range(turn * self.pack, turn * self.pack + size))

    def _size(self, turn: int, place: int) -> int:
        """The size of a batch. The programs of `--count` are shared evenly among the modes."""
        if self._programs is None:
            return self.pack
        share = len(range(place, self._programs, len(self.modes)))
        return max(0, min(self.pack, share - turn * self.pack))

    def finish(self, batch: Batch) -> None:
        """Notes a finished batch. A short one does not count, since a longer campaign would fill it up."""
        with self._lock, contextlib.suppress(BadInput):
            if len(batch.indices) == self.pack:
                self._finished.add(batch.number)
            while self._first_open in self._finished:
                self._finished.remove(self._first_open)
                self._first_open += 1
            write_file(self._journal, json.dumps({"schema": SCHEMA, "batches": self._first_open}))
