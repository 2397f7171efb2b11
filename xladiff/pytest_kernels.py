"""Registered kernels as pytest's tests: one for each kernel and choice of types."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from xladiff.api import Verification
from xladiff.base import XladiffError
from xladiff.kernels import KernelJob, Registration, jobs_of, spec_of
from xladiff.model import Status


def items_for(parent: pytest.Collector, name: str, registration: Registration) -> Iterator[pytest.Item]:
    try:
        jobs = jobs_of(spec_of(registration))
    except XladiffError as error:
        raise parent.CollectError(f"{registration.file}:{registration.line}: {error}") from None
    for job in jobs:
        types = "-".join(map(str, job.types.values()))
        yield KernelItem.from_parent(
            parent, name=f"{name}[{types}]" if types else name, job=job, line=registration.line
        )


class KernelItem(pytest.Item):
    def __init__(self, *, job: KernelJob, line: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._job, self._line = job, line

    def runtest(self) -> None:
        try:
            result = Verification((self._job.run(),))
        except XladiffError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        # A missing device is not skipped, so that CI cannot pass without it.
        if result.status is Status.UNSUPPORTED:
            pytest.skip(str(result))
        if not result:
            pytest.fail(str(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._line - 1, self.name
