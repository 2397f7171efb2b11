"""Comparing 1 GiB of outputs, against np.array_equal."""

import timeit
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import MIB, Figure
from xladiff.base import Array, bits_of, compare_output, element_named


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    for name in ("f32", "f64", "bf16", "i32", "i8"):
        piece = np.random.default_rng(0).uniform(2, 100, MIB).astype(element_named(name).dtype)
        expected = np.tile(piece, 1024 // piece.itemsize)
        actual = expected.copy()
        yield from _against_numpy(f"{name}, equal", actual, expected, 0, 1.5)
        bits_of(actual)[...] ^= 1
        yield from _against_numpy(f"{name}, all different", actual, expected, actual.size, 6)


def _against_numpy(
    name: str, actual: Array, expected: Array, mismatches: int, target: float
) -> Iterator[Figure]:
    ours, numpy = (
        min(timeit.repeat(partial(compare, actual, expected), number=1, repeat=3))
        for compare in (compare_output, np.array_equal)
    )
    yield Figure(
        f"{name}: time over NumPy's", ours / numpy, f"{ours:.2f} s against {numpy:.2f} s", at_most=target
    )
    tracemalloc.start()
    assert compare_output(actual, expected).mismatches == mismatches
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Figure(f"{name}: MiB beyond the buffers", peak / MIB, at_most=128)
