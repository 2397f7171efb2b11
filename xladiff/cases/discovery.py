"""Finding the cases below some paths. Whatever may be a case gets a verdict, and the rest is listed."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from xladiff.base import BadInput
from xladiff.cases import dumps
from xladiff.cases.captures.reader import is_capture, survey_capture
from xladiff.cases.case_file import CASE_FILE, read_case
from xladiff.cases.self_checking import file_of, read_cases
from xladiff.hook.calls import HELPERS_FOLDER
from xladiff.model import TEXT, BrokenCase, Case, Source, form_of, has_checks, read_source

Found = Case | BrokenCase

_MODULE_SUFFIXES = (".mlir", ".mlirbc")
# Signs of checks that xladiff cannot read. Such a file becomes a broken case, and is not passed over.
_TRACES_OF_CHECKS = re.compile(rb'@"?check\.|check\.expect|call_target_name = "check\.|call @expected\(')


@dataclass
class Discovery:
    cases: list[Found] = field(default_factory=list)  # each once, in the order of the paths and then by name
    unchecked: list[Path] = field(default_factory=list)  # modules with neither checks nor a case
    not_called: list[Path] = field(default_factory=list)  # modules of a dump that it has no snapshot of
    helpers: list[Path] = field(default_factory=list)  # folders with the cases of jax's helpers in a capture


@dataclass(frozen=True)
class _LooseModule:
    """A module file that the walk came across. It may yet turn out to belong to a case."""

    path: Path
    inside_case: bool


@dataclass(frozen=True)
class _HelpersFolder:
    """The helpers of a capture that has functions of its own. They are swept only if they are named."""

    path: Path


@dataclass(frozen=True)
class _UncalledModule:
    """A module of a dump that has no snapshot."""

    path: Path


_Entry = Found | _LooseModule | _HelpersFolder | _UncalledModule


def discover(paths: Sequence[Path]) -> list[Found]:
    return search(paths).cases


def search(paths: Sequence[Path]) -> Discovery:
    for path in paths:
        if not os.path.exists(file_of(path)):
            raise BadInput(f"{path}: no such file or folder")
    found, seen = Discovery(), set[str]()
    entries: list[_Entry] = []
    for path in paths:
        entries += _walk(path, seen) if path.is_dir() else _cases_at(path, seen)
    contents = [entry.source.content for entry in entries if isinstance(entry, Case)]
    used = {os.path.realpath(content) for content in contents if isinstance(content, Path)}
    for entry in entries:
        match entry:
            case Case() | BrokenCase():
                found.cases.append(entry)
            case _UncalledModule(path):
                found.not_called.append(path)
            case _HelpersFolder(path) if os.path.realpath(path) not in seen:
                found.helpers.append(path)
            case _LooseModule(path, inside_case):
                is_used = os.path.realpath(path) in used
                if not (inside_case and is_used) and _may_check_itself(path):
                    found.cases += _cases_at(path, seen)
                elif not is_used:
                    found.unchecked.append(path)
    return found


def may_hold_cases(file: Path) -> bool:
    return file.suffix.lower() in (*_MODULE_SUFFIXES, ".toml") or dumps.is_snapshot(file)


def _cases_at(path: Path, seen: set[str]) -> Iterator[Found]:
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


def _walk(folder: Path, seen: set[str], inside_case: bool = False) -> Iterator[_Entry]:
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
    yield from _cases_of_dump(folder, paths, seen)
    inside_case = inside_case or bool(case_files)
    if is_capture(folder):
        lost, has_own_calls = survey_capture(folder)
        yield from lost
        if has_own_calls and folder / HELPERS_FOLDER in paths:
            paths.remove(folder / HELPERS_FOLDER)
            yield _HelpersFolder(folder / HELPERS_FOLDER)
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
        # The modules beside a broken case may be its own. It fails the sweep in any event.
        elif path.suffix.lower() in _MODULE_SUFFIXES and not any(isinstance(c, BrokenCase) for c in own):
            yield _LooseModule(path, inside_case)


def _case_in(folder: Path, files: Sequence[Path], seen: set[str]) -> Iterator[Found]:
    if len(files) > 1:
        names = " and ".join(file.name for file in files)
        yield BrokenCase(str(folder), BadInput(f"{folder} has {names}", "keep one of them"))
    elif files:
        yield from _cases_at(files[0], seen)


def _cases_of_dump(folder: Path, paths: Sequence[Path], seen: set[str]) -> Iterator[_Entry]:
    modules = dumps.snapshots_among(paths)
    if modules and not any(modules.values()):
        yield BrokenCase(str(folder), dumps.lacks_arguments(folder))
        return
    for module, snapshots in modules.items():
        if not snapshots:
            yield _UncalledModule(folder / module)
        for path in snapshots:
            yield from _cases_at(path, seen)


def _may_check_itself(path: Path) -> bool:
    """Whether a module may hold its own checks. True if it is unreadable, so that the error is reported."""
    try:
        data = read_source(Source.of_file(path))
    except BadInput:
        return True
    is_module = b"func.func" in data or form_of(data) != TEXT
    return not is_module or has_checks(data) or _TRACES_OF_CHECKS.search(data) is not None
