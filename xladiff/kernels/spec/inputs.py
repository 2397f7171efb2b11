"""The three ways to give an input of a kernel: a spelling, an example, or a function that makes it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

from xladiff.base import Array, BadInput, Element, TensorType, element_of, error_line
from xladiff.kernels.arrays import is_array, to_host
from xladiff.kernels.registry import name_of
from xladiff.kernels.spec.spellings import Spelling
from xladiff.oracle import strided_sample

_SAMPLE = 1 << 16
_MASKED_BELOW = -9000  # additive masks use -1e4, -1e9 or -inf


@dataclass(frozen=True, eq=False)
class SpelledInput:
    """An input such as "MxKxT", whose values each trial draws."""

    name: str
    spelling: Spelling
    keeps_values = False

    def __str__(self) -> str:
        return self.spelling.text

    def element(self, types: Mapping[str, Element]) -> Element:
        return self.spelling.element_with(types)


@dataclass(frozen=True, eq=False)
class ExampleInput:
    """An input with the shape and type of an example."""

    name: str
    example: Any  # an array of any library, or a `jax.ShapeDtypeStruct`

    def __str__(self) -> str:
        return str(self.type)

    def element(self, types: Mapping[str, Element]) -> Element:
        return self.type.element

    @cached_property
    def values(self) -> Array | None:
        return None if isinstance(self.example, jax.ShapeDtypeStruct) else to_host(self.example)

    @cached_property
    def type(self) -> TensorType:
        known = self.example if self.values is None else self.values
        return TensorType(tuple(known.shape), element_of(np.dtype(known.dtype)))

    @cached_property
    def keeps_values(self) -> bool:
        """Whether every trial uses these values: ids, lengths and masks have rules of their own."""
        values, element = self.values, self.type.element
        if values is None:
            return False
        if not element.is_inexact:
            return True
        if element.kind == "complex":
            return False
        found = np.unique(strided_sample(values, _SAMPLE).astype(np.float64))
        return len(found) > 1 and bool(((found == 0) | (found == 1) | (found < _MASKED_BELOW)).all())


@dataclass(frozen=True, eq=False)
class MadeInput:
    """An input whose values come from a function of the user's."""

    name: str
    make: Callable[..., Any]  # takes a generator of random numbers, and sizes and types by name
    keeps_values = True

    def __str__(self) -> str:
        return f"{name_of(self.make)}()"

    def element(self, types: Mapping[str, Element]) -> None:
        """The type is known only once the function has run."""

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.make).parameters.values())[1:]

    @property
    def required_names(self) -> list[str]:
        named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        return [each.name for each in self._parameters if each.kind in named and each.default is each.empty]

    def values(
        self, rng: np.random.Generator, sizes: Mapping[str, int], types: Mapping[str, Element]
    ) -> Array:
        """Call the function with the sizes and types that it names, or all sizes for `**sizes`."""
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
            raise BadInput(message, hint if sizes else "") from error
        element_of(values.dtype)  # refuses a type that StableHLO lacks
        return values


KernelInput = SpelledInput | ExampleInput | MadeInput


class KernelArguments:
    """The positional arguments, which may be trees. A leaf that is no input is passed as it is."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        paths, self._structure = jax.tree_util.tree_flatten_with_path(tuple(given.values()))
        self._leaves = [leaf for _, leaf in paths]
        self._by_position: dict[int, KernelInput] = {}
        for position, ((argument, *path), leaf) in enumerate(paths):
            name = list(given)[argument.idx] + jax.tree_util.keystr(tuple(path))
            if (found := _as_input(name, leaf)) is not None:
                self._by_position[position] = found
        self.inputs = list(self._by_position.values())
        self.names = [each.name for each in self.inputs]
        self.spellings = [each.spelling for each in self.inputs if isinstance(each, SpelledInput)]
        self.examples = [each.example for each in self.inputs if isinstance(each, ExampleInput)]
        self.makers = [each for each in self.inputs if isinstance(each, MadeInput)]

    def filled_with(self, arrays: Sequence[Any]) -> tuple[Any, ...]:
        """The arguments of a call, with one of these arrays in the place of each input."""
        given = dict(zip(self._by_position, arrays, strict=True))
        return tuple(self._structure.unflatten(given.get(at, leaf) for at, leaf in enumerate(self._leaves)))


def _as_input(name: str, leaf: Any) -> KernelInput | None:
    if isinstance(leaf, str):
        return SpelledInput(name, Spelling.parse(leaf))
    if is_array(leaf) or isinstance(leaf, jax.ShapeDtypeStruct):
        return ExampleInput(name, leaf)
    return MadeInput(name, leaf) if callable(leaf) and not isinstance(leaf, type) else None
