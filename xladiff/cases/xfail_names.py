"""Whether the keys of `[xfail]` name backends. A misspelled one would cover nothing, and say nothing."""

import difflib
import re
from functools import cache

from xladiff.base.errors import BadInput, clip
from xladiff.model.backend import COMMAND, INTERPRETER, IREE, PJRT, PLUGIN_GROUP, REFERENCE, XLA_PLATFORMS

_OWN = (*XLA_PLATFORMS, INTERPRETER, IREE, REFERENCE, COMMAND, PJRT)
_MEANT = {"gpu": "cuda", "nvidia": "cuda", "xla": "cpu", "stablehlo": INTERPRETER}
_NEAR = 0.75


def is_backend(name: str) -> bool:
    return name in _OWN or name in _plugins()


def refuse_misspelled(name: str) -> None:
    """A name that is far from all known ones may be that of a plugin which another machine has."""
    if is_backend(name):
        return
    word, known = name.lower(), {each.lower(): each for each in (*_OWN, *_plugins())}
    near = [each for each in known if sorted(each) == sorted(word)]
    near += difflib.get_close_matches(word, known, n=1, cutoff=_NEAR)
    variants = [each for each in near if re.fullmatch(rf"{re.escape(each)}[-_.0-9].*", word)]
    if meant := _MEANT.get(word) or next((known[each] for each in near if each not in variants), ""):
        raise BadInput(f"[xfail] names {clip(name)}, which is no backend; did you mean {meant}?")


@cache
def _plugins() -> frozenset[str]:
    from importlib.metadata import entry_points

    return frozenset(entry_points(group=PLUGIN_GROUP).names)
