"""What `verify` needs of a reference, whichever library it is written in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from xladiff.base import Array, TensorType
from xladiff.ir import Block, Graph, constant, inlined


@dataclass(frozen=True)
class ReferenceCall:
    """The arrays of one call, in flat order. Arguments that are no arrays stay as the user gave them."""

    types: tuple[TensorType, ...]
    arguments: Callable[[Sequence[Any]], tuple[Any, ...]]  # builds them from a tracer for each array
    differentiated: tuple[int, ...]  # the arrays whose gradients are checked
    has_gradients: bool  # of those arrays, or of the reference's parameters
    names: Sequence[str]  # of the arrays
    compares_writes: bool  # whether an array that the reference writes to is an output too


@dataclass(frozen=True)
class LoweredReference:
    """A graph without calls that takes the call's arrays, and returns the leaves of the reference's result.

    With gradients it also takes an upstream gradient for each float output, and also returns the gradient
    of each differentiated array and of each parameter. An integer argument may be narrower than the call's.
    """

    graph: Graph
    outputs: tuple[str, ...]  # the names of the leaves of the result, without the gradients
    written: tuple[int, ...] = ()  # the arrays whose values after the call are the last of those outputs
    # Given where the lowering may be wrong. It raises `Unsupported` if it is, on these inputs of the graph.
    validate: Callable[[Sequence[Array]], None] | None = None


class Reference(ABC):
    library: str  # whose arrays the kernel takes, if nothing else says so
    parameters: Mapping[str, Any] = {}  # the kernel's weights that stand for the reference's, by name

    def calling_kernel(self) -> AbstractContextManager[None]:
        """The context of each call of the kernel, which may share a model's state with the reference."""
        return nullcontext()

    def error_on(self, arguments: Callable[[Sequence[Any]], tuple[Any, ...]], arrays: Sequence[Array]) -> str:
        """What the reference raises on these values, if anything. Its graph has no such checks."""
        return ""

    @abstractmethod
    def lower(self, call: ReferenceCall) -> LoweredReference:
        """Raises `BadInput` if the reference raises, and `Unsupported` if it cannot be lowered."""


def self_contained(graph: Graph, closed_over: Sequence[Array]) -> Graph:
    """The graph with its calls inlined, and these arrays as constants in place of its first arguments."""
    main, count = graph.main, len(closed_over)
    constants = [
        replace(constant(array), results=(value,))
        for array, value in zip(closed_over, main.arguments[:count], strict=True)
    ]
    block = Block(main.arguments[count:], (*constants, *main.ops), main.returns)
    return inlined(Graph(block, graph.functions))
