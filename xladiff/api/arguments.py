"""Converts the keywords of the public functions, and the options of the commands, to xladiff's types."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from xladiff.base import BadInput, Tolerance, clip
from xladiff.cases import checked_shapes
from xladiff.checking import Generation
from xladiff.model import Case
from xladiff.runtime import Settings, default_timeout, parse_seconds

Words = str | Iterable[str]
Folder = str | os.PathLike[str]
Sizes = Mapping[str, int | list[int]]


def tolerance_of(ulp: int = 0, atol: float = 0.0, rtol: float = 0.0, allow: Words = ()) -> Tolerance:
    """Each string of `allow` may hold several words, with commas between."""
    lists = [allow] if isinstance(allow, str) else allow or ()
    words = [word.strip().lower() for listed in lists for word in str(listed).split(",")]
    return Tolerance(ulp, atol, rtol, tuple(words))


def loosened(case: Case, tolerance: Tolerance, exact: bool = False) -> Case:
    """Returns the case with a further tolerance, or with `exact` set to ignore every tolerance."""
    return replace(
        case, tolerance=case.tolerance | tolerance, ignore_tolerances=case.ignore_tolerances or exact
    )


def settings_of(timeout: float | None, memory_limit: int | None = None, jobs: int | None = None) -> Settings:
    return Settings(
        default_timeout() if timeout is None else parse_seconds(timeout, "timeout"),
        None if jobs is None else positive(jobs, "jobs"),
        None if memory_limit is None else positive(memory_limit, "memory_limit"),
    )


def generation_of(seed: int, shapes: Sizes | None) -> Generation:
    return Generation(seed, None if shapes is None else checked_shapes(dict(shapes)))


def path_of(folder: Folder, name: str) -> Path:
    if not isinstance(folder, str | os.PathLike):
        raise BadInput(f"{name} must be a path, not {clip(repr(folder))}")
    return Path(folder)


def positive(number: int, name: str) -> int:
    if not isinstance(number, int) or number < 1:
        raise BadInput(f"{name} must be a whole number from 1 up, not {clip(repr(number))}")
    return number
