"""Reading `case.toml`."""

import os
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from xladiff.backends import refuse_misspelled
from xladiff.base import BadInput, Tolerance, clip, decode_text, did_you_mean, read_bytes
from xladiff.cases.dumps import is_snapshot, read_snapshot_case
from xladiff.cases.self_checking import file_of, read_only_case
from xladiff.model import Case, ExpectedFailure, Source, stored_compile_options

CASE_FILE = "case.toml"
FORMAT = 1
MAX_CASE_FILE_BYTES = 16 << 20

_KEYS: dict[str, type] = {
    "format": int,
    "module": str,
    "function": str,
    "inputs": list,
    "expected": list,
    "input_names": list,
    "output_names": list,
    "description": str,
    "source": str,
    "tags": list,
    "compile_options": dict,
    "tolerance": dict,
    "xfail": dict,
    "provenance": dict,
}
_TOLERANCE_KEYS: dict[str, type] = {"ulp": object, "atol": object, "rtol": object, "allow": list}
_XFAIL_KEYS: dict[str, type] = {"reason": str, "strict": bool}
_TYPE_NAMES = {
    int: "a whole number",
    str: "a string",
    list: "a list of strings",
    dict: "a table",
    bool: "true or false",
}
# tomllib takes quadratic time and memory over the parts of a dotted key.
_LONG_KEY = re.compile(
    r"""^[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){32}""", re.MULTILINE
)


def case_file_in(folder: Path) -> Path | None:
    """Returns the folder's `case.toml`, in any letter case, or None if it has none."""
    if os.path.lexists(folder / CASE_FILE):
        return folder / CASE_FILE
    try:
        return next((folder / name for name in sorted(os.listdir(folder)) if name.lower() == CASE_FILE), None)
    except (OSError, ValueError):
        return None


def read_table(file: Path) -> dict[str, Any]:
    text = decode_text(read_bytes(file, MAX_CASE_FILE_BYTES)).replace("\r\n", "\n").replace("\r", "\n")
    try:
        if _LONG_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except ValueError as error:
        raise BadInput(f"{file} is not valid TOML: {clip(str(error), 200)}") from None
    except RecursionError:
        raise BadInput(f"{file} is nested too deeply") from None


def read_case(path: Path) -> Case:
    """Reads a case folder, its `case.toml`, one test of a self-checking file, or a snapshot of XLA."""
    if path.is_file() and is_snapshot(path):
        return read_snapshot_case(path)
    if file_of(path).is_file() and file_of(path).suffix.lower() != ".toml":
        return read_only_case(path)
    file = path if path.is_file() else case_file_in(path)
    if file is None:
        raise BadInput(f"{path} has no {CASE_FILE}" if path.is_dir() else f"{path}: no such file or folder")
    table = read_table(file)
    try:
        return _case_of(table, file.parent if file.name.lower() == CASE_FILE else file, file.parent)
    except BadInput as error:
        raise BadInput(f"{file}: {error.message}", error.hint) from None


def _case_of(table: dict[str, Any], path: Path, folder: Path) -> Case:
    version = table.get("format", FORMAT)
    if type(version) is int and version != FORMAT:
        raise BadInput(f"it has format {version}, and this xladiff reads format {FORMAT}", "upgrade xladiff")
    _check_keys(table, _KEYS, "")
    tolerance = table.get("tolerance", {})
    _check_keys(tolerance, _TOLERANCE_KEYS, "tolerance.")
    source = Source.of_file(folder / table.get("module", "model.mlir"), table.get("function", "main"))
    return Case(
        name=str(path),
        source=replace(source, compile_options=stored_compile_options(table.get("compile_options", {}))),
        inputs=tuple(table.get("inputs", ())),
        expected=tuple(table.get("expected", ())),
        folder=folder,
        tolerance=Tolerance(**tolerance | {"allow": tuple(tolerance.get("allow", ()))}),
        description=table.get("description", ""),
        tags=tuple(table.get("tags", ())),
        xfails=tuple(_expected_failure(key, value) for key, value in table.get("xfail", {}).items()),
        provenance=table.get("provenance", {}),
        path=path,
        input_names=tuple(table.get("input_names", ())),
        output_names=tuple(table.get("output_names", ())),
    )


def _expected_failure(key: str, value: Any) -> ExpectedFailure:
    table = {"reason": value} if isinstance(value, str) else value
    if not isinstance(table, dict):
        raise BadInput(f"xfail.{clip(key)} must be a reason, or a table with reason and strict")
    _check_keys(table, _XFAIL_KEYS, f"xfail.{clip(key)}.")
    mark = ExpectedFailure.parse(key, table.get("reason", ""), table.get("strict", True))
    if mark.backend.python is None:  # another environment may have other plugins
        refuse_misspelled(mark.backend.name)
    return mark


def _check_keys(table: dict[str, Any], types: dict[str, type], prefix: str) -> None:
    for key, value in table.items():
        if key not in types:
            misplaced = f"{key} belongs above the first [table]" if prefix and key in _KEYS else ""
            hint = misplaced or did_you_mean(key, types) or f"the keys are: {', '.join(types)}"
            raise BadInput(f"unknown key {prefix}{clip(key)}; {hint}")
        wanted = types[key]
        strings = not isinstance(value, list) or all(isinstance(item, str) for item in value)
        if wanted is not object and (type(value) is not wanted or not strings):
            raise BadInput(f"{prefix}{key} must be {_TYPE_NAMES[wanted]}")
