"""Large data that the parent only carries to a worker waits in an unnamed file, and not in memory."""

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

from xladiff.base.values.types import Array, TensorType, bytes_of, from_bytes
from xladiff.model.program import Program

# The sizes for which a file pays. Less saves too little memory, and more takes too long to write.
_WORTHWHILE_BYTES = range(32 << 20, 1 << 30)
_LEAST_ARRAY_BYTES = 1 << 20


class _SpillFile:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.raw.close)
        self._mapping: Callable[[], mmap.mmap | None] = lambda: None

    def view(self) -> memoryview:
        """One mapping serves a whole message, and ends with it."""
        mapping = self._mapping() or mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)
        self._mapping = weakref.ref(mapping)
        return memoryview(mapping)


class _Spilled:
    """Arrives in a worker as `build(data, *arguments)`."""

    def __init__(
        self, spill: _SpillFile, data: bytes | memoryview, build: Callable[..., Any], *arguments: Any
    ) -> None:
        self._spill, self._build, self._arguments = spill, build, arguments
        self._start, self._size = spill.file.tell(), spill.file.write(data)
        spill.file.flush()

    def restored(self) -> Any:
        return self._build(self._spill.view()[self._start : self._start + self._size], *self._arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        data = pickle.PickleBuffer(self._spill.view()[self._start : self._start + self._size])
        return self._build, (data, *self._arguments)


def spill_code(program: Program) -> Program:
    if len(program.code) not in _WORTHWHILE_BYTES:
        return program
    try:
        return replace(program, code=cast(bytes, _Spilled(_SpillFile(), program.code, bytes)))
    except OSError:
        return program  # no room on the disk


def spill_inputs(arrays: Sequence[Array]) -> tuple[Array, ...]:
    """What comes back is good only for a worker, or for `restored_inputs`."""
    large = {id(each) for each in arrays if each.nbytes >= _LEAST_ARRAY_BYTES and each.flags.c_contiguous}
    if sum(each.nbytes for each in arrays if id(each) in large) not in _WORTHWHILE_BYTES:
        return tuple(arrays)
    try:
        spill = _SpillFile()
        return tuple(
            cast(Array, _Spilled(spill, bytes_of(each).data, from_bytes, TensorType.of(each)))
            if id(each) in large
            else each
            for each in arrays
        )
    except OSError:
        return tuple(arrays)


def restored_inputs(arrays: Sequence[Array | _Spilled]) -> tuple[Array, ...]:
    return tuple(each.restored() if isinstance(each, _Spilled) else each for each in arrays)
