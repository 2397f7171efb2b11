"""The options of XLA that belong to a program, as `jax.jit(f, compiler_options=...)` gives them."""

import enum
import re
from collections.abc import Mapping

from xladiff.errors import BadInput, clip

CompileOptions = tuple[tuple[str, str], ...]

_NAME = re.compile(r"[a-z][a-z0-9_]{0,199}")
# Options that write or read files, or that hand flags on to LLVM or ptxas, which can do both.
_REACHES_OUT = re.compile(
    r"(^|_)(dump[a-z]*|upload|saver|path|file|filename|dir|directory|extra|fdo)(_|$)|_load_\w+_from$"
)
_PLAIN_VALUE = re.compile(r"[\w ,.:=+{}-]{0,4000}", re.ASCII)


def as_compile_options(given: Mapping[str, object]) -> CompileOptions:
    """Sorted by name, and with each value as it would be written after a backend's `+NAME=`."""
    return tuple(sorted((name, _text(name, value)) for name, value in given.items()))


def _text(name: str, value: object) -> str:
    if isinstance(value, enum.Enum):
        return value.name
    if not isinstance(value, str | int | float):
        raise BadInput(f"the compile option {clip(name)} must be a string, a number, true or false")
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_storable(name: str, text: str) -> bool:
    """Whether a corpus may set it. A corpus is data, so it must not make a compiler touch any file."""
    return bool(_NAME.fullmatch(name) and not _REACHES_OUT.search(name) and _PLAIN_VALUE.fullmatch(text))


def stored_compile_options(table: Mapping[str, object]) -> CompileOptions:
    options = as_compile_options(table)
    for name, text in options:
        if not is_storable(name, text):
            raise BadInput(
                f"a case cannot set the compile option {clip(name)} to {clip(text)!r}: "
                "it may not name a path, or make the compiler read or write files",
                "give it with the backend instead, as in -b cpu+NAME=VALUE",
            )
    return options
