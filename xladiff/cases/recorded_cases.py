"""Putting a golden on disk with its provenance, in a new case or in one that exists."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from xladiff.base import (
    Array,
    BadInput,
    Drafts,
    TensorType,
    bytes_of,
    compare_output,
    decode_text,
    file_of,
    is_raw_int64,
    refuse_overwrite,
    write_file,
    writing_together,
)
from xladiff.cases.case_file import CASE_FILE, FORMAT, case_file_in, read_table
from xladiff.cases.case_writer import edit_table, format_table, write_raw, write_values
from xladiff.cases.provenance import hash_module, hash_values
from xladiff.model import Case, Source, is_storable, module_bytes

# The key of the provenance that leads from goldens outside a case's folder back to the case.
_OWNER = "golden_owner"


@dataclass(frozen=True)
class Recording:
    source: Source
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    witnesses: Mapping[str, Any]  # the keys of the provenance that say which backends agreed
    int64: bool = False  # whether the goldens are written as raw int64
    golden_root: Path | None = None  # of a tree for the goldens, apart from the cases
    allow: tuple[str, ...] = ()  # added to the case's tolerance


def write_new_case(folder: Path, recording: Recording) -> None:
    goldens = _goldens(recording)
    home = _golden_folder(folder, recording.golden_root)
    files = [home / f"want{index}.bin" for index in range(len(goldens))]
    for file in files:
        refuse_overwrite(file, "choose another --golden-dir")
    module = f"model{_suffix(recording.source)}"
    with writing_together() as drafts:
        draft = drafts.folder(folder)
        for file, golden in zip(files, goldens, strict=True):
            if file.resolve().is_relative_to(folder.resolve()):
                write_raw(draft / file.resolve().relative_to(folder.resolve()), golden)
            else:
                drafts.write(file, bytes_of(golden).data)
        write_file(draft / module, module_bytes(recording.source))
        program_keys = _program_keys(module, write_values(recording.inputs, draft, "in"), recording)
        table = {
            "format": FORMAT,
            **program_keys,
            **_golden_keys(folder / CASE_FILE, files, goldens, recording),
        }
        table["tolerance"] = {"allow": list(recording.allow)} if recording.allow else None
        write_file(draft / CASE_FILE, format_table(table))


def update_case(case: Case, recording: Recording) -> list[Path]:
    """Replaces the case's own files, all or none. Its other keys stay.

    Returns the earlier goldens that it no longer names, which are left as they were.
    """
    file = case.path if case.path and case.path.is_file() else case_file_in(case.folder)
    assert file is not None
    specs = [str(spec) for spec in case.expected]
    if specs and all(is_raw_int64(spec, case.folder) for spec in specs):
        recording = replace(recording, int64=True)
    goldens, table = _goldens(recording), read_table(file)
    files = _golden_files(case, file, len(goldens), recording.golden_root)
    with writing_together() as drafts:
        changes = {} if recording.source is case.source else _replace_program(drafts, file, recording, table)
        for path, golden in zip(files, goldens, strict=True):
            drafts.write(path, bytes_of(golden).data)
        changes |= _golden_keys(file, files, goldens, recording)
        if added := [word for word in recording.allow if word not in case.tolerance.allow]:
            changes["tolerance"] = table.get("tolerance", {}) | {"allow": [*case.tolerance.allow, *added]}
        if "fault" in case.provenance:  # `fuzz` recognizes its findings by this key
            changes["provenance"]["fault"] = case.provenance["fault"]
        drafts.write(file, edit_table(decode_text(file.read_bytes()), changes))
    earlier = dict.fromkeys(filter(None, (file_of(spec, case.folder) for spec in specs)))
    return [path for path in earlier if path not in files and path.exists()]


def _golden_folder(case_folder: Path, root: Path | None) -> Path:
    """For the case corpora/a/b, both the root golden and the root golden/a/b give golden/a/b."""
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


def _suffix(source: Source) -> str:
    suffix = Path(source.label).suffix.lower()
    return ".mlir" if suffix == ".toml" or not isinstance(source.content, Path) else suffix


def _program_keys(module: str, inputs: Sequence[str], recording: Recording) -> dict[str, Any]:
    source = recording.source
    options = {name: text for name, text in source.compile_options if is_storable(name, text)}
    return {
        "module": module,
        "function": source.function,
        "inputs": inputs,
        "compile_options": options or None,
    }


def _replace_program(
    drafts: Drafts, case_file: Path, recording: Recording, old: Mapping[str, Any]
) -> dict[str, Any]:
    """Drafts the new module and inputs, and returns their keys. Files that other cases may share stay."""
    folder = case_file.parent
    module = folder / old.get("module", "model.mlir")
    if not _is_in_own_folder(module, case_file) or module.parent != folder:
        module = _free_name(folder, "model", _suffix(recording.source))
    drafts.write(module, module_bytes(recording.source))
    named = [file_of(spec, folder) for spec in old.get("inputs", ())]
    own = {path for path in named if path and _is_in_own_folder(path, case_file)}
    for tries in count():
        paths = [folder / f"in{'_' * tries}{index}.bin" for index in range(len(recording.inputs))]
        if all(path in own or not os.path.lexists(path) for path in paths):
            break
    inputs = []
    for path, array in zip(paths, recording.inputs, strict=True):
        drafts.write(path, bytes_of(array).data)
        inputs.append(f"{TensorType.of(array)}=@{path.name}")
    return _program_keys(module.name, inputs, recording) | {"input_names": None, "output_names": None}


def _is_in_own_folder(path: Path, case_file: Path) -> bool:
    """Whether the file is in a folder of this case alone. Case files not named case.toml may share one."""
    is_beside = path.parent.resolve() == case_file.parent.resolve()
    return is_beside and case_file.name.lower() == CASE_FILE and not path.is_symlink()


def _free_name(folder: Path, stem: str, suffix: str) -> Path:
    names = (folder / f"{stem}{'_' * tries}{suffix}" for tries in count())
    return next(name for name in names if not os.path.lexists(name))


def _owner_path(home: Path, case_file: Path) -> str:
    """Returns the path from the goldens to their case. It holds if a whole tree moves, but not for a copy."""
    return Path(os.path.relpath(case_file.parent.resolve() / case_file.name, home.resolve())).as_posix()


def _golden_files(case: Case, case_file: Path, number: int, root: Path | None) -> list[Path]:
    """Returns where each new golden goes. An old file is overwritten only if it is this case's alone."""
    old = [file_of(str(spec), case.folder) for spec in case.expected]
    read = [file_of(str(spec), case.folder) for spec in case.inputs]
    shared = {path.resolve() for path in read if path}
    shared |= {path.resolve() for path in old if path and old.count(path) > 1}

    def is_own(path: Path) -> bool:
        is_recorded = case.provenance.get(_OWNER) == _owner_path(path.parent, case_file)
        return _is_in_own_folder(path, case_file) or (is_recorded and not path.is_symlink())

    homes = (
        path.parent
        for path in old
        if path and (is_own(path) or path.parent.name == case.folder.resolve().name)
    )
    home = _golden_folder(case.folder, root) if root else next(homes, case.folder)
    files = []
    for index in range(number):
        path = old[index] if index < len(old) else None
        reusable = path and is_own(path) and path.suffix == ".bin" and path.resolve() not in shared
        if path is None or not reusable or path.parent.resolve() != home.resolve():
            path = _free_name(home, f"want{index}", ".bin")
        files.append(path)
    return files


def _golden_keys(
    case_file: Path, files: Sequence[Path], goldens: Sequence[Array], recording: Recording
) -> dict[str, Any]:
    paths = [Path(os.path.relpath(file.resolve(), case_file.parent.resolve())).as_posix() for file in files]
    typed = [f"{TensorType.of(golden)}=@{path}" for golden, path in zip(goldens, paths, strict=True)]
    provenance = {
        **recording.witnesses,
        "function": recording.source.function,
        "module_sha256": hash_module(recording.source),
        "inputs_sha256": hash_values(recording.inputs),
        "outputs_sha256": hash_values(goldens),
    }
    if files and not _is_in_own_folder(files[0], case_file):
        provenance[_OWNER] = _owner_path(files[0].parent, case_file)
    return {"expected": paths if recording.int64 else typed, "provenance": provenance}
