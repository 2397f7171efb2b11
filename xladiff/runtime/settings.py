"""How programs are run: limits, the number at a time, and where."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from xladiff.backends import most_workers, usable_cores
from xladiff.base import BadInput, clip
from xladiff.model import BackendSpec
from xladiff.runtime.cache import ExecutableCache

MAX_SECONDS = 1e6
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}


def parse_size(text: str) -> int:
    """Returns the bytes of `512M`, `2GiB` or a plain number."""
    size = re.fullmatch(r"\s*([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*(?:([kmgt])i?)?b?\s*", text.lower())
    if size is None or (count := int(float(size[1]) * _UNITS[size[2] or ""])) < 1:
        raise BadInput(f"{clip(text)!r} is not a size", "write it as in 512M or 4G")
    return count


def parse_seconds(text: str | float, name: str) -> float:
    try:
        if 0 < float(text) <= MAX_SECONDS:
            return float(text)
    except ValueError:
        pass
    raise BadInput(
        f"{name} must be a number of seconds above 0 and up to {MAX_SECONDS:g}, not {clip(str(text))!r}"
    )


def default_timeout() -> float:
    return parse_seconds(os.environ.get("XLADIFF_TIMEOUT") or 300, "XLADIFF_TIMEOUT")


@dataclass(frozen=True)
class Settings:
    timeout: float = field(default_factory=default_timeout)
    jobs: int | None = None
    memory_limit: int | None = None
    cache: ExecutableCache | None = None
    scheduler: str | None = None


def default_jobs(backends: Iterable[BackendSpec]) -> int:
    """Returns one job for each core, but no more than the accelerators share well."""
    return min([usable_cores(), *filter(None, map(most_workers, backends))])
