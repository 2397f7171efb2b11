"""Did this tensor compiler give exactly the right bits?

The names in `__all__` are the public interface. Every module of the package is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from xladiff.errors import BadInput, CompileError, Unsupported, XladiffError

if TYPE_CHECKING:
    from xladiff.api import Diff, Status, Verdict, assert_exact, check, diff

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "CompileError",
    "Diff",
    "Status",
    "Unsupported",
    "Verdict",
    "XladiffError",
    "assert_exact",
    "check",
    "diff",
]


def __getattr__(name: str) -> Any:
    # The gate starts jax in a worker before it imports anything slow, NumPy included.
    if name in __all__:
        return getattr(importlib.import_module("xladiff.api"), name)
    raise AttributeError(f"module 'xladiff' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
