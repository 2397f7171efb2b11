"""Reading with a size limit, and writing so that nothing is lost or left half done."""

import itertools
import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from xladiff.base.errors import BadInput, clip

SCHEMA = 1
MAX_JSON_BYTES = 1 << 30
_LFS_POINTER = b"version https://git-lfs"
_MAX_POINTER_BYTES = 1024

Content = str | bytes | memoryview


@contextmanager
def reading(path: Path, limit: int, label: str = "") -> Iterator[tuple[BinaryIO, int]]:
    """Open a regular file, with its size. A pipe or a device could block, or never end."""
    label = clip(label or str(path), 400)
    try:
        found = path.stat()
    except FileNotFoundError:
        raise BadInput(f"{label}: no such file") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"{label}: cannot read it: {_reason(error)}") from None
    if not stat.S_ISREG(found.st_mode):
        raise BadInput(f"{label} is {'a folder, not a' if path.is_dir() else 'not a regular'} file")
    if found.st_size > limit:
        raise BadInput(f"{label} has {found.st_size:,} bytes, over the limit of {limit:,}")
    try:
        with path.open("rb") as file:
            if found.st_size < _MAX_POINTER_BYTES and file.peek().startswith(_LFS_POINTER):
                raise BadInput(f"{label} is a Git LFS pointer, and not the file itself", "run git lfs pull")
            yield file, found.st_size
    except OSError as error:
        raise BadInput(f"{label}: cannot read it: {_reason(error)}") from None


def read_bytes(path: Path, limit: int, label: str = "") -> bytes:
    with reading(path, limit, label) as (file, _):
        return file.read()


def decode_text(data: bytes) -> str:
    """Decode text as editors save it: UTF-8 with or without a BOM, or PowerShell's UTF-16."""
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def read_json(path: Path, schemas: Sequence[int] = (SCHEMA,)) -> dict[str, Any]:
    """Read a JSON document that xladiff wrote, in one of these schemas."""
    try:
        document = json.loads(decode_text(read_bytes(path, MAX_JSON_BYTES)))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {clip(str(error), 200)}") from None
    if not isinstance(document, dict) or not isinstance(document.get("schema"), int | float):
        raise BadInput(f"{path} is JSON, but not a result of xladiff")
    if document["schema"] not in schemas:
        found = clip(str(document["schema"]), 20)
        raise BadInput(
            f"{path} has schema {found}, and this xladiff reads schema {max(schemas)}", "upgrade xladiff"
        )
    return document


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Open a file for writing, which appears under its name only when it is whole."""
    with _reporting_errors(path):
        if path.exists() and not path.is_file():
            # Such as /dev/stdout, which a rename would replace.
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        with _draft_of(target) as draft:
            with draft.open("wb") as file:
                yield file
            draft.replace(target)


def write_file(path: Path, content: Content) -> None:
    with writing(path) as file:
        file.write(_encoded(content))


class Drafts:
    """Files and folders that wait under other names, until `writing_together` puts them all in place."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._drafts: dict[Path, Path] = {}

    def write(self, path: Path, *contents: Content) -> None:
        """Draft a file. A link at `path` is replaced, and the file that it leads to is left alone."""
        if path.is_dir():
            raise BadInput(f"cannot write {path}: it is a folder")
        with _reporting_errors(path), self._draft(path).open("wb") as file:
            file.writelines(map(_encoded, contents))

    def folder(self, path: Path) -> Path:
        """An empty folder to fill, which takes the place of `path` as a whole."""
        if path.resolve() == Path.cwd():
            raise BadInput(f"cannot write {path}: it is the working directory", "name a new folder")
        with _reporting_errors(path):
            draft = self._draft(path.resolve())
            draft.mkdir()
        return draft

    def _draft(self, target: Path) -> Path:
        self._drafts[target] = self._cleanup.enter_context(_draft_of(target))
        return self._drafts[target]

    def commit(self) -> None:
        with ExitStack() as undo:
            for target, draft in self._drafts.items():
                with _reporting_errors(target):
                    previous = self._cleanup.enter_context(_draft_of(target))
                    undo.callback(_roll_back, target, draft, previous)
                    if os.path.lexists(target):
                        target.rename(previous)
                    draft.rename(target)
            undo.pop_all()


def _roll_back(target: Path, draft: Path, previous: Path) -> None:
    if not draft.exists():
        target.rename(draft)
    if os.path.lexists(previous):
        previous.rename(target)


@contextmanager
def writing_together() -> Iterator[Drafts]:
    """Write several files as one change: on exit all drafts take their places, or after a failure none."""
    with ExitStack() as cleanup:
        drafts = Drafts(cleanup)
        yield drafts
        drafts.commit()


@contextmanager
def writing_folder(path: Path, is_own: Callable[[str], object] = lambda _: True) -> Iterator[Path]:
    """A folder to fill, which then takes the place of `path` as a whole.

    `is_own` says whether xladiff wrote an existing file. All other files are kept, at any depth.
    """
    with writing_together() as drafts, _reporting_errors(path):
        draft = drafts.folder(path)
        yield draft
        for name in itertools.filterfalse(is_own, files_below(path)):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(draft / name):
                raise BadInput(f"cannot write {path}: it holds a {name} that xladiff did not write")
            shutil.copy2(path / name, draft / name, follow_symlinks=False)


def refuse_overwrite(path: Path, hint: str = "pass --force to replace it") -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise BadInput(f"{path} exists already", hint)


def files_below(folder: Path) -> list[str]:
    """The files at any depth, relative to the folder. A link counts as a file, and is not followed."""
    paths = [Path(root, name) for root, folders, files in os.walk(folder) for name in (*folders, *files)]
    return sorted(
        path.relative_to(folder).as_posix() for path in paths if path.is_symlink() or not path.is_dir()
    )


def refuse_unwritable(path: Path) -> None:
    """Raise `BadInput` now if `path` cannot be written, and not after an hour's work. Nothing is left."""
    with _reporting_errors(path):
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError("it is read-only")
        if path.is_file() or not path.exists():
            with _draft_of(path.resolve()) as draft:
                draft.touch()


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """A free name beside `target`. On exit the draft is removed, and so are new folders that stayed empty."""
    made = [folder for folder in target.parents if not folder.exists()]
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.draft")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    finally:
        with suppress(OSError):
            if draft.is_dir() and not draft.is_symlink():
                shutil.rmtree(draft, ignore_errors=True)
            else:
                draft.unlink(missing_ok=True)
            for folder in made:
                folder.rmdir()


@contextmanager
def _reporting_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"cannot write {path}: {_reason(error)}") from None


def _encoded(content: Content) -> bytes | memoryview:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
