"""The three ways to give an input of a kernel: a spelling, an example, or a function that makes it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

from xladiff.base.errors import BadInput
from xladiff.base.values.types import Array, Element, TensorType, element_of
from xladiff.kernels.arrays import error_line
from xladiff.kernels.libraries import is_array, to_host
from xladiff.kernels.spec.spellings import Spelling

_SAMPLE = 1 << 16
_MASKED_BELOW = -9000


@dataclass(frozen=True, eq=False)
class SpelledInput:
    name: str
    spelling: Spelling


@dataclass(frozen=True, eq=False)
class ExampleInput:
    name: str
    example: Any  # an array of any library, or a `jax.ShapeDtypeStruct`

    @cached_property
    def values(self) -> Array | None:
        return None if isinstance(self.example, jax.ShapeDtypeStruct) else to_host(self.example)

    @cached_property
    def type(self) -> TensorType:
        known = self.example if self.values is None else self.values
        return TensorType(tuple(known.shape), element_of(np.dtype(known.dtype)))

    @cached_property
    def keeps_values(self) -> bool:
        """Ids, lengths and masks have rules that other values would break. Quantized weights have none."""
        values, element = self.values, self.type.element
        if values is None:
            return False
        if not element.is_inexact:
            return True
        if element.kind == "complex":
            return False
        found = np.unique(values.flat[:: values.size // _SAMPLE | 1].astype(np.float64))
        return len(found) > 1 and bool(((found == 0) | (found == 1) | (found < _MASKED_BELOW)).all())


@dataclass(frozen=True, eq=False)
class MadeInput:
    name: str
    make: Callable[..., Any]

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.make).parameters.values())[1:]

    @property
    def needed_names(self) -> list[str]:
        named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        return [each.name for each in self._parameters if each.kind in named and each.default is each.empty]

    def values(
        self, rng: np.random.Generator, sizes: Mapping[str, int], types: Mapping[str, Element]
    ) -> Array:
        """It gets the sizes and the types that it names, and all sizes with `**sizes`."""
        names = {each.name for each in self._parameters}
        takes_all = any(each.kind is each.VAR_KEYWORD for each in self._parameters)
        given: dict[str, Any] = {name: size for name, size in sizes.items() if takes_all or name in names}
        given |= {name: element.dtype for name, element in types.items() if name in names}
        try:
            values = to_host(self.make(rng, **given))
        except Exception as error:
            where = "".join(f" {name}={size}" for name, size in sizes.items())
            message = f"the function for the input {self.name} raised {error_line(error)}"
            hint = f"it got{where}; if it does not take those, list the sizes that it does in sizes"
            raise BadInput(message, hint * bool(sizes)) from error
        element_of(values.dtype)
        return values


KernelInput = SpelledInput | ExampleInput | MadeInput


class KernelArguments:
    """The positional arguments, which may be trees. A leaf that is no input is passed as it is."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.inputs: list[KernelInput] = []
        self._leaves: list[Any] = []
        self._places: list[int] = []
        paths, self._structure = jax.tree_util.tree_flatten_with_path(tuple(given.values()))
        for (first, *path), leaf in paths:
            found = _as_input(list(given)[first.idx] + jax.tree_util.keystr(tuple(path)), leaf)
            if found is not None:
                self._places.append(len(self._leaves))
                self.inputs.append(found)
            self._leaves.append(leaf)

    def filled_with(self, arrays: Sequence[Any]) -> tuple[Any, ...]:
        given = dict(zip(self._places, arrays, strict=True))
        return tuple(self._structure.unflatten(given.get(at, leaf) for at, leaf in enumerate(self._leaves)))


def _as_input(name: str, leaf: Any) -> KernelInput | None:
    if isinstance(leaf, str):
        return SpelledInput(name, Spelling.parse(leaf))
    if is_array(leaf) or isinstance(leaf, jax.ShapeDtypeStruct):
        return ExampleInput(name, leaf)
    return MadeInput(name, leaf) if callable(leaf) and not isinstance(leaf, type) else None
