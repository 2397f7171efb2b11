"""What a user says of a kernel, checked and put into one form."""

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

from xladiff.base.errors import BadInput, clip, did_you_mean
from xladiff.base.values.types import Element, element_named
from xladiff.kernels.libraries import LIBRARIES, device_of, library_of
from xladiff.kernels.references.choosing import reference_for
from xladiff.kernels.references.reference import Reference
from xladiff.kernels.registry import name_of
from xladiff.kernels.spec.inputs import ExampleInput, KernelArguments, KernelInput, MadeInput, SpelledInput
from xladiff.oracle.kernels.freedoms import KernelFreedom

CONTIGUOUS_ONLY, IN_PLACE = "contiguous-only", "in-place"
ALLOWANCES = (*KernelFreedom, CONTIGUOUS_ONLY, IN_PLACE)

Sizes = dict[str, int]
Types = dict[str, Element]


@dataclass(frozen=True)
class SizeDomain:
    """The values of one named size that a kernel supports."""

    values: Sequence[int] = range(1, sys.maxsize)  # sorted
    is_stated: bool = False

    def nearest(self, wanted: int) -> int:
        """In ratio, so that it is as likely to be above as below."""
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

    @property
    def _examples(self) -> list[Any]:
        return [each.example for each in self.inputs if isinstance(each, ExampleInput)]

    @cached_property
    def reference(self) -> Reference:
        return reference_for(
            self.reference_function, self.function, self.stated_library or library_of(self._examples)
        )

    @property
    def parameters(self) -> Mapping[str, Any]:
        """Those whose gradients are checked."""
        return self.reference.parameters if self.grad and self.library == self.reference.library else {}

    @property
    def library(self) -> str:
        return self.stated_library or library_of(self._examples) or self.reference.library

    @property
    def device(self) -> str | None:
        """None leaves it to the library."""
        return self.stated_device or device_of(self._examples, self.library)

    def type_choices(self) -> list[Types]:
        return [dict(zip(self.types, each, strict=True)) for each in itertools.product(*self.types.values())]

    def admits(self, sizes: Mapping[str, int]) -> bool:
        return all(sizes[name] in domain.values for name, domain in self.sizes.items()) and all(
            each.spelling.shape(sizes) is not None for each in self.inputs if isinstance(each, SpelledInput)
        )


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
    elements = _types(arguments.inputs, types)
    return KernelSpec(
        name_of(kernel),
        *(kernel, reference, arguments, _sizes(arguments.inputs, sizes, elements), elements),
        *(library, None if device is None else str(device), bool(grad), checked_configs, _allowed(allow)),
        *(str(op), int(seed), seconds),
    )


def _is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _signature(kernel: Any, unwrapped: bool = False) -> inspect.Signature | None:
    try:
        return inspect.signature(kernel, follow_wrapped=unwrapped)
    except (TypeError, ValueError):
        return None


def _positional_names(kernel: Any) -> list[str]:
    signature = _signature(getattr(kernel, "forward", kernel), unwrapped=True)
    parameters = signature.parameters.values() if signature else ()
    return [
        each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]


def _by_name(kernel: Any, inputs: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """In the order of the kernel's parameters, where they have these names."""
    names = _positional_names(kernel)
    if isinstance(inputs, Mapping):
        is_named_alike = set(inputs) == set(names[: len(inputs)])
        return {str(name): inputs[name] for name in (names[: len(inputs)] if is_named_alike else inputs)}
    if not isinstance(inputs, list | tuple):
        raise BadInput("inputs takes a dictionary from names to inputs, or a list of inputs")
    return {names[at] if at < len(names) else f"input{at}": each for at, each in enumerate(inputs)}


def _configs(configs: Any) -> list[dict[str, Any]]:
    if configs is None:
        return [{}]
    if (
        not isinstance(configs, list | tuple)
        or not configs
        or not all(isinstance(c, Mapping) for c in configs)
    ):
        raise BadInput('configs takes a list of dictionaries of keywords, as in [{"BLOCK": 64}]')
    return list(map(dict, configs))


def _check_call(kernel: Any, count: int, configs: Sequence[Mapping[str, Any]]) -> None:
    if (signature := _signature(kernel)) is None:
        return
    for config in configs:
        try:
            signature.bind(*[None] * count, **config)
        except TypeError as error:
            given = f"{count} input{'s' * (count != 1)}" + (f" and {clip(str(config))}" if config else "")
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
    """From a name, or from a type of NumPy, jax or PyTorch."""
    if isinstance(given, str) or type(given).__module__ == "torch":
        return element_named(str(given).removeprefix("torch."))
    try:
        return element_named(np.dtype(given).name)
    except TypeError:
        raise BadInput(f"{clip(repr(given))} is no element type") from None


def _types(inputs: Sequence[KernelInput], types: Any) -> dict[str, list[Element]]:
    if not isinstance(types, Mapping | None):
        raise BadInput('types takes a dictionary, as in {"T": ["bf16", "f16"]}')
    found = {
        name: list(dict.fromkeys(map(as_element, listed if isinstance(listed, list | tuple) else [listed])))
        for name, listed in (types or {}).items()
    }
    used = {name for each in inputs if isinstance(each, MadeInput) for name in each.needed_names}
    for spelling in (each.spelling for each in inputs if isinstance(each, SpelledInput)):
        if isinstance(name := spelling.element, str):
            used.add(name)
            if not found.get(name):
                raise BadInput(
                    f"the spelling {clip(spelling.text)!r} ends in {name}, which is no element type",
                    f'end it in one such as f32, or list those to try: types={{"{name}": ["bf16", "f32"]}}',
                )
    if unused := sorted(set(found) - used, key=str):
        raise BadInput(f"types names {clip(str(unused[0]))}, but no input has that type")
    return found


def _sizes(inputs: Sequence[KernelInput], sizes: Any, types: Mapping[str, Any]) -> dict[str, SizeDomain]:
    if not isinstance(sizes, Mapping | None):
        raise BadInput('sizes takes a dictionary, as in {"D": [64, 128]}')
    spellings = [each.spelling for each in inputs if isinstance(each, SpelledInput)]
    makers = [each for each in inputs if isinstance(each, MadeInput)]
    names = [name for each in spellings for axis in each.names_by_axis() for name in axis]
    if both := [name for name in names if name in types]:
        raise BadInput(f"{both[0]} stands for a size and for a type", "give one of them another name")
    names += [name for each in makers for name in each.needed_names if name not in types]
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
