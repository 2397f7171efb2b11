"""Putting a golden on disk with its provenance, in a new case or in one that exists."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from xladiff.compare.outputs import compare_output
from xladiff.corpus.case_file import CASE_FILE, FORMAT, case_file_in, read_table
from xladiff.corpus.provenance import hash_module, hash_values
from xladiff.corpus.writing import format_table, write_raw, write_values
from xladiff.errors import BadInput
from xladiff.files import decode_text, refuse_overwrite, write_file, writing_folder
from xladiff.model.case import Case
from xladiff.model.forms import module_bytes
from xladiff.model.program import Source
from xladiff.values.specs import file_of, is_raw_int64
from xladiff.values.types import Array, TensorType

_STRING = r""""(?:[^"\\]|\\.)*+"|'[^']*+'"""
_VALUE = rf"""{_STRING}|\[(?:{_STRING}|#.*+|[^\]"'#])*+\]"""
_PROVENANCE = re.compile(r"^\[provenance\].*?(?=^(?:#[^\n]*+\n|\n)*+(?:\[|\Z)|\Z)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Recording:
    source: Source
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    witnesses: Mapping[str, Any]
    int64: bool = False
    golden_root: Path | None = None


def write_new_case(folder: Path, recording: Recording) -> None:
    goldens = _goldens(recording)
    home = golden_folder(folder, recording.golden_root)
    files = [home / f"want{index}.bin" for index in range(len(goldens))]
    for file in files:
        refuse_overwrite(file, "choose another --golden-dir")
    with writing_folder(folder) as draft:
        inside = home.resolve().is_relative_to(folder.resolve())
        for file, golden in zip(files, goldens, strict=True):
            write_raw(draft / file.resolve().relative_to(folder.resolve()) if inside else file, golden)
        table = {
            "format": FORMAT,
            **_write_subject(draft, recording, {}),
            **_answer(folder, files, goldens, recording),
        }
        write_file(draft / CASE_FILE, format_table(table))


def update_case(case: Case, recording: Recording) -> None:
    """Files that the case already names are replaced. No other is, and its other keys stay."""
    file = case.path if case.path and case.path.is_file() else case_file_in(case.folder)
    assert file is not None
    specs = [str(spec) for spec in case.expected]
    if specs and all(is_raw_int64(spec, case.folder) for spec in specs):
        recording = replace(recording, int64=True)
    goldens, table = _goldens(recording), read_table(file)
    changes = {} if recording.source is case.source else _write_subject(case.folder, recording, table)
    files = _golden_files(case, len(goldens), recording.golden_root)
    for path, golden in zip(files, goldens, strict=True):
        write_raw(path, golden)
    changes |= _answer(case.folder, files, goldens, recording)
    changed = [key for key, value in changes.items() if key != "provenance" and table.get(key) != value]
    write_file(file, _edited(decode_text(file.read_bytes()), table | changes, changed))


def golden_folder(case_folder: Path, root: Path | None) -> Path:
    """For corpora/a/b, either golden or golden/a/b gives golden/a/b."""
    case = case_folder.resolve()
    if root is None or root.resolve().name == case.name or root.resolve().is_relative_to(case):
        return root or case_folder
    below = case.relative_to(os.path.commonpath([case, root.resolve()])).parts
    return root.joinpath(*(below[1:] or below))


def _goldens(recording: Recording) -> list[Array]:
    if not recording.int64:
        return list(recording.outputs)
    return [_as_int64(output, index) for index, output in enumerate(recording.outputs)]


def _as_int64(output: Array, index: int) -> Array:
    if output.dtype == np.uint64:
        return output
    with np.errstate(all="ignore"):
        whole = (output.real if output.dtype.kind == "c" else output).astype(np.int64)
    if misfits := compare_output(output, whole).first:
        raise BadInput(f"output {index} holds {misfits[0].actual}, which is no int64", "leave out --int64")
    return whole


def _write_subject(folder: Path, recording: Recording, old: Mapping[str, Any]) -> dict[str, Any]:
    """The module and inputs. A case that is updated may share its old ones with others, so those stay."""
    data = module_bytes(recording.source)
    suffix = Path(recording.source.label).suffix.lower()
    module = folder / old.get(
        "module", "model.mlir" if old else f"model{suffix if suffix != '.toml' else '.mlir'}"
    )
    if module.resolve().parent != folder.resolve() or module.is_symlink():
        module = _free_name(folder, "model", suffix)
    write_file(module, data)
    owned = {file_of(spec, folder) for spec in old.get("inputs", ())}
    stems = ("in" + "_" * tries for tries in count())
    names = range(len(recording.inputs))
    stem = next(s for s in stems if all(_is_free(folder / f"{s}{index}.bin", owned) for index in names))
    inputs = write_values(recording.inputs, folder, stem)
    return {"module": module.name, "function": recording.source.function, "inputs": inputs}


def _is_free(path: Path, owned: set[Path | None]) -> bool:
    return (path in owned and not path.is_symlink()) or not os.path.lexists(path)


def _free_name(folder: Path, stem: str, suffix: str) -> Path:
    names = (folder / f"{stem}{'_' * tries}{suffix}" for tries in count())
    return next(name for name in names if not os.path.lexists(name))


def _golden_files(case: Case, number: int, root: Path | None) -> list[Path]:
    old = [file_of(str(spec), case.folder) for spec in case.expected]
    read = [file_of(str(spec), case.folder) for spec in case.inputs]
    shared = {path.resolve() for path in read if path} | {
        path.resolve() for path in old if path and old.count(path) > 1
    }
    home = (
        golden_folder(case.folder, root) if root else next((path.parent for path in old if path), case.folder)
    )
    files, is_recorded = [], "outputs_sha256" in case.provenance
    for index in range(number):
        path = old[index] if index < len(old) else None
        # A file outside the folder may serve other cases too, unless it was recorded for this one.
        is_own = (
            path and not path.is_symlink() and (is_recorded or path.parent.resolve() == case.folder.resolve())
        )
        reusable = path and is_own and path.suffix == ".bin" and path.resolve() not in shared
        if path is None or not reusable or path.parent.resolve() != home.resolve():
            path = _free_name(home, f"want{index}", ".bin")
        files.append(path)
    return files


def _answer(
    folder: Path, files: Sequence[Path], goldens: Sequence[Array], recording: Recording
) -> dict[str, Any]:
    paths = [Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix() for file in files]
    typed = [f"{TensorType.of(golden)}=@{path}" for golden, path in zip(goldens, paths, strict=True)]
    provenance = {
        **recording.witnesses,
        "function": recording.source.function,
        "module_sha256": hash_module(recording.source),
        "inputs_sha256": hash_values(recording.inputs),
        "outputs_sha256": hash_values(goldens),
    }
    return {"expected": paths if recording.int64 else typed, "provenance": provenance}


def _with_line(text: str, key: str, line: str) -> str:
    edited, found = re.subn(rf"^{key}\s*=\s*(?:{_VALUE})", lambda _: line, text, count=1, flags=re.MULTILINE)
    if found:
        return edited
    end = re.search(r"^(?:#.*\n|\n)*+\[|\Z", text, re.MULTILINE)
    assert end is not None
    return "\n".join(filter(None, [text[: end.start()].rstrip("\n"), line, text[end.start() :]]))


def _edited(text: str, table: dict[str, Any], changed: Sequence[str]) -> str:
    """The old text with its comments, if changing just the lines of those keys gives the wanted table."""
    edited = _PROVENANCE.sub("", text.replace("\r\n", "\n"))
    for key in changed:
        edited = _with_line(edited, key, format_table({key: table[key]}).strip())
    edited = edited.rstrip() + "\n" + format_table({"provenance": table["provenance"]})
    try:
        return edited if tomllib.loads(edited) == table else format_table(table)
    except tomllib.TOMLDecodeError:
        return format_table(table)
