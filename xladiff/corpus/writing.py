"""Writing a case: its values as raw files, and its `case.toml`."""

import datetime
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from xladiff.files import writing
from xladiff.values.types import Array, TensorType, bytes_of


def write_raw(path: Path, array: Array) -> None:
    with writing(path) as file:
        file.write(bytes_of(array).data)


def write_values(arrays: Sequence[Array], folder: Path, stem: str) -> list[str]:
    """Write `in0.bin`, `in1.bin`, ... and give their spellings for a case file."""
    for index, array in enumerate(arrays):
        write_raw(folder / f"{stem}{index}.bin", array)
    return [f"{TensorType.of(array)}=@{stem}{index}.bin" for index, array in enumerate(arrays)]


def format_table(table: Mapping[str, Any]) -> str:
    """TOML with one level of tables. Anything deeper is written inline."""
    lines = _pairs({key: value for key, value in table.items() if not isinstance(value, Mapping)})
    for name, inner in table.items():
        if isinstance(inner, Mapping) and inner:
            lines += ["", f"[{_key(name)}]", *_pairs(inner)]
    return "\n".join(lines) + "\n"


def _pairs(table: Mapping[str, Any]) -> list[str]:
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items()]


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list | tuple):
        items = list(map(_value, value))
        one_line = f"[{', '.join(items)}]"
        return (
            one_line if len(one_line) < 90 else "".join(["[\n", *(f"    {item},\n" for item in items), "]"])
        )
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
