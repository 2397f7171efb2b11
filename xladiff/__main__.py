"""The process around a command: an early start for jaxlib, signals, and the exit status."""

import contextlib
import gc
import importlib
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from xladiff.runtime import close_unused, start_early

_WITH_ONE_WORKER = ("check", "run", "inspect", "rewrite")
# Values that may have a type of ml_dtypes. A wrong guess only costs a little time.
_MAY_NEED_ML_DTYPES = r"(?i)(bf16|bfloat16|(f|float)[468]_?e\w+|(i|u|int)[24])=|\.(np[yz]|safetensors)"
_NO_VERDICT = 3
_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    words = list(sys.argv[1:] if arguments is None else arguments)
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for number in _STOPPING:
        if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        status = _run(words)
        # `fuzz` and `reduce` return results even after a signal. `check` skips Python's cleanup for speed.
        if received or words[:1] == ["check"]:
            _leave_at_once(status)
    except KeyboardInterrupt:
        _leave_at_once(128 + (received[0] if received else signal.SIGINT), "interrupted\n")
    sys.exit(status)


def _run(words: list[str]) -> int:
    try:
        gc.disable()  # garbage collection takes a tenth of the import time
        needs_worker = len(words) > 1 and words[0] not in ("capture", "verify")
        if needs_worker and {"--help", "-h", "--scheduler"}.isdisjoint(words):
            in_place = words[0] in _WITH_ONE_WORKER
            # This import is slow, and after the fork both processes would pay for it, one after the other.
            if in_place and re.search(_MAY_NEED_ML_DTYPES, " ".join(words)):
                importlib.import_module("ml_dtypes")
            start_early(in_place=in_place)
        from xladiff.cli import invoke

        gc.freeze()
        gc.enable()
        return invoke(words)
    except ImportError as error:
        package = str(error.name).partition(".")[0]
        sys.stderr.write(f"error: xladiff needs the package {package}\n  pip install {package}\n")
        return _NO_VERDICT
    finally:
        _end_workers()


def _end_workers() -> None:
    close_unused()
    if pool := getattr(sys.modules.get("xladiff.runtime.workers.pool"), "POOL", None):
        pool.close()


def _leave_at_once(status: int, message: str = "") -> NoReturn:
    """A normal exit would wait for the threads that are still comparing or searching."""
    for number in _STOPPING:
        signal.signal(number, signal.SIG_IGN)
    _end_workers()
    with contextlib.suppress(AttributeError, OSError, ValueError):  # a stream is None if it was closed
        sys.stdout.flush()
        sys.stderr.write(message)
    os._exit(status)


if __name__ == "__main__":
    main()
