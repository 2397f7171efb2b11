"""A caller's nested values, as flat lists of arrays and spellings."""

import os
import sys
from typing import Any

from xladiff.base.errors import BadInput, clip
from xladiff.base.values.given import as_given
from xladiff.base.values.types import Array
from xladiff.cases.pytorch.recognition import is_tensor
from xladiff.cases.pytorch.tensors import as_array


def values_of(tree: Any, role: str) -> tuple[str | Array, ...]:
    return tuple(_value(leaf, role) for leaf in leaves_of(tree))


def goldens_of(expected: Any) -> tuple[str | Array, ...]:
    goldens = values_of(expected, "expected output")
    if expected is not None and not goldens:
        raise BadInput("expected holds no arrays to compare with")
    return goldens


def leaves_of(tree: Any) -> list[Any]:
    """In the order in which jax flattens them. Only a caller with jax can have its other containers."""
    if "jax" in sys.modules:
        return list(sys.modules["jax"].tree.leaves(tree))
    if isinstance(tree, dict):
        tree = [tree[key] for key in sorted(tree)]
    if isinstance(tree, list | tuple):
        return [leaf for member in tree for leaf in leaves_of(member)]
    return [] if tree is None else [tree]


def is_function(value: Any) -> bool:
    """A model that is a pytree of arrays can be called too, and is a value."""
    return callable(value) and not any(hasattr(leaf, "dtype") for leaf in leaves_of(value))


def _value(leaf: Any, role: str) -> str | Array:
    if isinstance(leaf, str | os.PathLike):
        return leaf if isinstance(leaf, str) else f"@{os.fspath(leaf)}"
    return array_of(leaf, role)


def array_of(leaf: Any, role: str) -> Array:
    jax = sys.modules.get("jax")
    if is_tensor(leaf):
        leaf = as_array(leaf)
    elif jax and isinstance(leaf, jax.Array):
        if leaf.is_deleted():
            raise BadInput(f"an {role} was donated to an earlier call, and its values are gone")
        if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            leaf = jax.random.key_data(leaf)
    elif jax and getattr(leaf, "dtype", None) == jax.dtypes.float0:
        leaf = sys.modules["numpy"].zeros(leaf.shape, bool)  # the gradient of an integer
    return as_given(leaf, f"an {role}").array


def in_order_of(structure: Any, given: Any, what: str) -> list[Any]:
    """The leaves of `given`. Those that have names go where jax's `structure` has those names."""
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
    lacking, extra = (
        clip(", ".join(".".join(path) or "(one array)" for path in one if path not in other), 300)
        for one, other in ((wanted, found), (found, wanted))
    )
    faults = [f"it lacks {lacking}"] * bool(lacking) + [f"it has {extra}"] * bool(extra)
    raise BadInput(f"the keys of {what} are not the function's: {', and '.join(faults)}")
