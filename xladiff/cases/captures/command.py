"""Running a command so that each Python process that it starts loads the hook."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from xladiff import hook
from xladiff.base import BadInput, clip
from xladiff.hook.plan import Plan

_STARTUP = Path(hook.__file__).with_name("startup")
_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def refuse_missing_program(command: Sequence[str]) -> None:
    if shutil.which(command[0]) is None:
        hint = f"to run a script, write: -- python {command[0]}" if command[0].endswith(".py") else ""
        raise BadInput(f"{clip(command[0], 200)} is not a program that can be run", hint)


def run_command(command: Sequence[str], plan: Plan, keep_stdout_free: bool = False) -> int:
    """Returns the exit status as a shell would. `keep_stdout_free` sends the command's output to stderr."""
    path = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "XLADIFF_CAPTURE": plan.to_json()}
    try:
        # The command keeps descriptors that a shell or make opened for it. Python's own are not inherited.
        process = subprocess.Popen(
            command, env=environment, stdout=2 if keep_stdout_free else None, close_fds=False
        )
    except OSError as error:
        raise BadInput(f"cannot run {clip(command[0], 200)}: {error.strerror}") from None
    with _forwarding_signals(process):
        status = process.wait()
    return status if status >= 0 else 128 - status


@contextlib.contextmanager
def _forwarding_signals(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Passes signals on to the command, which may want to save a checkpoint before it exits."""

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
