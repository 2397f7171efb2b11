"""Which names are those of backends, and what a misspelled one meant."""

import difflib
import re
from typing import TYPE_CHECKING

from xladiff.backends.registry import BUILT_IN
from xladiff.base import BadInput, clip

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

PLUGIN_GROUP = "xladiff.backends"
_SYNONYMS = {"gpu": "cuda", "nvidia": "cuda", "xla": "cpu", "stablehlo": "interpreter"}
_LEAST_SIMILARITY = 0.75


def installed_plugins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points  # slow to import

    return {point.name.lower(): point for point in entry_points(group=PLUGIN_GROUP)}


def is_backend(name: str) -> bool:
    return name in BUILT_IN or name in installed_plugins()


def meant_by(name: str) -> str | None:
    """Returns the backend that `name` misspells. A name such as `cpu2` may be another machine's plugin."""
    known = [*BUILT_IN, *installed_plugins()]
    near = [other for other in known if sorted(other) == sorted(name)]
    near += difflib.get_close_matches(name, known, n=1, cutoff=_LEAST_SIMILARITY)
    misspelled = (other for other in near if not re.fullmatch(rf"{re.escape(other)}[-_.0-9].*", name))
    return _SYNONYMS.get(name) or next(misspelled, None)


def refuse_misspelled(name: str) -> None:
    """Refuses a key of `[xfail]` that misspells a backend, since it would silently cover nothing."""
    if not is_backend(name) and (meant := meant_by(name)):
        raise BadInput(f"[xfail] names {clip(name)}, which is no backend; did you mean {meant}?")
