"""Random choices that come out the same under every release of Python and NumPy."""

import bisect
import itertools
import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from xladiff.base import Array

T = TypeVar("T")


class Rng:
    """Uses only the raw stream of the Mersenne Twister, since the methods built on it may change."""

    def __init__(self, *seed: int | str) -> None:
        self._source = random.Random(":".join(map(str, seed)))

    def chance(self, probability: float) -> bool:
        return self._source.random() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + int(self._source.random() * (high - low + 1))

    def choice(self, options: Sequence[T]) -> T:
        return options[int(self._source.random() * len(options))]

    def weighted(self, options: Sequence[T], weights: Iterable[float]) -> T:
        sums = list(itertools.accumulate(weights))
        return options[bisect.bisect(sums, self._source.random() * sums[-1], hi=len(sums) - 1)]

    def shuffled(self, options: Iterable[T]) -> list[T]:
        return sorted(options, key=lambda _: self._source.random())

    def subset(self, options: Iterable[T], probability: float = 0.5) -> list[T]:
        return [option for option in options if self.chance(probability)]

    def words(self, count: int) -> Array:
        return np.frombuffer(self._source.getrandbits(64 * count).to_bytes(8 * count, "little"), "<u8")

    def integers(self, count: int, low: int, high: int) -> Array:
        return (self.words(count) % (high - low + 1)).astype(np.int64) + low
