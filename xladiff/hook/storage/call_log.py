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

from ..calls import MOST_LOG_BYTES, Call, CapturedProgram
from ..plan import LOG_IS_WHOLE, SCRATCH_FOLDER
from .case_store import locked

_MOST_WAITING = 256
_DEFAULTS = {field.name: field.default for field in dataclasses.fields(Call) if field.name != "program"}


class PendingCall(NamedTuple):
    is_ready: Callable[[], bool]  # whether the devices have its checksums
    finished: Callable[[], Call]


class CallLog:
    """It does not wait for a call's checksums, so that the command can go on while a device works."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_closed = False
        self.start_afresh()

    def start_afresh(self) -> None:
        """Also for a forked child, which must not write what its parent will."""
        self._waiting: collections.deque[PendingCall] = collections.deque()
        self._names: dict[object, str] = {}
        self._lock, self._writing = threading.RLock(), threading.Lock()
        self._behind = ""  # a name for this time of being behind
        self._may_wait = True

    def add(self, call: PendingCall) -> None:
        self._waiting.append(call)
        # A pool ends its workers without warning.
        self._write(everything=not self._may_wait or multiprocessing.parent_process() is not None)

    def catch_up(self) -> None:
        self._write(everything=True)

    def finish(self) -> None:
        """Calls that come later are written at once."""
        self._may_wait = False
        self.catch_up()

    def note_gap(self, what: str) -> None:
        self._append([{"gap": what}])

    def _write(self, everything: bool) -> None:
        # A callback makes calls while its caller's thread waits in here for the results.
        if not self._writing.acquire(blocking=False):
            return self._fall_behind()
        try:
            while self._waiting and (
                everything or len(self._waiting) > _MOST_WAITING or self._waiting[0].is_ready()
            ):
                self._append(self._lines_of(self._waiting.popleft().finished()))
            with self._lock:
                if everything and self._behind and not self._waiting:
                    self._append([{"caught_up": self._behind}])
                    self._behind = ""
        finally:
            self._writing.release()
        return self._fall_behind() if self._waiting else None

    def _fall_behind(self) -> None:
        with self._lock:
            if not self._behind:
                self._behind = os.urandom(6).hex()
                self._append([{"behind": self._behind}])

    def _lines_of(self, call: Call) -> list[dict[str, Any]]:
        lines: list[dict[str, Any]] = []
        fields = {
            name: value for name, default in _DEFAULTS.items() if (value := getattr(call, name)) != default
        }
        name = self._name_of(call.program, lines)
        return [*lines, {"call": name, **fields}]

    def _name_of(self, program: CapturedProgram, lines: list[dict[str, Any]]) -> str:
        if program not in self._names:
            if program.setup not in self._names:
                self._introduce(program.setup, "setup", vars(program.setup), lines)
            self._introduce(program, "program", vars(program) | {"setup": self._names[program.setup]}, lines)
        return self._names[program]

    def _introduce(
        self, record: object, kind: str, fields: dict[str, Any], lines: list[dict[str, Any]]
    ) -> None:
        name = self._names[record] = hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:12]
        lines.append({kind: name, **fields})

    def _append(self, lines: list[dict[str, Any]]) -> None:
        if self.is_closed:
            return
        try:
            with self._lock, locked(self._path) as file:
                if file.tell() > MOST_LOG_BYTES:
                    self.is_closed = True
                    lines = [{"gap": f"the later calls do not fit in a log of {MOST_LOG_BYTES >> 20} MiB"}]
                file.write("".join(json.dumps(line) + "\n" for line in lines))
        except OSError as error:
            self.is_closed = True
            with contextlib.suppress(OSError):  # removing a file works on a full disk too
                (self._path.parent / SCRATCH_FOLDER / LOG_IS_WHOLE).unlink()
            sys.stderr.write(f"xladiff: the capture ends here: {error}\n")
