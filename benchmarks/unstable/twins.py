"""An unstable program with its sound twin and their inputs."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

Tensor = Any
Function = Callable[..., Any]

F64, F32, BF16, F16 = np.float64, np.float32, jnp.bfloat16, np.float16


@dataclass(frozen=True)
class Twins:
    name: str
    unstable: Function
    sound: Function
    inputs: tuple[Tensor, ...]
    marked: frozenset[int]  # the lines to blame

    @property
    def needs_x64(self) -> bool:
        return any(each.dtype == np.float64 for each in self.inputs)


def twins(make: Callable[[], tuple[Function, Function, tuple[Tensor, ...]]]) -> Twins:
    lines, first = inspect.getsourcelines(make)
    marked = frozenset(first + at for at, line in enumerate(lines) if line.rstrip().endswith("# here"))
    return Twins(make.__name__, *make(), marked)


def normal(dtype: Any, *shape: int, mean: float = 0, deviation: float = 1, seed: int = 0) -> Tensor:
    return np.random.default_rng(seed).normal(mean, deviation, shape).astype(dtype)


def uniform(dtype: Any, low: float, high: float, *shape: int, seed: int = 0) -> Tensor:
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


def decades(dtype: Any, low: float, high: float, count: int = 32) -> Tensor:
    return np.logspace(low, high, count).astype(dtype)
