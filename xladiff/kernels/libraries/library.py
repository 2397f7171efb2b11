"""What running a kernel needs of an array library."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from xladiff.base.values.types import Array, Element


@dataclass(frozen=True)
class PlacedArray:
    """An input on the device, in a larger buffer whose other bytes are NaNs."""

    array: Any
    is_changed: Callable[[], bool] = lambda: False
    is_overrun: Callable[[], bool] = lambda: False  # whether a byte around it has changed


Backward = Callable[[Sequence[Any]], list[Any]]  # from an upstream gradient for each float output


class ArrayLibrary(Protocol):
    platform: str  # as a backend is named: cpu, cuda or tpu
    device_name: str
    architecture: str
    version: str
    controls_memory: bool  # whether an array has strides, and memory around it

    def free_bytes(self) -> int:
        """Of an accelerator, or 0 where that is not known."""

    def obstacle(self, elements: Sequence[Element]) -> str:
        """Why a kernel's results in these types would prove nothing, if there is a reason."""

    def as_taken(self, values: Array) -> Array:
        """In the type that the kernel would get."""

    def place(self, values: Array, layout: str, fill: int) -> PlacedArray: ...

    def differentiate(
        self, call: Callable[[Sequence[Any]], dict[str, Any]], arrays: Sequence[Any], chosen: Sequence[int]
    ) -> tuple[dict[str, Any], Backward]:
        """The named outputs of the call, and what gives the gradients of the chosen arrays."""

    def filled_allocations(self, fill: int) -> AbstractContextManager[Callable[[], bool]]:
        """Fills what a kernel allocates with that byte. Yields what tells whether it wrote past the end."""

    def wait(self, arrays: Sequence[Any]) -> None:
        """Until the device has finished. Raises what went wrong there."""

    def stopwatch(self, call: Callable[[], Any]) -> float:
        """The seconds that the call keeps the device busy."""
