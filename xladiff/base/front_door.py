"""A package's front door: the names that its `__init__.py` offers to other parts.

The file lists them as imports under `if TYPE_CHECKING`, where editors and mypy see them. At run time each
is imported only on its first use, since the gate must start quickly and the parent must not load jaxlib.
No library does this for us, because a worker in another environment may have nothing but jax.
"""

import ast
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any


def on_first_use(package: str) -> Callable[[str], Any]:
    """Returns the `__getattr__` for that package."""

    def import_name(name: str) -> Any:
        if name not in listed_names(package):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module, original = listed_names(package)[name]
        value = getattr(__import__(module, fromlist=[original]), original)
        setattr(sys.modules[package], name, value)
        return value

    return import_name


@cache
def listed_names(package: str) -> dict[str, tuple[str, str]]:
    """For each name in the front door, the module that defines it and its name there."""
    source = Path(str(sys.modules[package].__file__)).read_bytes()
    listing = next(statement for statement in ast.parse(source).body if isinstance(statement, ast.If))
    return {
        alias.asname or alias.name: (str(statement.module), alias.name)
        for statement in listing.body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
