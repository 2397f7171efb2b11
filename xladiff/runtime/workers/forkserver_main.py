"""The program of a forkserver: it imports jaxlib once, then forks a worker whenever it is asked.

A worker that crashes is thus replaced in milliseconds. This file is run by its path, perhaps by a Python
that lacks xladiff, so it imports nothing of the package before `find_package`.
"""

import contextlib
import fcntl
import gc
import importlib.util
import os
import resource
import select
import signal
import socket
import struct
import sys
import threading

# The requests: fork a worker, become the only worker, and end a worker. The reply is a pid or an exit status.
FORK, BECOME, END = b"F", b"B", b"E"
REQUEST, REPLY = struct.Struct("<cq"), struct.Struct("<q")


def die_with(lifeline: int) -> None:
    """Kill this process group when the other end of the pipe closes, as it does even after SIGKILL."""

    def wait_and_kill(timeout: float | None = None) -> None:
        if select.select([lifeline], [], [], timeout)[0]:
            os.killpg(0, signal.SIGKILL)

    if hasattr(fcntl, "F_SETSIG"):
        # The kernel does the killing, so it works while a compiler holds the GIL.
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        wait_and_kill(0)
    else:
        threading.Thread(target=wait_and_kill, daemon=True).start()


def find_package() -> None:
    """Imports the xladiff that this file belongs to, without putting its neighbours on the path."""
    folder = os.path.abspath(os.path.join(__file__, "../../.."))
    spec = importlib.util.spec_from_file_location("xladiff", os.path.join(folder, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules["xladiff"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["xladiff"])


def import_modules(for_many_workers: bool) -> None:
    gc.disable()  # garbage collection takes a tenth of the import's time
    try:
        importlib.import_module("xladiff.runtime.workers.worker_main")
        if for_many_workers:
            importlib.import_module("ml_dtypes")  # jaxlib needs it for its first array, and it can be slow
    except ModuleNotFoundError as error:
        sys.exit(f"it needs the package {str(error.name).partition('.')[0]}")
    gc.freeze()
    gc.enable()


def become_worker(channel: int, log: int) -> None:
    try:
        for stream in (1, 2):
            os.dup2(log, stream)
        os.set_inheritable(channel, False)
        sys.modules["xladiff.runtime.workers.worker_main"].serve(socket.socket(fileno=channel))
    finally:
        os._exit(70)


def fork_worker(control: socket.socket, lifelines: dict[int, int], descriptors: list[int]) -> int:
    lifeline, held = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.setsid()
        for descriptor in (held, control.detach(), *lifelines.values()):
            os.close(descriptor)
        die_with(lifeline)
        become_worker(*descriptors)
    for descriptor in (lifeline, *descriptors):
        os.close(descriptor)
    lifelines[pid] = held
    return pid


def end_worker(pid: int, lifelines: dict[int, int]) -> int:
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
    os.close(lifelines.pop(pid))
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def serve(control: socket.socket) -> None:
    lifelines: dict[int, int] = {}
    with contextlib.suppress(OSError):
        while True:
            request, descriptors, _, _ = socket.recv_fds(control, REQUEST.size, 2)
            if not request:
                break
            command, pid = REQUEST.unpack(request)
            if command == BECOME:
                control.sendall(REPLY.pack(os.getpid()))
                become_worker(*descriptors)
            answer = (
                fork_worker(control, lifelines, descriptors)
                if command == FORK
                else end_worker(pid, lifelines)
            )
            control.sendall(REPLY.pack(answer))
    for pid in list(lifelines):
        end_worker(pid, lifelines)


def start(control: int, lifeline: int, for_many_workers: bool) -> None:
    die_with(lifeline)
    for descriptor in (control, lifeline):
        os.set_inheritable(descriptor, False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    import_modules(for_many_workers)
    serve(socket.socket(fileno=control))
    os._exit(0)


def main(control: str, lifeline: str, *search_path: str) -> None:
    sys.path[:] = search_path or sys.path
    find_package()
    start(int(control), int(lifeline), for_many_workers=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
