"""The line of Python that an op's location names."""

import contextlib
import functools
import linecache
import re
import tokenize
from pathlib import Path

from xladiff.base import clip

_LOCATION = re.compile(r"(.+?):([0-9]{1,9})(?::[0-9]+)?")
_MOST_BYTES = 4 << 20


def source_line(location: str | None) -> str | None:
    """Returns the line as the file has it now. A module may name any path, so only `.py` files are read."""
    if (found := _LOCATION.fullmatch(location or "")) is None:
        return None
    name, number = found[1], int(found[2])
    lines = _file_lines(name)
    if not lines and name in linecache.cache:  # a cell of a notebook
        lines = linecache.getlines(name)
    text = lines[number - 1].strip() if 0 < number <= len(lines) else ""
    return clip("".join(character if character.isprintable() else " " for character in text), 200) or None


def _file_lines(name: str) -> list[str]:
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        path = Path(name).resolve()
        if path.suffix == ".py" and path.is_file() and (status := path.stat()).st_size <= _MOST_BYTES:
            return _read(path, status.st_mtime_ns)
    return []


@functools.lru_cache(maxsize=64)
def _read(path: Path, _modified: int) -> list[str]:
    with tokenize.open(path) as file:
        return file.readlines()
