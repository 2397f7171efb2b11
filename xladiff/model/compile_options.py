"""The options of XLA that belong to a program, as `jax.jit(f, compiler_options=...)` gives them."""

import enum
from collections.abc import Mapping

from xladiff.base import BadInput, clip
from xladiff.hook.options import as_text, is_storable

__all__ = ["CompileOptions", "as_compile_options", "is_storable", "stored_compile_options"]

CompileOptions = tuple[tuple[str, str], ...]


def as_compile_options(given: Mapping[str, object]) -> CompileOptions:
    """The options sorted by name, with each value as it would be written after a backend's `+NAME=`."""
    return tuple(sorted((name, _text(name, value)) for name, value in given.items()))


def _text(name: str, value: object) -> str:
    if not isinstance(value, str | int | float | enum.Enum):
        raise BadInput(f"the compile option {clip(name)} must be a string, a number, true or false")
    return as_text(value)


def stored_compile_options(table: Mapping[str, object]) -> CompileOptions:
    """As `as_compile_options`, but refusing those that a stored case may not set."""
    options = as_compile_options(table)
    for name, text in options:
        if not is_storable(name, text):
            raise BadInput(
                f"a case cannot set the compile option {clip(name)} to {clip(text)!r}: "
                "it may not name a path, or make the compiler read or write files",
                "give it with the backend instead, as in -b cpu+NAME=VALUE",
            )
    return options
