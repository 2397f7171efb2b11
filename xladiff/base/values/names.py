"""The names of a function's inputs and outputs: their paths in a pytree, such as `params.w2`."""

from collections.abc import Sequence

from xladiff.base.errors import clip


def name_at(names: Sequence[str], index: int) -> str:
    return names[index] if index < len(names) else ""


def label(role: str, index: int, name: str) -> str:
    """How a report names a value, as in `output 13 (params.w2)`."""
    return f"{role} {index}" + (f" ({clip(' '.join(name.split()), 120)})" if name else "")
