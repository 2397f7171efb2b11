"""Did this tensor compiler give exactly the right bits?

The names in `__all__` are the public interface. Every module of the package is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from xladiff.base.errors import BadInput, CompileError, Unsupported, XladiffError

if TYPE_CHECKING:
    from xladiff.api.capturing import capture
    from xladiff.api.checking import assert_exact, check, diff
    from xladiff.api.recording import record
    from xladiff.api.reducing import reduce
    from xladiff.api.results import CheckResult as Verdict
    from xladiff.api.results import DiffResult as Diff
    from xladiff.api.triage import audit, explain
    from xladiff.api.verifying import Verification, verify
    from xladiff.kernels.registry import kernel
    from xladiff.model.verdict import Status

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "CompileError",
    "Diff",
    "Status",
    "Unsupported",
    "Verdict",
    "Verification",
    "XladiffError",
    "assert_exact",
    "audit",
    "capture",
    "check",
    "diff",
    "explain",
    "kernel",
    "record",
    "reduce",
    "verify",
]
_HOMES = {
    "model.verdict": ("Status",),
    "api.results": ("Diff", "Verdict"),
    "api.checking": ("assert_exact", "check", "diff"),
    "api.capturing": ("capture",),
    "api.triage": ("audit", "explain"),
    "api.recording": ("record",),
    "api.reducing": ("reduce",),
    "api.verifying": ("Verification", "verify"),
    "kernels.registry": ("kernel",),
}
_CLASSES = {"Diff": "DiffResult", "Verdict": "CheckResult"}


def __getattr__(name: str) -> Any:
    # The gate starts jax in a worker before it imports anything slow, NumPy included.
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"xladiff.{module}"), _CLASSES.get(name, name))
    raise AttributeError(f"module 'xladiff' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
