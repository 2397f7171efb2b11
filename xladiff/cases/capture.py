"""The folder of a capture: making room for one, running a command into it, and reading it back."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from xladiff import hook
from xladiff.base.errors import BadInput, clip
from xladiff.base.files import MAX_JSON_BYTES, SCHEMA, read_bytes, read_json, refuse_overwrite, write_file
from xladiff.hook.calls import ARRAYS_FOLDER, CALLS_FILE, Call
from xladiff.hook.plan import Choice, Plan
from xladiff.hook.store import SCRATCH_FOLDER

CAPTURE_FILE = "capture.json"

_STARTUP = Path(hook.__file__).with_name("startup")
_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Captured:
    folder: Path
    choice: Choice
    calls: tuple[Call, ...]  # in the order in which they ended


def read_capture(folder: Path) -> Captured:
    if not (folder / CAPTURE_FILE).exists():
        found = f"is no capture: it has no {CAPTURE_FILE}" if folder.exists() else "does not exist"
        raise BadInput(f"{folder} {found}", "make one with xladiff capture -o DIR -- COMMAND")
    document = read_json(folder / CAPTURE_FILE)
    # What follows the last newline was cut short by a crash.
    lines = read_bytes(folder / CALLS_FILE, MAX_JSON_BYTES).split(b"\n")[:-1]
    try:
        choice = Choice.of(document["choice"])
        calls = tuple(Call.from_json(line) for line in lines if line.strip())
        if any(Path(call.case).name != call.case or call.case == ".." for call in calls):
            raise ValueError("a case lies outside it")
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise BadInput(f"the capture {folder} is damaged: {clip(str(error), 200)}") from None
    return Captured(folder, choice, calls)


@contextlib.contextmanager
def filling(plan: Plan, folder: Path, force: bool = False) -> Iterator[None]:
    """Cases go straight to their places, so that whatever ends the run leaves those that are whole."""
    _make_room(folder, force)
    document = {"schema": SCHEMA, "xladiff": plan.version, "choice": asdict(plan.choice)}
    write_file(folder / CAPTURE_FILE, json.dumps(document) + "\n")
    write_file(folder / CALLS_FILE, "")
    (folder / ARRAYS_FOLDER).mkdir()
    try:
        yield
    finally:
        shutil.rmtree(folder / SCRATCH_FOLDER, ignore_errors=True)


def _make_room(folder: Path, force: bool) -> None:
    is_capture = (folder / CAPTURE_FILE).is_file()
    if not (force and is_capture):
        refuse_overwrite(folder, "pass --force to replace it" if is_capture else "choose a new folder")
        return
    cases = {call.case for call in read_capture(folder).calls}
    own = {CAPTURE_FILE, CALLS_FILE, ARRAYS_FOLDER, SCRATCH_FOLDER, *cases}
    if others := sorted(set(os.listdir(folder)) - own):
        raise BadInput(f"{folder} holds {others[0]}, which is no part of its capture", "choose a new folder")
    for path in folder.iterdir():
        (shutil.rmtree if path.is_dir() and not path.is_symlink() else Path.unlink)(path)


def refuse_missing_program(command: Sequence[str]) -> None:
    if shutil.which(command[0]) is None:
        hint = f"to run a script, write: -- python {command[0]}" * command[0].endswith(".py")
        raise BadInput(f"{clip(command[0], 200)} is not a program that can be run", hint)


def run_command(command: Sequence[str], plan: Plan, keep_stdout_free: bool = False) -> int:
    """Gives its exit status as a shell would."""
    path = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "XLADIFF_CAPTURE": plan.to_json()}
    try:
        # It keeps the descriptors that a shell or make opened for it. Python's own are not inherited.
        process = subprocess.Popen(
            command, env=environment, stdout=2 if keep_stdout_free else None, close_fds=False
        )
    except OSError as error:
        raise BadInput(f"cannot run {clip(command[0], 200)}: {error.strerror}") from None
    with _signals_going_to(process):
        status = process.wait()
    return status if status >= 0 else 128 - status


@contextlib.contextmanager
def _signals_going_to(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """The command decides what a signal means, and may want to save a checkpoint first."""

    def forward(number: int, _: object) -> None:
        if number != signal.SIGINT or not _is_in_foreground():  # a terminal sends Ctrl-C to both
            process.send_signal(number)

    numbers = _FORWARDED if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, forward) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
