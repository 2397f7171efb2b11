"""The sliding windows of reductions and convolutions."""

from collections.abc import Sequence
from dataclasses import dataclass

from xladiff.fuzz.generator.builder import Builder


@dataclass(frozen=True)
class Window:
    """One dimension of a window over `extent` elements."""

    extent: int
    size: int = 1
    stride: int = 1
    low: int = 0
    high: int = 0
    base_dilation: int = 1
    dilation: int = 1

    @property
    def room(self) -> int:
        return self.low + max((self.extent - 1) * self.base_dilation + 1, 0) + self.high

    @property
    def count(self) -> int:
        return max((self.room - (self.size - 1) * self.dilation - 1) // self.stride + 1, 0)


def draw_window(b: Builder, extent: int, *, may_dilate: bool = True) -> Window:
    for _ in range(4):
        size = b.rng.choice((1, 2, 2, 2, 3, 3, 4, max(min(extent, 72), 1)))
        low, high = b.rng.choice(
            ((0, 0), (0, 0), (0, 0), (size - 1, 0), (0, size - 1), ((size - 1) // 2, size // 2), (1, 1))
        )
        if may_dilate and b.rng.chance(b.style.oddity / 3):
            low, high = b.rng.between(-2, 2), b.rng.between(-2, 2)
        base_dilation, dilation = (b.rng.between(2, 3) if may_dilate and b.odd() else 1 for _ in range(2))
        window = Window(extent, size, b.rng.choice((1, 1, 1, 2, 3, size)), low, high, base_dilation, dilation)
        if window.count:
            return window
    return Window(extent)


def padding_of(windows: Sequence[Window]) -> str:
    pairs = [[window.low, window.high] for window in windows]
    return f"dense<{pairs or ''}> : tensor<{len(windows)}x2xi64>"
