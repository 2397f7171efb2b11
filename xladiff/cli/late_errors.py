"""Steps that follow the results, such as writing a report. If one fails, the results are still printed."""

from collections.abc import Iterator
from contextlib import contextmanager

from xladiff.base import InternalError, XladiffError
from xladiff.cli import console
from xladiff.model import Status, worst


class LateErrors:
    def __init__(self) -> None:
        self._statuses: list[int] = []

    @contextmanager
    def logged(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            named = error if isinstance(error, XladiffError) else InternalError.of(error)
            console.log(f"error: {named}")
            self._statuses.append(Status.of_error(named).exit_status)

    def exit_status(self, *of_results: int) -> int:
        return worst([*of_results, *self._statuses])
