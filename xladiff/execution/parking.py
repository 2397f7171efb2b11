"""The parent only carries a program's code from one worker to the next, so large code waits in a file."""

import os
import tempfile
import weakref
from dataclasses import replace
from typing import Any, cast

from xladiff.model.program import Program

_LEAST_BYTES = 32 << 20
_PIECE = 1 << 30  # one read gives no more than 2 GiB


class _ParkedCode:
    """Arrives in a worker as the bytes that it stands for."""

    def __init__(self, code: bytes) -> None:
        self._file, self._size = tempfile.TemporaryFile(), len(code)  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)
        self._file.write(code)
        self._file.flush()

    def __reduce__(self) -> tuple[Any, ...]:
        pieces = [
            os.pread(self._file.fileno(), min(_PIECE, self._size), start)
            for start in range(0, self._size, _PIECE)
        ]
        return bytes, (b"".join(pieces),)


def parked(program: Program) -> Program:
    if len(program.code) < _LEAST_BYTES:
        return program
    try:
        return replace(program, code=cast(bytes, _ParkedCode(program.code)))
    except OSError:
        return program  # no room on the disk
