"""The arguments and results of a PyTorch program, as flat lists of named tensors."""

import contextlib
import copy
import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from xladiff.base.errors import BadInput, clip
from xladiff.cases.functions.pytrees import array_of
from xladiff.cases.pytorch.tensors import as_array, as_tensor, named_tensors
from xladiff.cases.pytorch.user_state import attributes_kept, modules_in, values_kept


class TorchCall:
    """Its tensors are the program's inputs. All else is static, as for `torch.export`."""

    def __init__(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        found, self._structure = pytree.tree_flatten_with_path(
            (tuple(arguments), dict(sorted(keywords.items())))
        )
        self._leaves = [_as_argument(leaf) for _, leaf in found]
        self._paths = [
            path[1:] for (path, _), x in zip(found, self._leaves, strict=True) if torch.is_tensor(x)
        ]
        self.tensors = [leaf for leaf in self._leaves if torch.is_tensor(leaf)]
        self.arrays = tuple(as_array(tensor).copy() for tensor in self.tensors)
        self.static = [leaf for leaf in self._leaves if not torch.is_tensor(leaf)]

    def copies(self) -> list[torch.Tensor]:
        """For a program to write to. A tensor that is passed twice becomes two inputs."""
        return [tensor.detach().clone().requires_grad_(tensor.requires_grad) for tensor in self.tensors]

    def apply(self, function: Any, tensors: Sequence[torch.Tensor]) -> Any:
        given = iter(tensors)
        leaves = [next(given) if torch.is_tensor(leaf) else _own_copy(leaf) for leaf in self._leaves]
        arguments, keywords = self._structure.unflatten(leaves)
        return function(*arguments, **keywords)

    @contextlib.contextmanager
    def running(self, function: Any, closed_over: Sequence[torch.Tensor] = ()) -> Iterator[Any]:
        """The result of a real run. Afterwards the user's modules and tensors are as they were."""
        modules = modules_in(function, self.static)
        with attributes_kept(modules), values_kept(modules, closed_over):
            yield self.apply(function, self.copies())

    def names(self, function: Any) -> list[str]:
        """Of the tensors, after the function's parameters."""
        positional: list[str] = []
        with contextlib.suppress(TypeError, ValueError):  # a builtin has no signature
            parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
            positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        heads = dict(enumerate(positional))
        return [
            f"{head}{pytree.keystr(rest)}"
            if (head := getattr(first, "key", None) or heads.get(first.idx))
            else ""
            for first, *rest in self._paths
        ]


def _as_argument(leaf: Any) -> Any:
    if isinstance(leaf, os.PathLike):
        raise BadInput(f"a PyTorch program is traced with tensors, not with paths such as {clip(repr(leaf))}")
    is_array = hasattr(leaf, "__array__") and not (
        torch.is_tensor(leaf) or isinstance(leaf, np.generic | type)
    )
    return as_tensor(array_of(leaf, "input")) if is_array else leaf


def _own_copy(leaf: Any) -> Any:
    """Of an object that holds tensors, such as a cache of keys and values, which the program will extend."""
    if callable(leaf) or not (tensors := named_tensors(leaf)):
        return leaf
    return copy.deepcopy(leaf, {id(tensor): tensor.detach().clone() for tensor in tensors.values()})
