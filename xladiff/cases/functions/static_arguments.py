"""The arguments of a plain function that jax is not to trace. A jitted function names its own."""

import os
import re
from dataclasses import dataclass
from typing import Any

import jax

_NUMBERS = (bool, int, float, complex)
_SPELLING = re.compile(r"@.*|[\w?<>]+=.*|.*\.(npy|npz|safetensors)(:.*)?", re.DOTALL)


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class _Static:
    """A pytree without leaves, which jax passes through while the other arguments keep their names."""

    value: Any


def with_static_objects(tree: Any) -> Any:
    """Mark each leaf that is no array or number as static. A spelling stays, to be refused later."""

    def marked(leaf: Any) -> Any:
        is_array = hasattr(leaf, "dtype") and not isinstance(leaf, type)
        is_spelling = isinstance(leaf, os.PathLike) or (isinstance(leaf, str) and _SPELLING.fullmatch(leaf))
        return leaf if is_array or is_spelling or isinstance(leaf, _NUMBERS) else _Static(leaf)

    return jax.tree.map(marked, tree)


def has_numbers(tree: Any) -> bool:
    return any(type(leaf) in _NUMBERS for leaf in jax.tree.leaves(tree))


def with_static_numbers(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: _Static(leaf) if type(leaf) in _NUMBERS else leaf, tree)


def unmarked(tree: Any) -> Any:
    """The tree with its static values as they were given."""

    def is_static(node: Any) -> bool:
        return isinstance(node, _Static)

    return jax.tree.map(lambda node: node.value if is_static(node) else node, tree, is_leaf=is_static)
