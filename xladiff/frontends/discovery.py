"""Finding the cases below some paths."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from xladiff.corpus.case_file import CASE_FILE, case_file_in, read_case
from xladiff.corpus.self_checking import file_of, read_cases
from xladiff.errors import BadInput
from xladiff.files import decode_text, read_bytes
from xladiff.model.case import BrokenCase, Case
from xladiff.model.program import MAX_MODULE_BYTES

# The second sign keeps a file that has lost its checks from passing unnoticed.
_SELF_CHECKING = re.compile(r'@check\.|check\.expect_|call_target_name = "check\.|call @expected\(')


def discover(paths: Sequence[Path]) -> list[Case | BrokenCase]:
    """Each case once, in the order of the paths and then by name."""
    for path in paths:
        if not os.path.exists(file_of(path)):
            raise BadInput(f"{path}: no such file or folder")
    seen: set[str] = set()
    return [found for path in paths for found in (_walk(path, seen) if path.is_dir() else _one(path, seen))]


def is_case_file(path: Path) -> bool:
    """Whether a search of its folder would take it for a case."""
    if path.suffix.lower() == ".mlir":
        return case_file_in(path.parent) is None and _checks_itself(path)
    return path.name.lower() == CASE_FILE


def _one(path: Path, seen: set[str]) -> Iterator[Case | BrokenCase]:
    if _first_visit(path, seen):
        try:
            is_module = file_of(path).is_file() and file_of(path).suffix.lower() != ".toml"
            yield from read_cases(path) if is_module else [read_case(path)]
        except BadInput as error:
            yield BrokenCase(str(path.parent if path.name.lower() == CASE_FILE else path), error)


def _first_visit(path: Path, seen: set[str]) -> bool:
    # Only the folder is resolved for a case file: several cases may link to one.
    real = os.path.realpath(path) if path.is_dir() else os.path.join(os.path.realpath(path.parent), path.name)
    is_new = real not in seen
    seen.add(real)
    return is_new


def _walk(folder: Path, seen: set[str], inside_case: bool = False) -> Iterator[Case | BrokenCase]:
    if not _first_visit(folder, seen):
        return
    try:
        entries = sorted((entry for entry in os.scandir(folder) if not entry.name.startswith(".")), key=_name)
    except OSError as error:
        yield BrokenCase(str(folder), BadInput(f"{folder}: cannot read it: {error.strerror}"))
        return
    case_file = next((entry.name for entry in entries if entry.name.lower() == CASE_FILE), None)
    if case_file is not None:
        yield from _one(folder / case_file, seen)
    for entry in entries:
        path = folder / entry.name
        if os.path.isdir(path):
            yield from _walk(path, seen, inside_case or case_file is not None)
        elif entry.is_symlink() and not os.path.exists(path) and not (inside_case or case_file):
            yield BrokenCase(str(path), BadInput(f"{path} is a link to nothing, and may have been a case"))
        elif not (inside_case or case_file) and path.suffix.lower() == ".mlir" and _checks_itself(path):
            yield from _one(path, seen)


def _name(entry: os.DirEntry[str]) -> str:
    return entry.name


def _checks_itself(path: Path) -> bool:
    try:
        return bool(_SELF_CHECKING.search(decode_text(read_bytes(path, MAX_MODULE_BYTES))))
    except BadInput:
        return True  # it may be a case, and then its error is reported
