"""A forkserver that is a fork of the command, so that Python and NumPy start only once for both."""

import fcntl
import importlib
import os
import signal
import sys
import threading
from collections.abc import Mapping, Sequence

from xladiff.runtime.workers import forkserver_main

_NEEDED_BY_BOTH = ("xladiff.runtime.workers.channel", "xladiff.base.compare.outputs", "xladiff.model.program")


class EarlyFork:
    """Has the part of `Popen`'s interface that `Forkserver` uses. It must be made before any thread."""

    def __init__(
        self, control: int, lifeline: int, log: int, unwanted: Sequence[int], defaults: Mapping[str, str]
    ) -> None:
        """`unwanted` are the descriptors that the fork closes, and `defaults` go into its environment."""
        for module in _NEEDED_BY_BOTH:
            importlib.import_module(module)
        self.returncode: int | None = None
        self._waiting = threading.Lock()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                _detach(unwanted, defaults)
                # If the command was started with a standard stream closed, one of these has its number.
                control, lifeline, log = (
                    fcntl.fcntl(fd, fcntl.F_DUPFD, 3) for fd in (control, lifeline, log)
                )
                for stream, target in enumerate((os.open(os.devnull, os.O_RDONLY), log, log)):
                    os.dup2(target, stream)
                forkserver_main.start(control, lifeline, for_many_workers=False)
            except BaseException as error:
                os.write(2, f"{error}\n".encode(errors="replace"))
            finally:
                os._exit(1)

    def wait(self, timeout: float | None = None) -> int:
        with self._waiting:
            if self.returncode is None:
                try:
                    self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
                except ChildProcessError:  # whoever started the command ignores SIGCHLD
                    self.returncode = 0
            return self.returncode

    def poll(self) -> int | None:
        return self.returncode


def _detach(unwanted: Sequence[int], defaults: Mapping[str, str]) -> None:
    os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    for descriptor in unwanted:
        os.close(descriptor)
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    sys.path[:] = map(os.path.abspath, sys.path)
