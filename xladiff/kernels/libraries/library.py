"""What running a kernel needs of an array library."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from xladiff.backends import profile_of_device
from xladiff.base import Array, BadInput, Element, clip
from xladiff.model import BackendProfile

Forward = Callable[[Sequence[Any]], dict[str, Any]]  # from the inputs to the outputs by name
Backward = Callable[[Sequence[Any]], list[Any]]  # from a gradient for each float output to those of inputs


@dataclass(frozen=True)
class PlacedArray:
    """An input on the device. Where the library allows it, guard bytes surround its elements."""

    array: Any
    is_changed: Callable[[], bool] = lambda: False  # whether an element has been written to
    is_overrun: Callable[[], bool] = lambda: False  # whether a guard byte has been written to


class ArrayLibrary(ABC):
    """One library on one device. The defaults are those of arrays in the host's memory."""

    platform = device_name = "cpu"
    architecture = os.uname().machine
    version: str
    controls_memory = True  # whether an array can be given strides and guard bytes

    @property
    def profile(self) -> BackendProfile:
        return profile_of_device(self.platform)

    def free_bytes(self) -> int:
        """The free memory of an accelerator, or 0 where that is not known."""
        return 0

    def why_unsupported(self, elements: Sequence[Element]) -> str:
        """Why no kernel can be verified in these types. It is empty if one can."""
        return ""

    def canonical(self, values: Array) -> Array:
        """The values in the type that the library would give them."""
        return values

    @abstractmethod
    def place(self, values: Array, layout: str, fill: int) -> PlacedArray:
        """Copy the values to the device, in that layout and with guard bytes of the value `fill`."""

    @staticmethod
    @abstractmethod
    def differentiate(
        forward: Forward, arrays: Sequence[Any], chosen: Sequence[int]
    ) -> tuple[dict[str, Any], Backward]:
        """The outputs of `forward`, and a function that gives the gradients of the chosen arrays."""

    def filled_allocations(self, fill: int) -> AbstractContextManager[Callable[[], bool]]:
        """Fill what a kernel allocates with that byte. Yields a test for writes past the end of it."""
        return nullcontext(lambda: False)

    def wait(self, arrays: Sequence[Any]) -> None:
        """Block until the device has finished, and raise whatever went wrong there."""
        return

    def seconds_of(self, call: Callable[[], Sequence[Any]]) -> float:
        """How long the call keeps the device busy."""
        started = time.perf_counter()
        call()
        return time.perf_counter() - started


def misspelled(device: str | None) -> BadInput:
    return BadInput(f"device is {clip(str(device))!r}, but must be spelled as cpu, cuda or cuda:1")
