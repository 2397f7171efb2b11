"""The arrays that a kernel takes: NumPy's, jax's or PyTorch's."""

import sys
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from xladiff.base.errors import require
from xladiff.base.values.types import Array
from xladiff.cases.pytorch.tensors import as_array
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


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | jax.Array) or _is_tensor(value)


def to_host(value: Any) -> Array:
    """It may share memory with the value."""
    if _is_tensor(value):
        return as_array(value)
    return np.asarray(value)


def library_of(examples: Sequence[Any]) -> str | None:
    """NumPy's arrays count only where there are no others."""
    if any(map(_is_tensor, examples)):
        return "torch"
    if any(isinstance(each, jax.Array | jax.ShapeDtypeStruct) for each in examples):
        return "jax"
    return "numpy" if examples else None


def device_of(examples: Sequence[Any], library: str) -> str | None:
    """An accelerator, if any example is on one."""
    if library == "torch":
        found = [str(each.device) for each in examples if _is_tensor(each)]
    else:
        arrays = [each for each in examples if isinstance(each, jax.Array) and library == "jax"]
        found = [f"{device.platform}:{device.id}" for each in arrays for device in each.devices()]
    return min(found, key=lambda name: name.startswith("cpu"), default=None)
