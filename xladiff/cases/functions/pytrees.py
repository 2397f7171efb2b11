"""A caller's nested values, as flat lists of arrays and spellings."""

import os
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from xladiff.base import Array, BadInput, as_given, clip
from xladiff.cases.pytorch.recognition import is_tensor
from xladiff.cases.pytorch.tensors import as_array


def values_of(tree: Any, role: str) -> tuple[str | Array, ...]:
    """The leaves as arrays or spellings. `role` is what a message calls one, as in "input"."""
    return tuple(_value(leaf, role) for leaf in leaves_of(tree))


def goldens_of(expected: Any) -> tuple[str | Array, ...]:
    goldens = values_of(expected, "expected output")
    if expected is not None and not goldens:
        raise BadInput("expected holds no arrays to compare with")
    return goldens


def leaves_of(tree: Any) -> list[Any]:
    """The leaves in jax's order. Only a caller who has imported jax can have its other containers."""
    if "jax" in sys.modules:
        return list(sys.modules["jax"].tree.leaves(tree))
    if isinstance(tree, dict):
        tree = [tree[key] for key in sorted(tree)]
    if isinstance(tree, list | tuple):
        return [leaf for member in tree for leaf in leaves_of(member)]
    return [] if tree is None else [tree]


def is_function(value: Any) -> bool:
    """Whether it is a function, and not a model that is callable but also a pytree of arrays."""
    return callable(value) and not any(hasattr(leaf, "dtype") for leaf in leaves_of(value))


def _value(leaf: Any, role: str) -> str | Array:
    if isinstance(leaf, str | os.PathLike):
        return leaf if isinstance(leaf, str) else f"@{os.fspath(leaf)}"
    return array_of(leaf, role)


def array_of(leaf: Any, role: str) -> Array:
    """A caller's array of any library as a NumPy array. `role` is what a message calls it."""
    jax = sys.modules.get("jax")
    if is_tensor(leaf):
        leaf = as_array(leaf)
    elif jax and isinstance(leaf, jax.Array):
        if leaf.is_deleted():
            raise BadInput(f"an {role} was donated to an earlier call, and its values are gone")
        if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            leaf = jax.random.key_data(leaf)
    elif jax and getattr(leaf, "dtype", None) == jax.dtypes.float0:
        leaf = np.zeros(leaf.shape, bool)  # the gradient of an integer
    return as_given(leaf, f"an {role}").array


def in_order_of(structure: Any, given: Any, what: str) -> list[Any]:
    """The leaves of `given` in the order of jax's `structure`: by name, if they have names."""
    from jax import tree_util

    def by_path(tree: Any) -> dict[tuple[str, ...], Any]:
        found = tree_util.tree_leaves_with_path(tree)
        return {tuple(tree_util.keystr([key], simple=True) for key in path): leaf for path, leaf in found}

    wanted, found = by_path(structure.unflatten(range(structure.num_leaves))), by_path(given)
    if wanted.keys() == found.keys() and len(wanted) == structure.num_leaves:
        return [found[path] for path in wanted]
    paths = (path for path, _ in tree_util.tree_leaves_with_path(given))
    if not any(isinstance(key, tree_util.DictKey) for path in paths for key in path):
        return leaves_of(given)
    faults = key_faults(list(map(".".join, wanted)), list(map(".".join, found)), "(one array)")
    raise BadInput(f"the keys of {what} are not the function's: {faults}")


def key_faults(wanted: Collection[str], found: Collection[str], unnamed: str) -> str:
    """The difference in words, as in "it lacks a, and it has b". `unnamed` stands for the empty key."""
    faults = []
    for verb, keys, others in (("lacks", wanted, found), ("has", found, wanted)):
        if differing := [key or unnamed for key in keys if key not in others]:
            faults.append(f"it {verb} {clip(', '.join(differing), 300)}")
    return ", and ".join(faults)
