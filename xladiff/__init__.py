"""Did this tensor compiler give exactly the right bits?

The names in `__all__` are the public interface. Every module of the package is private.
"""

from typing import TYPE_CHECKING

from xladiff.base.errors import BadInput, CompileError, Unsupported, XladiffError
from xladiff.base.front_door import on_first_use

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
else:
    __getattr__ = on_first_use(__name__)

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


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
