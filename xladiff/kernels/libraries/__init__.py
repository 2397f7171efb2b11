"""The arrays that a kernel takes: NumPy's, jax's or PyTorch's."""

from collections.abc import Sequence
from typing import Any

import jax

from xladiff.base import require
from xladiff.cases import is_tensor
from xladiff.kernels.libraries.jax_arrays import JaxArrays
from xladiff.kernels.libraries.library import ArrayLibrary
from xladiff.kernels.libraries.numpy_arrays import NumpyArrays

LIBRARIES = ("jax", "torch", "numpy")


def open_library(name: str, device: str | None) -> ArrayLibrary:
    if name == "torch":
        require("torch", "a kernel that takes tensors")
        from xladiff.kernels.libraries.torch_tensors import TorchTensors

        return TorchTensors(device)
    return JaxArrays(device) if name == "jax" else NumpyArrays(device)


def library_of(examples: Sequence[Any]) -> str | None:
    """The library that the example arrays belong to. NumPy counts only where there is no other."""
    if any(map(is_tensor, examples)):
        return "torch"
    if any(isinstance(each, jax.Array | jax.ShapeDtypeStruct) for each in examples):
        return "jax"
    return "numpy" if examples else None


def device_of(examples: Sequence[Any], library: str) -> str | None:
    """The device that holds the library's example arrays, an accelerator before the CPU."""
    devices = []
    for example in examples:
        if library == "torch" and is_tensor(example):
            devices.append(str(example.device))
        elif library == "jax" and isinstance(example, jax.Array):
            devices += [f"{device.platform}:{device.id}" for device in example.devices()]
    return min(devices, key=lambda name: name.startswith("cpu"), default=None)
