"""The file that has a line for every call. Several threads and processes add to it at once.

A line is a JSON object, and its first key says what it is:

- `setup` and `program` give a name to what later lines refer to.
- `call` is a call of the program of that name.
- `behind` and `caught_up` enclose a time in which a process had calls that were not written yet.
- `gap` says what could not be seen.
"""

import collections
import contextlib
import dataclasses
import hashlib
import json
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..calls import CALLS_FILE, MOST_LOG_BYTES, Call
from ..plan import LOG_IS_WHOLE
from .case_store import locked

_MOST_WAITING = 256
_DEFAULTS = {field.name: field.default for field in dataclasses.fields(Call) if field.name != "program"}


class PendingCall(NamedTuple):
    is_ready: Callable[[], bool]  # whether the devices have finished its checksums
    finish: Callable[[], Call]  # waits for them


class CallLog:
    """Writes a call only once its checksums are ready, so that the command goes on while a device works."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_closed = False
        self.takes_calls = True  # False once the capture has ended, though waiting calls are still written
        self.reset()

    def reset(self) -> None:
        """A forked child calls this too, so that it does not write the calls that its parent will."""
        self._waiting: collections.deque[PendingCall] = collections.deque()
        self._names: dict[object, str] = {}
        self._lock, self._writing = threading.RLock(), threading.Lock()
        self._behind = ""  # the id in the last `behind` line, until its `caught_up` is written
        self._may_wait = True

    def add(self, call: PendingCall) -> None:
        self._waiting.append(call)
        # A multiprocessing pool kills its workers without warning, so those write at once.
        self._write(everything=not self._may_wait or multiprocessing.parent_process() is not None)

    def catch_up(self) -> None:
        self._write(everything=True)

    def finish(self) -> None:
        """Writes all waiting calls. Any call that comes later is written at once."""
        self._may_wait = False
        self.catch_up()

    def note_gap(self, what: str) -> None:
        self._append([{"gap": what}])

    def _write(self, everything: bool) -> None:
        # Blocking could deadlock: a callback may log a call while the writing thread waits for that callback.
        if not self._writing.acquire(blocking=False):
            self._fall_behind()
            return
        try:
            while self._waiting and (
                everything or len(self._waiting) > _MOST_WAITING or self._waiting[0].is_ready()
            ):
                self._append(self._lines_of(self._waiting.popleft().finish()))
            with self._lock:
                if everything and self._behind and not self._waiting:
                    self._append([{"caught_up": self._behind}])
                    self._behind = ""
        finally:
            self._writing.release()
        if self._waiting:
            self._fall_behind()

    def _fall_behind(self) -> None:
        with self._lock:
            if not self._behind:
                self._behind = os.urandom(6).hex()
                self._append([{"behind": self._behind}])

    def _lines_of(self, call: Call) -> list[dict[str, Any]]:
        """Returns the call's line, after those of its setup and program if they are new."""
        program, lines = call.program, []
        if program not in self._names:
            if program.setup not in self._names:
                lines.append(self._definition("setup", program.setup, vars(program.setup)))
            lines.append(
                self._definition("program", program, vars(program) | {"setup": self._names[program.setup]})
            )
        fields = {
            name: value for name, default in _DEFAULTS.items() if (value := getattr(call, name)) != default
        }
        return [*lines, {"call": self._names[program], **fields}]

    def _definition(self, kind: str, record: object, fields: dict[str, Any]) -> dict[str, Any]:
        self._names[record] = hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:12]
        return {kind: self._names[record], **fields}

    def _append(self, lines: list[dict[str, Any]]) -> None:
        if self._is_closed:
            return
        try:
            with self._lock, locked(self._folder / CALLS_FILE) as file:
                if file.tell() > MOST_LOG_BYTES:
                    self._is_closed, self.takes_calls = True, False
                    lines = [{"gap": f"the later calls do not fit in a log of {MOST_LOG_BYTES >> 20} MiB"}]
                file.write("".join(json.dumps(line) + "\n" for line in lines))
        except OSError as error:
            self._is_closed, self.takes_calls = True, False
            with contextlib.suppress(OSError):  # removing a file works on a full disk too
                (self._folder / LOG_IS_WHOLE).unlink()
            sys.stderr.write(f"xladiff: the capture ends here: {error}\n")
