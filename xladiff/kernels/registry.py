"""The kernels that a program registers. A library may import this, as it loads nothing heavy."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Registration:
    """The arguments of one `@xladiff.kernel`, not yet checked, and where it stands."""

    function: Any
    reference: Any
    inputs: Any
    options: Mapping[str, Any]
    name: str
    module: str
    file: str
    line: int


REGISTERED: list[Registration] = []


def kernel(
    *,
    reference: Callable[..., Any],
    inputs: Mapping[str, Any] | Sequence[Any],
    op: str = "",
    name: str = "",
    sizes: Mapping[str, Iterable[int] | int] | None = None,
    types: Mapping[str, Any] | None = None,
    library: str | None = None,
    device: Any = None,
    grad: bool = False,
    configs: Sequence[Mapping[str, Any]] | None = None,
    allow: str | Iterable[str] = (),
    seed: int = 0,
    seconds: float | None = None,
) -> Callable[[Kernel], Kernel]:
    """Register a kernel for `xladiff verify` and pytest, and return it unchanged.

    `op` is its family and mode, as in "gemm.mm". The other keywords are those of `verify`.
    """
    options = {"op": op, "sizes": sizes, "types": types, "library": library, "device": device, "grad": grad}
    options |= {"configs": configs, "allow": allow, "seed": seed, "seconds": seconds}
    caller = sys._getframe(1)
    module, file, line = str(caller.f_globals.get("__name__")), caller.f_code.co_filename, caller.f_lineno

    def register(function: Kernel) -> Kernel:
        own_name = name or name_of(function)
        REGISTERED.append(Registration(function, reference, inputs, options, own_name, module, file, line))
        return function

    return register


def name_of(function: Any) -> str:
    named = getattr(function, "func", function)  # a partial has no name of its own
    return str(getattr(named, "__name__", type(function).__name__))


def registrations_of(function: Any) -> list[Registration]:
    return [each for each in REGISTERED if each.function is function]
