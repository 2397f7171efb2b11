"""The parent's handle on a forkserver. It needs no NumPy, so it can start before any slow import."""

import contextlib
import fcntl
import os
import signal
import socket
import subprocess
import sys
import tempfile
from typing import IO

from xladiff.backends import crash_message, describe_exit, printed_since
from xladiff.base import Unavailable
from xladiff.runtime.workers import forkserver_main
from xladiff.runtime.workers.early_fork import EarlyFork
from xladiff.runtime.workers.forkserver_main import BECOME, END, FORK, REPLY, REQUEST

Variables = tuple[tuple[str, str], ...]  # environment variables, which override those of this process

_ENVIRONMENT = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    # Idle BLAS threads spin for 2^26 cycles, which makes two workers on two cores three times as slow.
    "OPENBLAS_THREAD_TIMEOUT": "16",
}
_SECONDS_TO_END = 30


class Log:
    """An unnamed file that takes all that a process prints."""

    def __init__(self) -> None:
        self.file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        fcntl.fcntl(self.file, fcntl.F_SETFL, os.O_APPEND)

    def clear(self) -> None:
        os.ftruncate(self.file.fileno(), 0)

    def read(self) -> str:
        return printed_since(self.file.fileno(), 0)


class ForkserverLost(Exception):
    """The forkserver was killed from outside. A new one may work."""


class Forkserver:
    def __init__(self, python: str | None, in_place: bool = False, variables: Variables = ()) -> None:
        """With `in_place`, the forkserver is a fork of this process, and itself becomes its only worker."""
        self.python, self.in_place, self._ready = python or sys.executable, in_place, False
        self._log = Log()
        self._control, theirs = socket.socketpair()
        lifeline, held = os.pipe()  # the forkserver dies when `held` closes, however this process ends
        self._lifeline = os.fdopen(held, "wb")
        self._process: subprocess.Popen[bytes] | EarlyFork
        try:
            if in_place:
                ours = self._control.fileno(), held
                self._process = EarlyFork(
                    theirs.fileno(), lifeline, self._log.file.fileno(), ours, _ENVIRONMENT
                )
            else:
                self._process = self._spawn(python, theirs.fileno(), lifeline, variables)
        except OSError as error:
            self._release()
            raise Unavailable(f"cannot run the Python {self.python}: {error.strerror}") from None
        finally:
            theirs.close()
            os.close(lifeline)

    def _spawn(
        self, python: str | None, control: int, lifeline: int, variables: Variables
    ) -> "subprocess.Popen[bytes]":
        # Another environment must not see this one's PYTHONPATH. This one gets the parent's path.
        flags, search_path = ["-E"], []
        if python is None:
            flags = ["-I"] if sys.flags.isolated else []
            search_path = [os.path.abspath(entry) for entry in sys.path]
        arguments = [forkserver_main.__file__, str(control), str(lifeline), *search_path]
        return subprocess.Popen(
            [_interpreter(self.python), *flags, "-P", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=self._log.file,
            stderr=self._log.file,
            pass_fds=(control, lifeline),
            env=_ENVIRONMENT | dict(os.environ) | dict(variables),
            start_new_session=True,
        )

    @property
    def can_start_worker(self) -> bool:
        return not (self._ready and (self.in_place or self._process.poll() is not None))

    def start_worker(self, channel: socket.socket, log: Log, timeout: float) -> int:
        """Returns the pid of a new worker that serves `channel`."""
        try:
            pid = self._ask(
                BECOME if self.in_place else FORK, 0, [channel.fileno(), log.file.fileno()], timeout
            )
        except TimeoutError:
            self.stop()
            raise Unavailable(f"{self.python} did not start within {timeout:g} s") from None
        except OSError:
            status = self.stop()
            if self._ready or -status in (signal.SIGKILL, signal.SIGTERM):
                raise ForkserverLost from None
            words = crash_message(self._log.read()) or f"it {describe_exit(status)}"
            raise Unavailable(f"a worker cannot start in {self.python}: {words}") from None
        self._ready = True
        return pid

    def end_worker(self, pid: int) -> int:
        """Kills a worker and all that it started, and returns its exit status."""
        if not self.in_place:
            with contextlib.suppress(OSError):
                return self._ask(END, pid, [], _SECONDS_TO_END)
        return self.stop()

    def _ask(self, command: bytes, pid: int, descriptors: list[int], timeout: float) -> int:
        self._control.settimeout(timeout)
        socket.send_fds(self._control, [REQUEST.pack(command, pid)], descriptors)
        reply = self._control.recv(REPLY.size)
        if len(reply) != REPLY.size:
            raise BrokenPipeError
        return int(REPLY.unpack(reply)[0])

    def stop(self) -> int:
        """Ends the forkserver and its workers, and returns its exit status. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        if self._ready and not self.in_place:
            # It reaps its workers when the socket closes. Killed, it would leave that to init.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        if self._process.returncode is None:
            for kill in (os.killpg, os.kill):  # a fork may not have its own group yet
                with contextlib.suppress(OSError):
                    kill(self._process.pid, signal.SIGKILL)
        return self._process.wait()

    def close(self) -> None:
        self.stop()
        self._release()

    def _release(self) -> None:
        for resource in (self._control, self._lifeline, self._log.file):
            resource.close()


def _interpreter(path: str) -> str:
    """The folder of a virtual environment stands for its Python."""
    path = os.path.expanduser(path)
    return os.path.join(path, "bin", "python") if os.path.isdir(path) else path


_started_early: list[Forkserver] = []


def start_early(in_place: bool) -> None:
    """Starts a forkserver, which imports jaxlib while the parent imports its own modules and reads files."""
    with contextlib.suppress(Unavailable, OSError):
        _started_early.append(Forkserver(None, in_place))


def take_forkserver(python: str | None, variables: Variables = ()) -> Forkserver:
    """Returns the forkserver that was started early, if that fits, and otherwise a new one."""
    if python is None and not variables:
        with contextlib.suppress(IndexError):
            return _started_early.pop()
    return Forkserver(python, variables=variables)


def close_unused() -> None:
    while _started_early:
        _started_early.pop().close()
