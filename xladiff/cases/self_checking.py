"""A self-checking file as cases. One with several tests has a case for each, named `FILE::TEST`."""

import os
from dataclasses import replace
from pathlib import Path

from xladiff.base import BadInput, clip, did_you_mean
from xladiff.model import TEXT, Case, Source, form_of, has_checks, own_tests, read_source

_MARK = "::"


def file_of(path: Path) -> Path:
    """Returns the `FILE` of `FILE::TEST`, and any other path as it is."""
    file, mark, _ = str(path).rpartition(_MARK)
    return Path(file) if mark and not os.path.lexists(path) and os.path.isfile(file) else path


def read_cases(path: Path) -> list[Case]:
    """Returns all tests of a file, or the one that `FILE::TEST` names."""
    file = file_of(path)
    source = Source.of_file(file)
    text = read_source(source)
    tests = own_tests(text) if form_of(text) == TEXT and has_checks(text) else []
    sources = {test.name: replace(source, function=test.function, lines=test.lines) for test in tests}
    if file != path:
        name = str(path).rpartition(_MARK)[2]
        if name not in sources:
            known = did_you_mean(name, sources) or f"it has: {clip(', '.join(sources), 1000) or 'none'}"
            raise BadInput(f"{file} has no test {clip(name)}", known)
        return [Case(str(path), sources[name], path=path)]
    if len(sources) <= 1:
        return [Case(str(file), next(iter(sources.values()), source), path=file)]
    paths = {name: f"{file}{_MARK}{name}" for name in sources}
    return [Case(paths[name], test, path=Path(paths[name])) for name, test in sources.items()]


def read_only_case(path: Path) -> Case:
    first, *others = read_cases(path)
    if others:
        raise BadInput(
            f"{path} holds {len(others) + 1:,} tests, and this takes one",
            f"name one, as in {first.name}, or run them all with xladiff sweep",
        )
    return first
