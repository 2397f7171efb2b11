"""The sliding windows of reductions and convolutions."""

import math

from xladiff.ir import Value, WindowAxis, window_counts
from xladiff.ops.sampling.sampler import Rejected, Sampler

_MOST_WINDOW_ELEMENTS = 400_000


def draw_window(s: Sampler, extent: int, *, may_dilate: bool = True) -> WindowAxis:
    """A window that fits at least once along an axis of this extent."""
    for _ in range(4):
        size = s.rng.choice((1, 2, 2, 2, 3, 3, 4, max(min(extent, 72), 1)))
        low, high = s.rng.choice(
            ((0, 0), (0, 0), (0, 0), (size - 1, 0), (0, size - 1), ((size - 1) // 2, size // 2), (1, 1))
        )
        if may_dilate and s.rng.chance(s.style.unusual / 3):
            low, high = s.rng.between(-2, 2), s.rng.between(-2, 2)
        base_dilation, dilation = (s.rng.between(2, 3) if may_dilate and s.unusual() else 1 for _ in range(2))
        window = WindowAxis(size, s.rng.choice((1, 1, 1, 2, 3, size)), low, high, base_dilation, dilation)
        if window.count(extent):
            return window
    return WindowAxis()


def draw_windows(s: Sampler, x: Value, *, may_dilate: bool) -> list[WindowAxis]:
    """A window that slides along a few axes of `x`."""
    shape = x.type.shape
    axes = s.rng.shuffled(range(len(shape)))[: s.rng.choice((1, 2, 2, 3))]
    window = [
        draw_window(s, size, may_dilate=may_dilate) if axis in axes else WindowAxis()
        for axis, size in enumerate(shape)
    ]
    elements_read = math.prod(axis.size for axis in window) * math.prod(window_counts(window, shape))
    if elements_read > _MOST_WINDOW_ELEMENTS:
        raise Rejected
    return window
