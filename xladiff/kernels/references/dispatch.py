"""Which library a reference is written in."""

from typing import Any

from xladiff.cases import can_lower, is_pytorch_program, libraries_named_by, require_lowering
from xladiff.kernels.references.jax_reference import JaxReference
from xladiff.kernels.references.reference import Reference


def reference_for(function: Any, kernel: Any, library: str | None) -> Reference:
    """The function as a reference in its own library, which need not be the kernel's `library`."""
    if not (is_pytorch_program(function) or (_is_likely_pytorch(function, kernel, library) and can_lower())):
        return JaxReference(function)
    require_lowering()
    from xladiff.kernels.references.torch_reference import TorchReference

    return TorchReference(function, kernel)


def _is_likely_pytorch(function: Any, kernel: Any, library: str | None) -> bool:
    """A function such as `lambda x: x.sum(0)` names no library, so its surroundings must tell."""
    if library is not None:
        return library == "torch" and is_pytorch_program(function, gets_tensors=True)
    around = (libraries_named_by(each, 0) for each in getattr(function, "__globals__", {}).values())
    named = libraries_named_by(function) or libraries_named_by(kernel) or set[str]().union(*around)
    return named == {"torch"} and is_pytorch_program(function, gets_tensors=True)
