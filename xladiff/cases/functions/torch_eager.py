"""PyTorch's own run of a program, as a golden, and the arithmetic that such a golden is held to."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from xladiff.backends import pytorch_profile
from xladiff.base import Array, BadInput
from xladiff.cases.functions.torch_calls import TorchCall
from xladiff.cases.pytorch.recognition import callable_of
from xladiff.cases.pytorch.tensors import as_array, named_tensors


def eager_run(program: Any, call: TorchCall, closed_over: Sequence[torch.Tensor] = ()) -> dict[str, Array]:
    """The outputs of PyTorch's own run of the program, by their paths."""
    with call.running(callable_of(program), closed_over) as result:
        outputs = {path: as_array(tensor).copy() for path, tensor in named_tensors(result).items()}
    if not outputs:
        raise BadInput("the function given as expected returns no tensor to compare with")
    return outputs


def eager_arrays(program: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """The outputs in their own containers, for a jax function that was ported from the program."""
    with TorchCall(arguments, keywords).running(callable_of(program)) as result:
        plain = dict(result) if isinstance(result, Mapping) else result
        return pytree.tree_map_only(torch.Tensor, lambda tensor: as_array(tensor).copy(), plain)


def provenance_of(values: Any, is_own_run: bool = False) -> dict[str, Any]:
    """The provenance of a golden that PyTorch made, on the device that holds these tensors.

    `is_own_run` says that the golden comes from the very program that is checked.
    """
    devices = {leaf.device.type for leaf in pytree.tree_leaves(values) if torch.is_tensor(leaf)}
    device = max(devices, key=lambda each: pytorch_profile(each).is_accelerator, default="cpu")
    entry = {"backend": "pytorch", "version": str(torch.__version__), "device": device}
    return {"backends": [entry | {"arithmetic": pytorch_profile(device).arithmetic, "own_run": is_own_run}]}
