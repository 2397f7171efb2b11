"""Tensors as NumPy arrays and back, with the same bits, also in the types that NumPy lacks."""

import sys
from typing import Any

import numpy as np

from xladiff.base.errors import BadInput
from xladiff.base.values.types import Array, Element, TensorType, element_of, find_element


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
