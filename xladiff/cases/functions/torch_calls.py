"""The arguments and results of a PyTorch program, as flat lists of named tensors."""

import contextlib
import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from xladiff.base import BadInput, clip
from xladiff.cases.functions.pytrees import array_of
from xladiff.cases.pytorch.recognition import positional_names
from xladiff.cases.pytorch.tensors import as_array, as_tensor, named_tensors
from xladiff.cases.pytorch.user_state import modules_in, state_kept


class TorchCall:
    """The arguments of one call. Its tensors are the inputs, and all else is static, as in an export."""

    def __init__(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        tree = tuple(arguments), dict(sorted(keywords.items()))
        found, self._structure = pytree.tree_flatten_with_path(tree)
        self._paths = [path[1:] for path, _ in found]
        self._leaves = [_as_argument(leaf) for _, leaf in found]
        self.tensors = [leaf for leaf in self._leaves if torch.is_tensor(leaf)]
        self.arrays = tuple(as_array(tensor).copy() for tensor in self.tensors)
        self.static = [leaf for leaf in self._leaves if not torch.is_tensor(leaf)]

    def copies(self) -> list[torch.Tensor]:
        """Copies of the tensors, which a program may write to. A tensor passed twice is copied twice."""
        return [tensor.detach().clone().requires_grad_(tensor.requires_grad) for tensor in self.tensors]

    def apply(self, function: Any, tensors: Sequence[torch.Tensor]) -> Any:
        """Call the function with these tensors in place of the call's own."""
        given = iter(tensors)
        leaves = [next(given) if torch.is_tensor(leaf) else _own_copy(leaf) for leaf in self._leaves]
        arguments, keywords = self._structure.unflatten(leaves)
        return function(*arguments, **keywords)

    @contextlib.contextmanager
    def running(self, function: Any, closed_over: Sequence[torch.Tensor] = ()) -> Iterator[Any]:
        """The result of a real run. Afterwards the user's modules and tensors are as they were."""
        modules = modules_in(function, self.static)
        with state_kept(modules, closed_over):
            yield self.apply(function, self.copies())

    def names(self, function: Any) -> list[str]:
        """The name of each tensor, after the function's parameters. It is empty where there is none."""
        positional, names = dict(enumerate(positional_names(function))), []
        for (argument, *rest), leaf in zip(self._paths, self._leaves, strict=True):
            if torch.is_tensor(leaf):
                parameter = getattr(argument, "key", None) or positional.get(argument.idx)
                names.append(f"{parameter}{pytree.keystr(rest)}" if parameter else "")
        return names


def _as_argument(leaf: Any) -> Any:
    if isinstance(leaf, os.PathLike):
        raise BadInput(f"a PyTorch program is traced with tensors, not with paths such as {clip(repr(leaf))}")
    is_array = hasattr(leaf, "__array__") and not isinstance(leaf, torch.Tensor | np.generic | type)
    return as_tensor(array_of(leaf, "input")) if is_array else leaf


def _own_copy(leaf: Any) -> Any:
    """A copy of an object that holds tensors, such as a key-value cache, which the program may extend."""
    if callable(leaf) or not (tensors := named_tensors(leaf)):
        return leaf
    return copy.deepcopy(leaf, {id(tensor): tensor.detach().clone() for tensor in tensors.values()})
