"""Making the folder of a capture, and replacing an earlier one without losing anything."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from xladiff.base import BadInput, files_below, refuse_overwrite, write_file, writing_folder
from xladiff.cases.captures.reader import CAPTURE_FILE, FORMAT, read_capture
from xladiff.hook.calls import ARRAYS_FOLDER, CALLS_FILE, HELPERS_FOLDER
from xladiff.hook.plan import LOG_IS_WHOLE, SCRATCH_FOLDER, Plan

_OWN_FILE = re.compile(
    rf"{CAPTURE_FILE}|{CALLS_FILE}|{ARRAYS_FOLDER}/[0-9a-f]{{24}}\.(bin|module)"
    rf"|{SCRATCH_FOLDER}/(bytes|whole|earlier\.json|[0-9a-f]{{16}}/(part|case\.toml|model\.mlir))"
)


def begin(plan: Plan) -> None:
    """Makes the folder. Cases are written straight into it, so a killed run keeps the complete ones."""
    folder = Path(plan.folder)
    _write_capture_file(plan, None, [])
    write_file(folder / CALLS_FILE, "")
    write_file(folder / LOG_IS_WHOLE, "")
    (folder / ARRAYS_FOLDER).mkdir()


def finish(plan: Plan, command_status: int) -> None:
    gaps = [] if Path(plan.folder, LOG_IS_WHOLE).exists() else ["its log could not be written to the end"]
    shutil.rmtree(Path(plan.folder, SCRATCH_FOLDER), ignore_errors=True)
    _write_capture_file(plan, command_status, gaps)


def _write_capture_file(plan: Plan, command_status: int | None, gaps: list[str]) -> None:
    document = {"schema": FORMAT, "xladiff": plan.version, "choice": asdict(plan.choice)}
    document |= {"command_status": command_status, "gaps": gaps}
    write_file(Path(plan.folder, CAPTURE_FILE), json.dumps(document) + "\n")


def is_to_be_replaced(folder: Path, force: bool) -> bool:
    """Whether the folder holds a capture that `force` replaces. Raises if anything else would be lost."""
    is_capture = (folder / CAPTURE_FILE).is_file()
    if not (force and is_capture):
        refuse_overwrite(folder, "pass --force to replace it" if is_capture else "choose a new folder")
        return False
    if others := _foreign_files(folder):
        raise BadInput(f"{folder} holds {others[0]}, which is no part of its capture", "choose a new folder")
    return True


@contextlib.contextmanager
def replacement_for(folder: Path) -> Iterator[Path]:
    """Yields a free path beside the folder. What is left at that path afterwards is removed."""
    if Path.cwd().is_relative_to(folder.resolve()):
        raise BadInput(f"cannot replace {folder}: it holds the working directory", "choose a new folder")
    draft = folder.resolve().with_name(f".{folder.resolve().name[:100]}.{os.urandom(6).hex()}.draft")
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def replace_capture(folder: Path, replacement: Path) -> None:
    """Files that have appeared in the folder meanwhile, such as the command's own output, stay."""
    foreign = set(_foreign_files(folder))
    with writing_folder(folder, lambda name: name not in foreign) as draft:
        replacement.replace(draft)


def _foreign_files(folder: Path) -> list[str]:
    """Returns the files in a capture's folder that xladiff did not write."""
    cases = {call.case for call in read_capture(folder, only_chosen=True).calls if call.case}
    own = {f"{case}/{name}" for case in cases for name in ("case.toml", "model.mlir")}
    # A process that was killed can leave a case that its log lacks.
    for file in (*folder.glob("*/case.toml"), *folder.glob(f"{HELPERS_FOLDER}/*/case.toml")):
        case = file.parent.relative_to(folder).as_posix()
        if case not in cases and re.fullmatch(r".*-[0-9]+", case) and b"\ncaptured = {" in file.read_bytes():
            own |= {f"{case}/case.toml", f"{case}/model.mlir"}
    return [name for name in files_below(folder) if name not in own and not _OWN_FILE.fullmatch(name)]
