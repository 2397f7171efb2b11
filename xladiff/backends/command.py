"""Any program as a backend, called as `PROGRAM MODULE INPUTS OUTPUTS`."""

import contextlib
import errno
import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import IO

from xladiff.backends.crash_messages import crash_message, describe_exit, printed_since
from xladiff.backends.protocol import Backend, Executable, FunctionExecutable, host_identity, signature_of
from xladiff.base import (
    MAX_VALUE_BYTES,
    SCHEMA,
    Array,
    BadInput,
    CompileError,
    Crash,
    TensorType,
    Unavailable,
    Unsupported,
    XladiffError,
    read_npy,
    reading,
    strip_sign_extension,
    write_npy,
)
from xladiff.mlir import as_text
from xladiff.model import OPTION_PREFIX, BackendProfile, BackendSpec, Identity, Program, command_environment

# 77 is "skipped" in Automake and Meson; 65 is EX_DATAERR of sysexits.h. Few programs give either by chance.
_STATED_STATUSES = {77: (Unsupported, "does not support it"), 65: (CompileError, "could not compile it")}
# A shell script that reads the command's process group, and waits until the worker closes the pipe or dies.
# It then kills that group, and removes the scratch folder.
_CLEAN_UP = 'read group; read end; [ -z "$group" ] || kill -s KILL -- "-$group"; exec rm -rf -- "$0"'


class CommandBackend(Backend):
    def __init__(self, spec: BackendSpec, profile: BackendProfile, slot: int) -> None:
        if spec.path is None:
            raise Unavailable("command needs a program to run", "spell it as in command@./run.sh")
        self._path, self._profile = spec.path, profile

    @property
    def identity(self) -> Identity:  # type: ignore[override]
        """Which files a command reads is unknown, so its fingerprint is random, and matches no other."""
        family = f"{self._profile.family}@{os.path.realpath(_locate(self._path))}"
        return host_identity(replace(self._profile, family=family), "unknown", os.urandom(16).hex())

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        module = as_text(program)
        return FunctionExecutable(lambda inputs: self._run(program, module, dict(spec.options), inputs))

    def _run(
        self, program: Program, module: str, options: Mapping[str, str], inputs: Sequence[Array]
    ) -> list[Array]:
        with _scratch_folder() as (folder, cleaner):
            arguments = _write_request(folder, program, module, inputs)
            start = os.fstat(2).st_size
            status = self._call(arguments, _environment(options, folder / "tmp"), cleaner)
            words = crash_message(printed_since(2, start))
            last_words = f": {words}" if words else ""
            if status:
                raise _failure(self._path, status, last_words)
            try:
                return _read_outputs(arguments[2], program.outputs)
            except BadInput as error:
                said = f"; its last words{last_words}" if words else ""
                raise Crash(f"{self._path} exited with status 0, but {error.message}{said}") from None

    def _call(self, arguments: Sequence[Path], environment: Mapping[str, str], cleaner: IO[bytes]) -> int:
        """Returns the exit status. The command prints to the worker's log, which outlasts a timeout."""
        path = _locate(self._path)
        try:
            process = subprocess.Popen(
                [path, *arguments], stdin=subprocess.DEVNULL, stdout=2, env=environment, process_group=0
            )
        except OSError as error:
            hint = "a script starts with #! and an interpreter that exists, and its lines end in LF, not CRLF"
            is_script = error.errno in (errno.ENOENT, errno.ENOEXEC)
            raise Unavailable(
                f"cannot run {self._path}: {error.strerror}", hint if is_script else ""
            ) from None
        cleaner.write(f"{process.pid}\n".encode())
        return process.wait()


def _locate(spelled: str) -> str:
    """Returns the program's absolute path. A bare name is a file here, or else a program on the PATH."""
    path = os.path.expanduser(spelled)
    found = os.path.abspath(path) if os.path.exists(path) else shutil.which(path)
    if found is None or not os.path.isfile(found):
        raise Unavailable(f"cannot run {spelled}: {'it is not a file' if found else 'no such file'}")
    if not os.access(found, os.X_OK):
        raise Unavailable(f"cannot run {spelled}: it is not executable", "chmod +x makes it so")
    return found


@contextlib.contextmanager
def _scratch_folder() -> Iterator[tuple[Path, IO[bytes]]]:
    """A timeout kills the worker outright, so a process outside its group cleans up after the command."""
    folder = Path(tempfile.gettempdir(), f"xladiff-{os.urandom(8).hex()}")
    with subprocess.Popen(
        ["/bin/sh", "-c", _CLEAN_UP, folder],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as cleaner:
        assert cleaner.stdin is not None
        folder.mkdir(0o700)
        yield folder, cleaner.stdin


def _write_request(folder: Path, program: Program, module: str, inputs: Sequence[Array]) -> list[Path]:
    for name in ("inputs", "outputs", "tmp"):
        (folder / name).mkdir()
    (folder / "module.mlir").write_text(module, encoding="utf-8")
    (folder / "inputs/signature.json").write_text(json.dumps({"schema": SCHEMA, **signature_of(program)}))
    for index, array in enumerate(inputs):
        write_npy(folder / f"inputs/in{index}.npy", array)
    return [folder / "module.mlir", folder / "inputs", folder / "outputs"]


def _environment(options: Mapping[str, str], temporary: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(OPTION_PREFIX)}
    return inherited | command_environment(options) | {"TMPDIR": str(temporary)}


def _failure(path: str, status: int, last_words: str) -> XladiffError:
    if status in _STATED_STATUSES:
        kind, what = _STATED_STATUSES[status]
        return kind(f"{path} {what}{last_words}")
    # A shell exits with 128 + N when a program that it ran died of signal N.
    inner = f" (what it ran {describe_exit(128 - status)})" if 128 < status < 128 + signal.SIGRTMIN else ""
    return Crash(f"{path} {describe_exit(status)}{inner}{last_words}")


def _read_outputs(folder: Path, types: Sequence[TensorType]) -> list[Array]:
    """Surplus outputs, and those of a wrong shape or type, are left for the comparison to report."""
    paths = list(takewhile(Path.exists, (folder / f"out{index}.npy" for index in count())))
    if len(paths) < len(types):
        raise BadInput(f"it wrote no out{len(paths)}.npy, of {types[len(paths)]}")
    return [_read_output(path, types[at] if at < len(types) else None) for at, path in enumerate(paths)]


def _read_output(path: Path, wanted: TensorType | None) -> Array:
    with reading(path, MAX_VALUE_BYTES, f"its {path.name}") as (file, size):
        given = read_npy(file, size, f"its {path.name} is unreadable")
    array = given.array
    is_bits = wanted is not None and not wanted.element.is_native and array.dtype.kind in "iu"
    if wanted is not None and is_bits and array.itemsize == wanted.element.dtype.itemsize:
        return strip_sign_extension(array.view(wanted.element.dtype))
    if given.form == "untyped" and wanted is not None:
        raise BadInput(f"its {path.name} is {given.describe()}, which cannot be {wanted}")
    return array
