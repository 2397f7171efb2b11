"""Keeps large data in a temporary file instead of memory, if the parent only passes it on to a worker."""

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

from xladiff.base import Array, TensorType, bytes_of, from_bytes
from xladiff.model import Program

# Only these sizes are spilled. Smaller data saves too little memory, and larger data takes too long to write.
_WORTHWHILE_BYTES = range(32 << 20, 1 << 30)
_LEAST_ARRAY_BYTES = 1 << 20


class _SpillFile:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.raw.close)
        self._mapping: Callable[[], mmap.mmap | None] = lambda: None

    def view(self) -> memoryview:
        """Maps the file. The mapping is shared while any view of it lives, and is then closed."""
        mapping = self._mapping() or mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)
        self._mapping = weakref.ref(mapping)
        return memoryview(mapping)


class _Spilled:
    """Data in a spill file. Unpickled in a worker, it becomes `build(data, *arguments)`."""

    def __init__(
        self, spill: _SpillFile, data: bytes | memoryview, build: Callable[..., Any], *arguments: Any
    ) -> None:
        self._spill, self._build, self._arguments = spill, build, arguments
        start = spill.file.tell()
        self._span = slice(start, start + spill.file.write(data))
        spill.file.flush()

    def restored(self) -> Any:
        return self._build(self._spill.view()[self._span], *self._arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        data = pickle.PickleBuffer(self._spill.view()[self._span])
        return self._build, (data, *self._arguments)


def spill_code(program: Program) -> Program:
    """Returns a program whose code, if it is large, can only be sent to a worker."""
    if len(program.code) not in _WORTHWHILE_BYTES:
        return program
    try:
        return replace(program, code=cast(bytes, _Spilled(_SpillFile(), program.code, bytes)))
    except OSError:
        return program  # no room on the disk


def spill_inputs(arrays: Sequence[Array]) -> tuple[Array, ...]:
    """Returns stand-ins for large arrays. They can only be sent to a worker, or to `restored_inputs`."""
    large = [
        at
        for at, array in enumerate(arrays)
        if array.nbytes >= _LEAST_ARRAY_BYTES and array.flags.c_contiguous
    ]
    if sum(arrays[at].nbytes for at in large) not in _WORTHWHILE_BYTES:
        return tuple(arrays)
    spilled: list[Any] = list(arrays)
    try:
        spill = _SpillFile()
        for at in large:
            spilled[at] = _Spilled(spill, bytes_of(arrays[at]).data, from_bytes, TensorType.of(arrays[at]))
    except OSError:
        return tuple(arrays)
    return tuple(spilled)


def restored_inputs(arrays: Sequence[Array | _Spilled]) -> tuple[Array, ...]:
    return tuple(array.restored() if isinstance(array, _Spilled) else array for array in arrays)
