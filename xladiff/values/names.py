"""The names of a function's inputs and outputs: their paths in a pytree, such as `params.w2`."""

import re
from collections.abc import Iterable, Sequence

from xladiff.errors import clip

_PLAIN_KEY = re.compile(r"\['([\w/:-]+)'\]")


def input_names(paths: Iterable[str]) -> tuple[str, ...]:
    """From jax's spelling, `params['w2']`."""
    return tuple(_PLAIN_KEY.sub(r".\1", path).removeprefix(".") for path in paths)


def output_names(paths: Iterable[str]) -> tuple[str, ...]:
    """From jax's spelling, `result['params']['w2']`. A path that only repeats the index is no name."""
    return tuple(
        "" if name in ("result", f"result[{index}]") else name.removeprefix("result.")
        for index, name in enumerate(input_names(paths))
    )


def name_at(names: Sequence[str], index: int) -> str:
    return names[index] if index < len(names) else ""


def label(role: str, index: int, name: str) -> str:
    """As in `output 13 (params.w2)`."""
    return f"{role} {index}" + (f" ({clip(' '.join(name.split()), 120)})" if name else "")
