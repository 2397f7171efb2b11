"""Cases as pytest's tests: one for each case and backend."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from xladiff.errors import BadInput
from xladiff.execution.session import Session
from xladiff.execution.settings import Settings, default_timeout, parse_seconds
from xladiff.frontends.discovery import discover, is_case_file
from xladiff.judge.sweep import Sweep
from xladiff.model.backend import BackendSpec, parse_backends
from xladiff.model.case import BrokenCase, Case
from xladiff.report import text

_PROPERTY = "xladiff-backend"


class Collection:
    def __init__(self, config: pytest.Config) -> None:
        timeout = config.getoption("xladiff_timeout")
        try:
            self.backends = parse_backends(config.getoption("xladiff_backend"))
            seconds = default_timeout() if timeout is None else parse_seconds(timeout, "--xladiff-timeout")
        except BadInput as error:
            raise pytest.UsageError(str(error)) from None
        self.settings = Settings(seconds, jobs=1)
        self.exact = bool(config.getoption("xladiff_exact"))
        self._has_run: dict[str, bool] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        backend = dict(report.user_properties).get(_PROPERTY)
        if isinstance(backend, str) and report.when == "call":
            has_run = not report.skipped or hasattr(report, "wasxfail")
            self._has_run[backend] = self._has_run.get(backend, False) or has_run

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """As in a sweep, a backend that skipped every case has checked nothing."""
        if (
            not all(self._has_run.values())
            and not session.exitstatus
            and not hasattr(session.config, "workerinput")
        ):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for backend in (backend for backend, has_run in self._has_run.items() if not has_run):
            terminalreporter.write_line(f"xladiff: {text.printable(backend)} ran no case", red=True)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "CaseFile | None":
        return (
            CaseFile.from_parent(parent, path=file_path, collection=self) if is_case_file(file_path) else None
        )


class CaseFile(pytest.File):
    def __init__(self, *, collection: Collection, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.collection = collection

    def collect(self) -> Iterator[pytest.Item]:
        cases = discover([Path(os.path.relpath(self.path))])
        for case in cases:
            test = case.name.rpartition("::")[2] if len(cases) > 1 else ""
            for backend in self.collection.backends:
                name = f"{test}[{backend}]" if test else str(backend)
                yield CaseItem.from_parent(
                    self, name=name, case=case, backend=backend, collection=self.collection
                )


class CaseItem(pytest.Item):
    def __init__(
        self, *, case: Case | BrokenCase, backend: BackendSpec, collection: Collection, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self.case, self.backend, self.collection = case, backend, collection
        self.user_properties.append((_PROPERTY, str(backend)))

    def runtest(self) -> None:
        with Session(self.collection.settings) as session:
            (verdict,) = Sweep(session, [self.backend]).run([self._case()], lambda _: True)
        if verdict.fails_sweep:
            pytest.fail(text.printable("\n".join(text.describe(verdict))), pytrace=False)
        if verdict.xfail == "expected":
            pytest.xfail(text.printable(verdict.hint or verdict.message))
        if not verdict.passed:
            pytest.skip(text.printable(f"{verdict.status}: {verdict.message}"))

    def _case(self) -> Case | BrokenCase:
        case = self.case
        return replace(case, ignore_tolerances=self.collection.exact) if isinstance(case, Case) else case

    def reportinfo(self) -> tuple[Path, int, str]:
        return (
            self.path,
            0,
            f"{self.path.parent.name if self.path.suffix == '.toml' else self.path.name} on {self.name}",
        )
