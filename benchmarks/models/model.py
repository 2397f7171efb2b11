"""A model with its inputs, and the bugs that can be planted in it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Tree = Any
Tensor = Any

TYPES = {"f32": np.float32, "bf16": jnp.bfloat16, "f16": np.float16, "f64": np.float64}
GRADED_BUGS = ("scale", "element", "epsilon")


@dataclass(frozen=True)
class Bug:
    """One of a model's `bugs`. Only GRADED_BUGS use `size`, which may be traced."""

    kind: str = ""
    size: Any = 0.0

    def __str__(self) -> str:
        return f"{self.kind}-{self.size:g}" if self.kind in GRADED_BUGS else self.kind

    def only_if(self, here: bool) -> "Bug":
        return self if here else NO_BUG

    def epsilon(self, right: float) -> Any:
        return right + self.size if self.kind == "epsilon" else right

    def spoil(self, x: Tensor) -> Tensor:
        """Scales everything by 1 + size, adds size to one element, or drops a product's last term."""
        match self.kind:
            case "scale":
                return (widened(x) * (1 + self.size)).astype(x.dtype)
            case "element":
                return widened(x).at[tuple(n // 2 for n in x.shape)].add(self.size).astype(x.dtype)
            case "last-term":
                return x.at[..., -1].set(0)
        return x


NO_BUG = Bug()


@dataclass(frozen=True)
class Model:
    name: str
    apply: Callable[[Tree, Bug], Tree]
    inputs: Tree
    bugs: tuple[str, ...]

    def __call__(self, inputs: Tree) -> Tree:
        return self.apply(inputs, NO_BUG)

    def module(self, bug: Bug = NO_BUG) -> str:
        def main(inputs: Tree) -> Tree:
            return self.apply(inputs, bug)

        return jax.jit(main, keep_unused=True).lower(self.inputs).as_text(debug_info=True)

    def jitted(self, bug: Bug = NO_BUG) -> Tree:
        return jax.device_get(jax.jit(lambda inputs: self.apply(inputs, bug))(self.inputs))

    def eager(self) -> Tree:
        with jax.disable_jit():
            return jax.device_get(self(jax.tree.map(jnp.asarray, self.inputs)))

    def in_float64(self) -> Tree:
        with jax.enable_x64(True):
            return jax.device_get(jax.jit(self.__call__)(cast(self.inputs, np.float64)))


def cast(tree: Tree, dtype: Any) -> Tree:
    return jax.tree.map(
        lambda a: a.astype(dtype, copy=False) if jnp.issubdtype(a.dtype, jnp.floating) else a, tree
    )


def widened(x: Tensor) -> Tensor:
    return x.astype(jnp.promote_types(x.dtype, np.float32))


class Draws:
    """Seeded arrays of one float type."""

    def __init__(self, dtype: Any, seed: int) -> None:
        self.dtype, self.rng = dtype, np.random.default_rng(seed)

    def normal(self, *shape: int, mean: float = 0.0, deviation: float = 1.0) -> Tensor:
        return (self.rng.standard_normal(shape, np.float32) * deviation + mean).astype(self.dtype)

    def weights(self, *shape: int) -> Tensor:
        """Scaled to keep the size of what they multiply. The last axis is the output's."""
        return self.normal(*shape, deviation=float(np.prod(shape[:-1])) ** -0.5)

    def dense(self, *shape: int) -> Tree:
        return {"w": self.weights(*shape), "b": self.normal(shape[-1], deviation=0.1)}

    def norm(self, width: int) -> Tree:
        return {"w": self.normal(width, mean=1, deviation=0.1), "b": self.normal(width, deviation=0.1)}

    def integers(self, limit: int, *shape: int) -> Tensor:
        return self.rng.integers(0, limit, shape, np.int32)
