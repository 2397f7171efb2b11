"""Progress reports within one case. Any code may send them, and the command line shows them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listeners: list[Callable[[str], None]] = []
_case: ContextVar[str] = ContextVar("case", default="")


def report_progress(state: str) -> None:
    """Report where the work is, as in "op 120 of 3,000". It is cheap enough to call for each op."""
    if _listeners:
        _listeners[-1](f"{_case.get()}: {state}" if _case.get() else state)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """Send reports to `listener`, in place of any outer one. Any thread may call it; it must be quick."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def working_on(case: str) -> Iterator[None]:
    """Put the case's name in front of what this thread reports meanwhile."""
    token = _case.set(case)
    try:
        yield
    finally:
        _case.reset(token)
