"""How a process ended, and the lines of its output that say why."""

import contextlib
import os
import re
import signal

from xladiff.base import clip

_TAIL_BYTES = 1 << 16
_NOISE = re.compile(
    r"\s*(@ +0x|#\d+ +0x|0x[0-9a-f]+|\*\*\* |PC: |File \"|Traceback|Stack dump|PLEASE submit|$)"
)
_FATAL = re.compile(r"^F\d{4} |Check failed|LLVM ERROR|Assertion|terminate")
_LOG_PREFIX = re.compile(r"^[IWEF]\d{4} [\d:.]+ +\d+ ")


def printed_since(descriptor: int, offset: int) -> str:
    """Returns what a log file holds from `offset` on. Of a long log, only the start and the end."""
    size = os.fstat(descriptor).st_size - offset
    starts = [0] if size <= _TAIL_BYTES else [0, max(_TAIL_BYTES, size - _TAIL_BYTES)]
    return b"".join(os.pread(descriptor, _TAIL_BYTES, offset + at) for at in starts).decode(errors="replace")


def crash_message(printed: str) -> str:
    """Returns the first line that reports a fatal error, or else the last two that are no stack trace."""
    lines = [line.strip() for line in printed.splitlines() if not _NOISE.match(line)]
    fatal = list(filter(_FATAL.search, lines))
    return clip(" ".join(_LOG_PREFIX.sub("", line) for line in fatal[:1] or lines[-2:]), 500)


def describe_exit(status: int) -> str:
    """Returns a phrase such as `died of SIGSEGV`, for a status as `subprocess` gives it."""
    if status >= 0:
        return f"exited with status {status}"
    with contextlib.suppress(ValueError):
        return f"died of {signal.Signals(-status).name}"
    return f"died of signal {-status}"
