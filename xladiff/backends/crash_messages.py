"""How a process ended, and what it said last."""

import contextlib
import os
import re
import signal

from xladiff.base.errors import clip

_TAIL_BYTES = 1 << 16
_NOISE = re.compile(
    r"\s*(@ +0x|#\d+ +0x|0x[0-9a-f]+|\*\*\* |PC: |File \"|Traceback|Stack dump|PLEASE submit|$)"
)


def printed_since(descriptor: int, offset: int) -> str:
    """What a log file holds from there on: the start and the end, if it is long."""
    size = os.fstat(descriptor).st_size - offset
    starts = [0] if size <= _TAIL_BYTES else [0, max(_TAIL_BYTES, size - _TAIL_BYTES)]
    return b"".join(os.pread(descriptor, _TAIL_BYTES, offset + at) for at in starts).decode(errors="replace")


def crash_message(printed: str) -> str:
    lines = [line.strip() for line in printed.splitlines() if not _NOISE.match(line)]
    fatal = [
        line for line in lines if re.search(r"^F\d{4} |Check failed|LLVM ERROR|Assertion|terminate", line)
    ]
    return clip(
        " ".join(re.sub(r"^[IWEF]\d{4} [\d:.]+ +\d+ ", "", line) for line in fatal[:1] or lines[-2:]), 500
    )


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    with contextlib.suppress(ValueError):
        return f"died of {signal.Signals(-status).name}"
    return f"died of signal {-status}"
