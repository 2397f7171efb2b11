"""Tensors as NumPy arrays and back, with the same bits, also in the types that NumPy lacks."""

import inspect
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from xladiff.base import Array, BadInput, Element, element_of, find_element
from xladiff.cases.pytorch.recognition import is_tensor


def has_torch_dtype(element: Element) -> bool:
    is_packed = element.bits < 8 and element.kind != "bool"
    return hasattr(sys.modules["torch"], element.numpy_name) and not is_packed


def torch_dtype(element: Element) -> Any:
    if not has_torch_dtype(element):
        raise BadInput(f"PyTorch has no tensors of {element.name}")
    return getattr(sys.modules["torch"], element.numpy_name)


def as_array(tensor: Any) -> Array:
    """The tensor as a NumPy array, which may share its memory."""
    torch = sys.modules["torch"]
    kinds = {"meta": tensor.is_meta, "nested": tensor.is_nested, "sparse": tensor.layout != torch.strided}
    if kind := next(filter(kinds.get, kinds), None):
        raise BadInput(f"a {kind} tensor is no array of values", "give a dense tensor that holds its data")
    element = find_element(str(tensor.dtype).removeprefix("torch."))
    if element is None:
        raise BadInput(f"StableHLO has no type for a tensor of {tensor.dtype}")
    host = tensor.detach().resolve_conj().resolve_neg().cpu()
    if element.is_native:
        return host.numpy()
    return host.view(torch.uint8 if element.bits <= 8 else torch.int16).numpy().view(element.dtype)


def as_tensor(array: Array) -> Any:
    """A copy of the array, as a tensor on the CPU."""
    torch, element, copy = sys.modules["torch"], element_of(array.dtype), np.array(array, order="C")
    if element.is_native:
        return torch.from_numpy(copy)
    return torch.from_numpy(copy.view(np.uint8 if element.bits <= 8 else np.int16)).view(torch_dtype(element))


def named_tensors(result: Any, path: str = "", ancestors: tuple[int, ...] = ()) -> dict[str, Any]:
    """The tensors inside any object, by paths such as `['logits']` or `[1].keys`."""
    if is_tensor(result):
        return {path: result}
    if id(result) in ancestors or isinstance(result, type) or inspect.ismodule(result) or callable(result):
        return {}
    if isinstance(result, Mapping):
        members = [(f"[{key!r}]", member) for key, member in result.items()]
    elif isinstance(result, list | tuple):
        fields = getattr(result, "__match_args__", ())
        members = [(f".{fields[at]}" if fields else f"[{at}]", member) for at, member in enumerate(result)]
    else:
        names = [*getattr(result, "__dict__", ()), *getattr(result, "__slots__", ())]
        members = [(f".{name}", getattr(result, name, None)) for name in names]
    tensors: dict[str, Any] = {}
    for step, member in members:
        tensors |= named_tensors(member, path + step, (*ancestors, id(result)))
    return tensors
