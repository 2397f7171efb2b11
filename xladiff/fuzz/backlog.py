"""Crashes that wait to be reduced. Each attempt costs a new worker, so wrong results go first."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")

_SHARE_OF_TIME = 0.2
_MOST_WAITING = 500


class Backlog(Generic[Item]):
    """A queue whose items get only a share of the time. It is safe to use from several threads."""

    def __init__(self, jobs: int) -> None:
        self._waiting: deque[Item] = deque()
        self._jobs, self._started, self._spent = jobs, time.monotonic(), 0.0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, item: Item) -> None:
        self._waiting.append(item)

    def due(self) -> Iterator[Item]:
        """Yield items until the caller's time on them exceeds their share of the whole time."""
        while (item := self._take()) is not None:
            started = time.monotonic()
            yield item
            with self._lock:
                self._spent += time.monotonic() - started

    def rest(self) -> Iterator[Item]:
        while self._waiting:
            yield self._waiting.popleft()

    def _take(self) -> Item | None:
        with self._lock:
            has_time = self._spent <= _SHARE_OF_TIME * self._jobs * (time.monotonic() - self._started)
            is_due = has_time or len(self) > _MOST_WAITING
            return self._waiting.popleft() if is_due and self._waiting else None
