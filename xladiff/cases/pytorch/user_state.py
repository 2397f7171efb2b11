"""The modules that a program uses, and putting back whatever a run changes in them."""

import contextlib
import functools
import inspect
import itertools
import operator
import random
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from xladiff.cases.pytorch.recognition import variables_of

_DEEPEST_REFERENCE, _MOST_MEMBERS = 4, 1000  # a function may also refer to a whole data set


def modules_in(program: Any, arguments: Iterable[Any] = ()) -> dict[nn.Module, str]:
    """The modules that the program or its arguments refer to, each with its path.

    A module that a function refers to is named after the function's variable.
    """
    paths: dict[nn.Module, str] = {}
    seen: set[int] = set()

    def search(value: Any, name: str, depth: int) -> None:
        if isinstance(value, nn.Module):
            for path, module in value.named_modules(prefix=name):
                paths.setdefault(module, path)
        elif depth < _DEEPEST_REFERENCE and id(value) not in seen:
            seen.add(id(value))
            for inner_name, inner in _references(value, name):
                search(inner, inner_name, depth + 1)

    for root in (program, *arguments):
        search(root, "", 0)
    return paths


def _references(value: Any, name: str) -> list[tuple[str, Any]]:
    """The objects that a value refers to, each with the name that a module would get there."""
    if inspect.ismethod(value):
        return [(name, value.__self__), (name, value.__func__)]
    if isinstance(value, functools.partial):
        return [(name, each) for each in (value.func, *value.args, *value.keywords.values())]
    if inspect.isfunction(value):
        return [*variables_of(value).items(), *((name, each) for each in value.__defaults__ or ())]
    if isinstance(value, dict | list | tuple):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return [(f"{name}.{key}".lstrip("."), each) for key, each in itertools.islice(members, _MOST_MEMBERS)]
    is_object = not (inspect.ismodule(value) or inspect.isclass(value)) and hasattr(value, "__dict__")
    return list(vars(value).items()) if is_object else []


def tensor_names(modules: Mapping[nn.Module, str]) -> dict[int, str]:
    """The path of each tensor that the modules hold, as in `layers.0.weight`, by the tensor's id."""
    return {
        id(tensor): f"{path}.{name}".lstrip(".")
        for module, path in reversed(list(modules.items()))
        for name, tensor in _tensors_of(module)
    }


def _tensors_of(module: nn.Module) -> list[tuple[str, torch.Tensor]]:
    held = {**vars(module), **module._parameters, **module._buffers}
    return [(name, value) for name, value in held.items() if isinstance(value, torch.Tensor)]


@contextlib.contextmanager
def state_kept(modules: Collection[nn.Module], tensors: Iterable[torch.Tensor] = ()) -> Iterator[None]:
    """After a real run, restore the modules' attributes and tensors, and the values of `tensors`."""
    own = [tensor for module in modules for _, tensor in _tensors_of(module)]
    with attributes_kept(modules), values_kept([*tensors, *own]):
        for module in modules:
            # Only its eager run can take this shortcut, which leaves zeros where its trace has padding.
            if isinstance(module, nn.TransformerEncoder):
                module.use_nested_tensor = False
        yield


@contextlib.contextmanager
def attributes_kept(modules: Iterable[nn.Module]) -> Iterator[None]:
    """Put back the modules' attributes and gradients, and the generators of random numbers.

    A module may store a cache or a count as it runs, and a traced run would store tensors without data.
    """
    containers: list[Any] = []
    gradients: list[tuple[torch.Tensor, Any]] = []
    for module in modules:
        containers += [vars(module), *(x for x in vars(module).values() if isinstance(x, dict | list | set))]
        gradients += [(tensor, tensor.grad) for _, tensor in _tensors_of(module) if tensor.is_leaf]
    contents = [list(each.items() if isinstance(each, dict) else each) for each in containers]
    python_state, numpy_state, torch_state = random.getstate(), np.random.get_state(), torch.get_rng_state()
    try:
        for tensor, _ in gradients:
            tensor.grad = None
        yield
    finally:
        for container, content in zip(containers, contents, strict=True):
            if not _is_unchanged(container, content):
                container.clear()
                (container.extend if isinstance(container, list) else container.update)(content)
        for tensor, gradient in gradients:
            tensor.grad = gradient
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        torch.set_rng_state(torch_state)


def _is_unchanged(container: Any, content: list[Any]) -> bool:
    now, before = list(container), content
    if isinstance(container, dict):
        now, before = list(itertools.chain(*container.items())), list(itertools.chain(*content))
    return len(now) == len(before) and all(map(operator.is_, now, before))


@contextlib.contextmanager
def values_kept(tensors: Iterable[torch.Tensor]) -> Iterator[None]:
    """Put back the values of tensors that a run may write to, as batch norm does to its statistics."""
    distinct = {id(tensor): tensor for tensor in tensors}
    copies = [(tensor, tensor.detach().clone()) for tensor in distinct.values()]
    try:
        yield
    finally:
        for tensor, copy in copies:
            if tensor.layout == torch.strided and not _has_same_bits(tensor, copy):
                with torch.inference_mode(tensor.is_inference()):
                    tensor.data.copy_(copy)


def _has_same_bits(tensor: torch.Tensor, copy: torch.Tensor) -> bool:
    first, second = (x.detach().resolve_conj().flatten().contiguous() for x in (tensor, copy))
    return bool(torch.equal(first.view(torch.uint8), second.view(torch.uint8)))
