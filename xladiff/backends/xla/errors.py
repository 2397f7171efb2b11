"""Turning XLA's exceptions into xladiff's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from xladiff.base import BadInput, CompileError, XladiffError, clip

_UNREGISTERED = re.compile(
    r"No FFI handler registered for (\S+)|custom call to (\S+) for platform|Custom call target (\S+) is not"
    r"|No registered implementation for untyped custom call to (\S+)"
)
_BAD_OPTION = re.compile(r"No such compile option.*|While setting option.*")


@contextmanager
def translated(failure: type[XladiffError], label: str) -> Iterator[None]:
    """Raises `BadInput` where the module or an option is at fault, and otherwise `failure`."""
    try:
        yield
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        words = " ".join(str(error).split())
        if unregistered := _UNREGISTERED.search(words):
            target = next(group for group in unregistered.groups() if group)
            raise BadInput(
                f"{label} has the custom call {target}, which is not registered with XLA",
                "its code is not in the module; lower the function without it",
            ) from None
        if option := _BAD_OPTION.search(words):
            raise BadInput(f"XLA refuses an option: {clip(option[0], 300)}") from None
        doing = "compile" if failure is CompileError else "run"
        raise failure(f"XLA could not {doing} it: {clip(words, 600)}") from None
