"""Which library a reference is written in."""

from typing import Any

from xladiff.kernels.jax_reference import JaxReference
from xladiff.kernels.reference import Reference


def reference_for(function: Any, library: str | None) -> Reference:
    """`library` is that of the kernel's arrays, if it is known. The reference may be of another."""
    return JaxReference(function)
