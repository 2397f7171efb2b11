"""XLA's compile options as text, in the form in which a case stores them."""

import enum
import re

_NAME = re.compile(r"[a-z][a-z0-9_]{0,199}")
# Options that write or read files, or that hand flags on to LLVM or ptxas, which can do both.
_TOUCHES_FILES = re.compile(
    r"(^|_)(dump[a-z]*|upload|saver|path|file|filename|dir|directory|extra|fdo)(_|$)|_load_\w+_from$"
)
_PLAIN_VALUE = re.compile(r"[\w ,.:=+{}-]{0,4000}", re.ASCII)
_LEVELS = {0: "UNKNOWN", 9: "O0", 19: "O1", 29: "O2", 39: "O3"}


def named_level(name: str, value: object) -> object:
    """Returns an effort level by its name, where jax was given XLA's number for it."""
    is_level = name in ("optimization_level", "memory_fitting_level")
    return _LEVELS.get(value, value) if is_level and isinstance(value, int) else value


def as_text(value: object) -> str:
    if isinstance(value, enum.Enum):
        return value.name
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_storable(name: str, text: str) -> bool:
    """Whether a case may set this option. A corpus is data, so it must not make a compiler touch files."""
    return bool(_NAME.fullmatch(name) and not _TOUCHES_FILES.search(name) and _PLAIN_VALUE.fullmatch(text))
