"""Messages between the parent and a worker.

They are pickles that xladiff made itself. An array goes from its own memory straight to the socket.
"""

import io
import pickle
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from xladiff.base import Array, TensorType, bytes_of, from_bytes
from xladiff.model import BackendSpec

# A worker prints this before each step, so that its log tells where it died.
STAGE_MARK = "\0stage:"
# A worker prints this before each report of progress, which the parent reads from the log while it waits.
PROGRESS_MARK = "\0progress:"
# Both sides walk a program by recursion, with several frames for each of up to 500 nested regions.
RECURSION_LIMIT = 10_000


@dataclass(frozen=True)
class WorkerRequest:
    backend: BackendSpec
    service: Literal["reader", "compiler"]
    method: str
    arguments: tuple[Any, ...]
    timeout: float
    memory_limit: int | None = None
    fresh: bool = False  # whether it gets a worker of its own, which runs nothing before it or after


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return NotImplemented
        if value.size > 1 and not any(value.strides):
            return _splat, (value[(0,) * value.ndim + (...,)], value.shape)
        # Not NumPy's own pickle, which copies the types of ml_dtypes and differs between releases.
        return from_bytes, (pickle.PickleBuffer(bytes_of(value).data), TensorType.of(value))


def _splat(scalar: Array, shape: tuple[int, ...]) -> Array:
    return np.broadcast_to(scalar, shape)


def encode(message: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer, protocol=5).dump(message)
    return buffer.getvalue()


def decode(data: bytes) -> Any:
    return pickle.loads(data)


class _Stream(io.RawIOBase):
    """A socket as a file for pickle. It has a deadline, and calls `watch` each `interval` while it waits."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.deadline: float | None = None
        self.watch: Callable[[], None] = lambda: None
        self.interval: float | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            self._set_timeout(self.interval)
            try:
                return self.connection.recv_into(buffer)
            except TimeoutError:
                self.watch()

    def write(self, data: Any) -> int:
        self._set_timeout(None)
        self.connection.sendall(data)
        return memoryview(data).nbytes

    def _set_timeout(self, at_most: float | None) -> None:
        remaining = None if self.deadline is None else self.deadline - time.monotonic()
        if remaining is not None and remaining <= 0:
            raise TimeoutError
        self.connection.settimeout(min(filter(None, (remaining, at_most)), default=None))


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._stream = _Stream(connection)
        self._reader = io.BufferedReader(self._stream, 1 << 16)

    def limit(self, seconds: float, watch: Callable[[], None], interval: float) -> None:
        """From now, raises TimeoutError after `seconds`, and calls `watch` each `interval` while waiting."""
        self._stream.deadline = time.monotonic() + seconds
        self._stream.watch, self._stream.interval = watch, interval

    def send(self, message: Any) -> None:
        _Pickler(self._stream, protocol=5).dump(message)

    def receive(self) -> Any:
        try:
            return pickle.load(self._reader)
        except pickle.UnpicklingError:
            raise EOFError from None

    def close(self) -> None:
        self._stream.connection.close()
