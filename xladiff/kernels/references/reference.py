"""What `verify` needs of a reference, whichever library it is written in."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from xladiff.base.values.types import Array, TensorType
from xladiff.ir.graph import Graph
from xladiff.ops.float_model import FloatModel


@dataclass(frozen=True)
class ReferenceCall:
    """The arrays of one call, in flat order. Arguments that are no arrays stay as the user gave them."""

    types: tuple[TensorType, ...]
    arguments: Callable[[Sequence[Any]], tuple[Any, ...]]  # from one stand-in for each array
    differentiated: tuple[int, ...]  # the arrays whose gradients are checked; none without `grad`
    sizes: Mapping[str, int]  # the named sizes that the types come from
    has_gradients: bool = False  # of those arrays, or of the reference's parameters


@dataclass(frozen=True)
class LoweredReference:
    """Main takes the call's arrays, and returns the leaves of the reference's result, as `named_leaves` does.

    With gradients it also takes an upstream gradient for each float output, and also returns the gradient
    of each differentiated array and of each parameter. An integer argument may be narrower than the call's.
    """

    graph: Graph
    outputs: tuple[str, ...]  # the names of the leaves of the result, without the gradients
    # For a lowering that may be wrong. It raises `Unsupported` if that is so on these arguments of main.
    validate: Callable[[Sequence[Array]], None] | None = None


class Reference(Protocol):
    @property
    def library(self) -> str:
        """Whose arrays a kernel takes, if nothing else says so."""

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The kernel's own weights that stand for the reference's, by name. Their gradients are checked."""

    def calling_kernel(self) -> AbstractContextManager[None]:
        """Around each call of the kernel, which may share a model and its state with the reference."""

    def lower(self, call: ReferenceCall) -> LoweredReference:
        """Raises `BadInput` if the reference raises, and `Unsupported` if it cannot be lowered."""

    def float_model(self, device: FloatModel) -> FloatModel:
        """What the reference's own library may do, on a device that computes so."""
