"""Pseudo-random numbers that depend on a seed string alone, never on NumPy's generators."""

import hashlib
import math

import numpy as np

from .elements import Array, Shape

_BYTES_PER_NUMBER = 12


def integers(seed: str, shape: Shape, low: int, high: int) -> Array:
    """Python integers from `low` to `high`, both included."""
    stream = hashlib.shake_256(seed.encode()).digest(_BYTES_PER_NUMBER * math.prod(shape))
    chunks = (stream[at : at + _BYTES_PER_NUMBER] for at in range(0, len(stream), _BYTES_PER_NUMBER))
    numbers = [low + int.from_bytes(chunk, "little") % (high - low + 1) for chunk in chunks]
    return np.array(numbers, dtype=object).reshape(shape)


def nonzero_integers(seed: str, shape: Shape, low: int, high: int) -> Array:
    numbers = integers(seed, shape, low, high)
    numbers[numbers == 0] = high or low
    return numbers
