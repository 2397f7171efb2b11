"""Checks and normalizes the user's description of a kernel."""

import bisect
import inspect
import itertools
import math
import numbers
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from xladiff.base import BadInput, Element, clip, counted, did_you_mean, element_named
from xladiff.cases import positional_names
from xladiff.kernels.libraries import LIBRARIES, device_of, library_of
from xladiff.kernels.references.dispatch import reference_for
from xladiff.kernels.references.reference import Reference
from xladiff.kernels.registry import name_of
from xladiff.kernels.spec.inputs import KernelArguments, KernelInput
from xladiff.oracle import KernelFreedom

CONTIGUOUS_ONLY, IN_PLACE = "contiguous-only", "in-place"
ALLOWANCES = (*KernelFreedom, CONTIGUOUS_ONLY, IN_PLACE)

Sizes = dict[str, int]
Types = dict[str, Element]


@dataclass(frozen=True)
class SizeDomain:
    """The values of one named size that a kernel supports."""

    values: Sequence[int] = range(1, sys.maxsize)  # sorted
    is_stated: bool = False  # whether the user listed them in `sizes`

    def nearest(self, wanted: int) -> int:
        """The supported size that is nearest in ratio, which favours neither side."""
        at = bisect.bisect_left(self.values, wanted)
        return min(
            self.values[max(at - 1, 0) : at + 1], key=lambda size: abs(math.log((size or 0.5) / wanted))
        )

    def multiples_of(self, divisor: int) -> "SizeDomain":
        values = self.values
        if not isinstance(values, range):
            return replace(self, values=[size for size in values if size % divisor == 0])
        first = next((size for size in values[:divisor] if size % divisor == 0), values.stop)
        return replace(self, values=range(first, values.stop, math.lcm(values.step, divisor)))


@dataclass(frozen=True, eq=False)
class KernelSpec:
    name: str
    function: Callable[..., Any]
    reference_function: Any
    arguments: KernelArguments
    sizes: Mapping[str, SizeDomain]
    types: Mapping[str, Sequence[Element]]
    stated_library: str | None
    stated_device: str | None
    grad: bool
    configs: Sequence[Mapping[str, Any]]
    allow: frozenset[str]
    op: str = ""
    seed: int = 0
    seconds: float | None = None

    @property
    def inputs(self) -> list[KernelInput]:
        return self.arguments.inputs

    @cached_property
    def reference(self) -> Reference:
        library = self.stated_library or library_of(self.arguments.examples)
        return reference_for(self.reference_function, self.function, library)

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The weights of the kernel's model whose gradients are checked, by name."""
        return self.reference.parameters if self.grad and self.library == self.reference.library else {}

    @property
    def library(self) -> str:
        return self.stated_library or library_of(self.arguments.examples) or self.reference.library

    @property
    def device(self) -> str | None:
        """The device as the user or the examples name it, or None for the library's default."""
        return self.stated_device or device_of(self.arguments.examples, self.library)

    def type_choices(self) -> list[Types]:
        return [dict(zip(self.types, each, strict=True)) for each in itertools.product(*self.types.values())]

    def admits(self, sizes: Mapping[str, int]) -> bool:
        """Whether the kernel supports these sizes, and they give each input a shape."""
        is_supported = all(sizes[name] in domain.values for name, domain in self.sizes.items())
        return is_supported and all(each.shape(sizes) is not None for each in self.arguments.spellings)


def specify(
    kernel: Any,
    reference: Any,
    inputs: Sequence[Any] | Mapping[str, Any],
    *,
    sizes: Any = None,
    types: Any = None,
    library: str | None = None,
    device: Any = None,
    grad: bool = False,
    configs: Any = None,
    allow: Any = (),
    op: str = "",
    seed: int = 0,
    seconds: float | None = None,
) -> KernelSpec:
    """The arguments of `verify` as a `KernelSpec`. Raises `BadInput` for any that is wrong."""
    for role, function in (("kernel", kernel), ("reference", reference)):
        if not callable(function):
            raise BadInput(f"the {role} is of type {type(function).__name__}, but must be a function")
    if library not in (None, *LIBRARIES):
        raise BadInput(f"library is {clip(repr(library))}, but must be one of {', '.join(LIBRARIES)}")
    if not _is_whole(seed) or seed < 0:
        raise BadInput(f"seed is {clip(repr(seed))}, but must be a whole number from 0")
    if seconds is not None and not (isinstance(seconds, numbers.Real) and 0 < seconds < math.inf):
        raise BadInput(f"seconds is {clip(repr(seconds))}, but must be a positive number")
    named = _by_name(kernel, inputs)
    arguments = KernelArguments(named)
    if not arguments.inputs:
        raise BadInput("the kernel has no inputs", 'give a spelling such as "MxKxf32", or an array, for each')
    checked_configs = _configs(configs)
    _check_call(kernel, len(named), checked_configs)
    elements = _types(arguments, types)
    return KernelSpec(
        name=name_of(kernel),
        function=kernel,
        reference_function=reference,
        arguments=arguments,
        sizes=_sizes(arguments, sizes, elements),
        types=elements,
        stated_library=library,
        stated_device=None if device is None else str(device),
        grad=bool(grad),
        configs=checked_configs,
        allow=_allowed(allow),
        op=str(op),
        seed=int(seed),
        seconds=seconds,
    )


def _is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _by_name(kernel: Any, inputs: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """The inputs by name. They take the order of the kernel's parameters, if those have the same names."""
    names = positional_names(kernel)
    if isinstance(inputs, Mapping):
        is_named_alike = set(inputs) == set(names[: len(inputs)])
        return {str(name): inputs[name] for name in (names[: len(inputs)] if is_named_alike else inputs)}
    if not isinstance(inputs, list | tuple):
        raise BadInput("inputs takes a dictionary from names to inputs, or a list of inputs")
    return {names[at] if at < len(names) else f"input{at}": each for at, each in enumerate(inputs)}


def _configs(configs: Any) -> list[dict[str, Any]]:
    if configs is None:
        return [{}]
    is_list = isinstance(configs, list | tuple) and all(isinstance(each, Mapping) for each in configs)
    if not is_list or not configs:
        raise BadInput('configs takes a list of dictionaries of keywords, as in [{"BLOCK": 64}]')
    return list(map(dict, configs))


def _check_call(kernel: Any, count: int, configs: Sequence[Mapping[str, Any]]) -> None:
    try:
        signature = inspect.signature(kernel, follow_wrapped=False)
    except (TypeError, ValueError):  # a builtin has no signature
        return
    for config in configs:
        try:
            signature.bind(*[None] * count, **config)
        except TypeError as error:
            given = counted(count, "input") + (f" and {clip(str(config))}" if config else "")
            raise BadInput(f"the kernel cannot be called with {given}: {error}") from None


def _allowed(allow: Any) -> frozenset[str]:
    listed = [allow] if isinstance(allow, str) else allow or ()
    if not isinstance(listed, Iterable):
        raise BadInput(f"allow takes a list of names, of {', '.join(ALLOWANCES)}")
    names = [re.sub(r"[\s_]+", "-", word.strip().lower()) for each in listed for word in str(each).split(",")]
    for name in names:
        if name not in ALLOWANCES:
            hint = did_you_mean(name, ALLOWANCES) or f"the freedoms are {', '.join(ALLOWANCES)}"
            raise BadInput(f"allow names {clip(name)!r}, which is no freedom", hint)
    return frozenset(names)


def as_element(given: Any) -> Element:
    """The element type for a name, or for a dtype of NumPy, jax or PyTorch."""
    if isinstance(given, str) or type(given).__module__ == "torch":
        return element_named(str(given).removeprefix("torch."))
    try:
        return element_named(np.dtype(given).name)
    except TypeError:
        raise BadInput(f"{clip(repr(given))} is no element type") from None


def _types(arguments: KernelArguments, types: Any) -> dict[str, list[Element]]:
    if not isinstance(types, Mapping | None):
        raise BadInput('types takes a dictionary, as in {"T": ["bf16", "f16"]}')
    found = {}
    for name, given in (types or {}).items():
        listed = given if isinstance(given, list | tuple) else [given]
        found[name] = list(dict.fromkeys(map(as_element, listed)))
    used = {name for maker in arguments.makers for name in maker.required_names}
    for spelling in arguments.spellings:
        if isinstance(name := spelling.element, str):
            used.add(name)
            if not found.get(name):
                raise BadInput(
                    f"the spelling {clip(spelling.text)!r} ends in {name}, which is no element type",
                    f'end it in one such as f32, or list those to try: types={{"{name}": ["bf16", "f32"]}}. '
                    "Bind a string that is no input with functools.partial",
                )
    if unused := sorted(set(found) - used, key=str):
        raise BadInput(f"types names {clip(str(unused[0]))}, but no input has that type")
    return found


def _sizes(arguments: KernelArguments, sizes: Any, types: Mapping[str, Any]) -> dict[str, SizeDomain]:
    if not isinstance(sizes, Mapping | None):
        raise BadInput('sizes takes a dictionary, as in {"D": [64, 128]}')
    spellings, makers = arguments.spellings, arguments.makers
    names = [name for each in spellings for axis in each.names_by_axis() for name in axis]
    if both := [name for name in names if name in types]:
        raise BadInput(f"{both[0]} stands for a size and for a type", "give one of them another name")
    names += [name for each in makers for name in each.required_names if name not in types]
    domains = {name: SizeDomain() for name in names}
    for name, values in (sizes or {}).items():
        if name not in domains and not makers:
            known = f"the inputs name {', '.join(domains)}" if domains else "the inputs name no sizes"
            raise BadInput(f"sizes names {clip(str(name))}, but no input has that size", known)
        domains[name] = _domain(name, values)
    for spelling in spellings:
        for name, divisor in spelling.divisors():
            domains[name] = domains[name].multiples_of(divisor)
            if not domains[name].values:
                raise BadInput(
                    f"{spelling.text} needs {name} to be a multiple of {divisor}, but sizes has none"
                )
    return domains


def _domain(name: str, values: Any) -> SizeDomain:
    if isinstance(values, range):
        values = values if values.step > 0 else values[::-1]
    elif _is_whole(values):
        values = [int(values)]
    elif isinstance(values, list | tuple | set | frozenset | np.ndarray) and all(map(_is_whole, values)):
        values = sorted(set(map(int, values)))
    else:
        raise BadInput(
            f"the sizes of {name} are {clip(repr(values))}, but must be a list or a range of integers"
        )
    if not values or values[0] < 0 or not 0 < values[-1] < sys.maxsize:
        raise BadInput(f"the sizes of {name} are {clip(repr(values))}, but must be some, and positive")
    return SizeDomain(values, is_stated=True)
