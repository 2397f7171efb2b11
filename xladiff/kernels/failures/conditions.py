"""The conditions under which a kernel fails, in words. Further trials support each, but do not prove it."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import replace

from xladiff.kernels.failures.probe import FailureProbe
from xladiff.kernels.libraries.layouts import CONTIGUOUS
from xladiff.kernels.trials.trial import KernelTrial
from xladiff.kernels.trials.values import ONES

_TILES = (2, 4, 8, 16, 32, 64, 128, 256)
_FEWEST_FOR_A_PATTERN = 9


def conditions_of_memory(probe: FailureProbe, trial: KernelTrial) -> Iterator[str]:
    """Whether the failure needs a varied upstream gradient, or NaN in memory outside the inputs."""
    may_ignore_upstream = probe.runner.spec.grad and not probe.explained_by
    if may_ignore_upstream and probe.fails(replace(trial, upstream=ONES)) is False:
        yield "only when the upstream gradient is not all ones"
    if not probe.runner.library.controls_memory:
        return
    if probe.fails(replace(trial, allocated="zeros")) is False:
        yield "only with NaN in the memory that it allocates, so it uses what it never wrote"
    elif trial.layout == CONTIGUOUS and probe.fails(replace(trial, around="zeros")) is False:
        yield "only with NaN around its inputs, so it reads out of bounds"


def conditions_of_sizes(probe: FailureProbe, smallest: KernelTrial, large: KernelTrial) -> Iterator[str]:
    """The pattern of each size in two failing trials. A size passes only if it does so in both."""
    for name, domain in probe.runner.spec.sizes.items():
        if len(domain.values) > 1 and (condition := _SizePattern(probe, smallest, large, name).describe()):
            yield f"only when {name} is {condition}"


class _SizePattern:
    def __init__(self, probe: FailureProbe, smallest: KernelTrial, large: KernelTrial, name: str) -> None:
        self._probe, self._trials, self._name = probe, (smallest, large), name
        self._size, self._domain = smallest.sizes[name], probe.runner.spec.sizes[name]

    def describe(self) -> str:
        return self._single() or ", and ".join(filter(None, [self._remainder(), self._threshold()]))

    def _fails(self, size: int) -> bool | None:
        if size in (trial.sizes[self._name] for trial in self._trials):
            return True
        smallest, large = (trial.with_size(self._name, size) for trial in self._trials)
        when_small = self._probe.fails(smallest)
        return when_small or self._probe.fails(large) or when_small

    def _passes(self, *sizes: int) -> bool:
        return all(self._fails(size) is False for size in sizes)

    def _single(self) -> str:
        """The failing size, or "a multiple of" it, if the other sizes pass."""
        size, values = self._size, self._domain.values
        if len(values) < _FEWEST_FOR_A_PATTERN:
            return f"{size:,}" if self._passes(*(other for other in values if other != size)) else ""
        others = {self._domain.nearest(each) for each in (size + 1, 2 * size + 1, 67, 2 * size + 67)} - {size}
        if not self._passes(*sorted(others)):
            return ""
        is_periodic = size > 1 and self._fails(2 * size) and self._fails(3 * size)
        return f"a multiple of {size:,}" if is_periodic else f"{size:,}"

    def _remainder(self) -> str:
        """Names the smallest tile whose multiples pass, as in "no multiple of 32"."""

        def odd_multiple(tile: int) -> int:
            """A multiple of this tile and of no larger one. For a small tile, it is not a power of two."""
            count = max(math.ceil(self._size / tile), 3 if tile < 64 else 1)
            return (count | 1) * tile

        tiles = [tile for tile in _TILES if self._size % tile and odd_multiple(tile) in self._domain.values]
        tile = 0
        while tiles and self._passes(odd_multiple(tiles[-1])):
            tile = tiles.pop()
        if not tile or not self._fails(self._domain.nearest(self._size + 4 * tile)):
            return ""
        if tile == 64 and self._fails(3 * tile):
            return "no power of two" if self._passes(32) else ""
        return f"no multiple of {tile}"

    def _threshold(self) -> str:
        """Names the least size that fails, provided that it also fails with other seeds."""
        index = bisect.bisect_left(self._domain.values, self._size)
        if not index or self._size <= 2 or not self._passes(self._domain.values[index - 1]):
            return ""
        large = self._trials[1].with_size(self._name, self._size)
        is_steady = all(self._probe.fails(replace(large, seed=large.seed + more)) for more in (1, 2))
        return f"at least {self._size:,}" if is_steady else ""
