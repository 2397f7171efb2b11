"""Finding the cases below some paths. What may be a case is judged, and what is passed over is told."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from xladiff.base.errors import BadInput
from xladiff.cases import dumps
from xladiff.cases.captures.reader import is_capture, survey_capture
from xladiff.cases.case_file import CASE_FILE, read_case
from xladiff.cases.self_checking import file_of, read_cases
from xladiff.hook.calls import HELPERS_FOLDER
from xladiff.model.case import BrokenCase, Case
from xladiff.model.forms import TEXT, form_of, read_source
from xladiff.model.program import Source
from xladiff.model.self_checking import has_checks

Found = Case | BrokenCase

_MODULE_SUFFIXES = (".mlir", ".mlirbc")
# Signs of checks that are unknown or lost, so that such a file does not pass unnoticed.
_TRACES_OF_CHECKS = re.compile(rb'@"?check\.|check\.expect|call_target_name = "check\.|call @expected\(')


@dataclass
class Discovery:
    cases: list[Found] = field(default_factory=list)  # each once, in the order of the paths and then by name
    unchecked: list[Path] = field(default_factory=list)  # modules with neither checks nor a case
    not_called: list[Path] = field(default_factory=list)  # modules of a dump that it has no snapshot of
    helpers: list[Path] = field(default_factory=list)  # folders with the cases of jax's helpers in a capture


@dataclass(frozen=True)
class _Loose:
    """A module that was come across, and may yet turn out to belong to a case."""

    path: Path
    inside_case: bool


@dataclass(frozen=True)
class _Helpers:
    path: Path


def discover(paths: Sequence[Path]) -> list[Found]:
    return search(paths).cases


def search(paths: Sequence[Path]) -> Discovery:
    for path in paths:
        if not os.path.exists(file_of(path)):
            raise BadInput(f"{path}: no such file or folder")
    found, seen = Discovery(), set[str]()
    met = [each for path in paths for each in (_walk(path, seen) if path.is_dir() else _one(path, seen))]
    cases = [case for case in met if isinstance(case, Case)]
    used = {os.path.realpath(case.source.content) for case in cases if isinstance(case.source.content, Path)}
    for each in met:
        if isinstance(each, Path):
            found.not_called.append(each)
        elif isinstance(each, _Helpers):
            found.helpers += [each.path] * (os.path.realpath(each.path) not in seen)
        elif not isinstance(each, _Loose):
            found.cases.append(each)
        elif each.inside_case and os.path.realpath(each.path) in used:
            continue
        elif _may_check_itself(each.path):
            found.cases += _one(each.path, seen)
        elif os.path.realpath(each.path) not in used:
            found.unchecked.append(each.path)
    return found


def may_hold_cases(file: Path) -> bool:
    return file.suffix.lower() in (*_MODULE_SUFFIXES, ".toml") or dumps.is_snapshot(file)


def _one(path: Path, seen: set[str]) -> Iterator[Found]:
    if _first_visit(path, seen):
        file = file_of(path)
        try:
            is_module = file.is_file() and file.suffix.lower() != ".toml" and not dumps.is_snapshot(file)
            yield from read_cases(path) if is_module else [read_case(path)]
        except BadInput as error:
            yield BrokenCase(str(path.parent if path.name.lower() == CASE_FILE else path), error)


def _first_visit(path: Path, seen: set[str]) -> bool:
    # Only the folder is resolved for a case file: several cases may link to one.
    real = os.path.realpath(path) if path.is_dir() else os.path.join(os.path.realpath(path.parent), path.name)
    is_new = real not in seen
    seen.add(real)
    return is_new


def _walk(
    folder: Path, seen: set[str], inside_case: bool = False
) -> Iterator[Found | _Loose | _Helpers | Path]:
    if not _first_visit(folder, seen):
        return
    try:
        paths = [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
    except OSError as error:
        yield BrokenCase(str(folder), BadInput(f"{folder}: cannot read it: {error.strerror}"))
        return
    case_files = [path for path in paths if path.name.lower() == CASE_FILE]
    own = list(_case_in(folder, case_files, seen))
    yield from own
    yield from _dump(folder, paths, seen)
    inside_case = inside_case or bool(case_files)
    if is_capture(folder):
        lost, has_own_calls = survey_capture(folder)
        yield from lost
        if has_own_calls and folder / HELPERS_FOLDER in paths:
            paths.remove(folder / HELPERS_FOLDER)
            yield _Helpers(folder / HELPERS_FOLDER)
    for path in paths:
        if dumps.module_named_by(path) or path in case_files:
            continue
        if os.path.isdir(path):
            yield from _walk(path, seen, inside_case)
        elif not os.path.exists(path):
            if not inside_case:
                yield BrokenCase(
                    str(path), BadInput(f"{path} is a link to nothing, and may have been a case")
                )
        # Which modules a broken case uses is not known, and it fails the sweep in any event.
        elif path.suffix.lower() in _MODULE_SUFFIXES and not any(isinstance(c, BrokenCase) for c in own):
            yield _Loose(path, inside_case)


def _case_in(folder: Path, files: Sequence[Path], seen: set[str]) -> Iterator[Found]:
    if len(files) > 1:
        names = " and ".join(file.name for file in files)
        yield BrokenCase(str(folder), BadInput(f"{folder} has {names}", "keep one of them"))
    elif files:
        yield from _one(files[0], seen)


def _dump(folder: Path, paths: Sequence[Path], seen: set[str]) -> Iterator[Found | Path]:
    modules = dumps.snapshots_among(paths)
    if modules and not any(modules.values()):
        yield BrokenCase(str(folder), dumps.lacks_arguments(folder))
        return
    for module, snapshots in modules.items():
        yield from (
            [case for path in snapshots for case in _one(path, seen)] if snapshots else [folder / module]
        )


def _may_check_itself(path: Path) -> bool:
    """So may a file that cannot be read, or that is empty or no module. As a case, its error is reported."""
    try:
        data = read_source(Source.of_file(path))
    except BadInput:
        return True
    is_module = b"func.func" in data or form_of(data) != TEXT
    return not is_module or has_checks(data) or _TRACES_OF_CHECKS.search(data) is not None
