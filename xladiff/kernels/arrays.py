"""The arrays that a kernel or a reference takes and returns, whichever library they belong to."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from xladiff.base import Array
from xladiff.cases import as_array, is_tensor, named_tensors


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | jax.Array) or is_tensor(value)


def to_host(value: Any) -> Array:
    """The value as a NumPy array, which may share its memory."""
    return as_array(value) if is_tensor(value) else np.asarray(value)


def named_leaves(tree: Any, name: str = "output") -> dict[str, Any]:
    """The leaves of a result by their paths, as in `output[0]`. A list and a tuple give the same paths."""
    if tree is None:
        return {}
    if isinstance(tree, Mapping):
        branches = {f"[{key!r}]": tree[key] for key in sorted(tree, key=str)}
    elif isinstance(tree, list | tuple):
        branches = {f"[{at}]": member for at, member in enumerate(tree)}
    elif not hasattr(tree, "dtype") and (tensors := named_tensors(tree, name)):  # such as a key-value cache
        return tensors
    else:
        return {name + jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}
    leaves: dict[str, Any] = {}
    for step, branch in branches.items():
        leaves |= named_leaves(branch, name + step)
    return leaves
