"""Tensors as NumPy arrays and back, with the same bits, also in the types that NumPy lacks."""

import inspect
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from xladiff.base.errors import BadInput
from xladiff.base.values.types import Array, Element, TensorType, element_of, find_element
from xladiff.cases.pytorch.recognition import is_tensor


def element_of_tensor(tensor: Any) -> Element:
    element = find_element(str(tensor.dtype).removeprefix("torch."))
    if element is None:
        raise BadInput(f"StableHLO has no type for a tensor of {tensor.dtype}")
    return element


def type_of(tensor: Any) -> TensorType:
    return TensorType(tuple(tensor.shape), element_of_tensor(tensor))


def torch_dtype(element: Element) -> Any:
    dtype = getattr(sys.modules["torch"], element.numpy_name, None)
    if dtype is None or (element.bits < 8 and element.kind != "bool"):
        raise BadInput(f"PyTorch has no tensors of {element.name}")
    return dtype


def as_array(tensor: Any) -> Array:
    """It may share the tensor's memory."""
    torch = sys.modules["torch"]
    if tensor.is_meta or tensor.is_nested or tensor.layout != torch.strided:
        kind = "meta" if tensor.is_meta else "nested" if tensor.is_nested else "sparse"
        raise BadInput(f"a {kind} tensor is no array of values", "give a dense tensor that holds its data")
    element, host = element_of_tensor(tensor), tensor.detach().resolve_conj().resolve_neg().cpu()
    if element.is_native:
        return host.numpy()
    return host.view(torch.uint8 if element.bits <= 8 else torch.int16).numpy().view(element.dtype)


def as_tensor(array: Array) -> Any:
    """A copy, on the CPU."""
    torch, element, copy = sys.modules["torch"], element_of(array.dtype), np.array(array, order="C")
    if element.is_native:
        return torch.from_numpy(copy)
    return torch.from_numpy(copy.view(np.uint8 if element.bits <= 8 else np.int16)).view(torch_dtype(element))


def named_tensors(result: Any, path: str = "", around: tuple[int, ...] = ()) -> dict[str, Any]:
    """By paths such as `['logits']` or `[1].keys`. A tensor inside any object counts, so none is missed."""
    if is_tensor(result):
        return {path: result}
    if id(result) in around or isinstance(result, type) or inspect.ismodule(result) or callable(result):
        return {}
    if isinstance(result, Mapping):
        members = [(f"[{key!r}]", member) for key, member in result.items()]
    elif isinstance(result, list | tuple):
        fields = getattr(result, "__match_args__", ())
        members = [(f".{fields[at]}" if fields else f"[{at}]", member) for at, member in enumerate(result)]
    else:
        names = [*getattr(result, "__dict__", ()), *getattr(result, "__slots__", ())]
        members = [(f".{name}", getattr(result, name, None)) for name in names]
    inside = (*around, id(result))
    return {
        key: tensor
        for step, each in members
        for key, tensor in named_tensors(each, path + step, inside).items()
    }
