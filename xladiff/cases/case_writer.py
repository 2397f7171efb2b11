"""Writing a case: its values as raw files, and its `case.toml`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from xladiff import __version__
from xladiff.base import Array, BadInput, TensorType, bytes_of, require, write_file
from xladiff.cases.case_file import CASE_FILE, FORMAT, read_table

_LONGEST_LIST = 90
_VALUE_FILE = re.compile(r"(in|want)[0-9]+\.bin")


def write_raw(path: Path, array: Array) -> None:
    write_file(path, bytes_of(array).data)


def write_values(arrays: Sequence[Array], folder: Path, stem: str) -> list[str]:
    """Writes files such as `in0.bin` and `in1.bin`, and returns their spellings for a case file."""
    for index, array in enumerate(arrays):
        write_raw(folder / f"{stem}{index}.bin", array)
    return [f"{TensorType.of(array)}=@{stem}{index}.bin" for index, array in enumerate(arrays)]


def write_found_case(
    folder: Path, module: str, inputs: Sequence[Array], expected: Sequence[Array], keys: Mapping[str, Any]
) -> None:
    """Writes a case that xladiff generated, with `keys` in its case file. `files_of_case` lists its files."""
    write_file(folder / "model.mlir", module)
    values = {
        "inputs": write_values(inputs, folder, "in"),
        "expected": write_values(expected, folder, "want"),
    }
    provenance = {"xladiff": __version__, **keys["provenance"]}
    write_file(
        folder / CASE_FILE, format_table({"format": FORMAT, **keys, **values, "provenance": provenance})
    )


def files_of_case(folder: Path, tag: str) -> set[str]:
    """Returns the names of the files that xladiff wrote for a case, if one of its tags starts with `tag`."""
    try:
        table = read_table(folder / CASE_FILE)
        if "xladiff" not in table["provenance"] or not any(own.startswith(tag) for own in table["tags"]):
            return set()
        values = {spec.partition("=@")[2] for spec in (*table["inputs"], *table["expected"])}
    except (BadInput, LookupError, TypeError, AttributeError):
        return set()
    return {CASE_FILE, "model.mlir", *filter(_VALUE_FILE.fullmatch, values)}


def format_table(table: Mapping[str, Any]) -> str:
    """Returns TOML with one level of tables. Anything deeper is inline, and empty tables are left out."""
    return edit_table("", dict(sorted(table.items(), key=lambda pair: isinstance(pair[1], Mapping))))


def edit_table(text: str, changes: Mapping[str, Any]) -> str:
    """Returns the TOML `text` with those keys set, or removed where the value is None or an empty table.

    Comments, the order, the line ends and every value that stays the same are kept as they were written.
    """
    document = _tomlkit().parse(text.replace("\r\n", "\n").replace("\r", "\n"))
    for key, value in changes.items():
        if not isinstance(value, Mapping) or not value:
            _set(document, key, None if value == {} else value)
            continue
        table = document[key] if key in document else _tomlkit().table()
        for name in [*value, *(name for name in table if name not in value)]:
            _set(table, name, value.get(name))
        if key not in document:
            document[key] = table
    return str(document.as_string()).replace("\n", "\r\n" if "\r\n" in text else "\n")


def _set(table: Any, key: str, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    elif key not in table or table[key] != value:
        table[key] = _item(value)


def _item(value: Any, is_nested: bool = False) -> Any:
    if isinstance(value, Mapping):
        inline = _tomlkit().inline_table()
        inline.update({key: _item(inner, True) for key, inner in value.items()})
        return inline
    if isinstance(value, list | tuple):
        array = _tomlkit().array()
        array.extend(_item(inner, True) for inner in value)
        return array.multiline(not is_nested and len(array.as_string()) > _LONGEST_LIST)
    return value


def _tomlkit() -> Any:
    return require("tomlkit", "writing a case")
