"""Naming the arrays in what a kernel or a reference returns, and the errors that it raises."""

from collections.abc import Mapping
from typing import Any

import jax

from xladiff.base.errors import clip
from xladiff.cases.pytorch.tensors import named_tensors


def named_leaves(tree: Any, name: str = "output") -> dict[str, Any]:
    """A list is as good as a tuple, and None stands for nothing."""
    if tree is None:
        return {}
    if isinstance(tree, Mapping):
        branches = [(f"[{key!r}]", tree[key]) for key in sorted(tree, key=str)]
    elif isinstance(tree, list | tuple):
        branches = [(f"[{at}]", each) for at, each in enumerate(tree)]
    elif not hasattr(tree, "dtype") and (held := named_tensors(tree, name)):  # as in a cache of keys
        return held
    else:
        paths = jax.tree_util.tree_leaves_with_path(tree)
        return {name + jax.tree_util.keystr(path): leaf for path, leaf in paths}
    return {key: leaf for step, each in branches for key, leaf in named_leaves(each, name + step).items()}


def error_line(error: BaseException) -> str:
    """A compiler's error may start with a listing of the source, so a long one keeps both its ends."""
    words = " ".join(str(error).partition("\n--------")[0].split())
    words = words if len(words) <= 320 else f"{clip(words, 200)} {words[-120:]}"
    return f"{type(error).__name__}: {words}" if words else type(error).__name__
