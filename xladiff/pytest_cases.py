"""Cases as pytest's tests: one for each case and backend."""

import fnmatch
import os
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from xladiff.api import loosened, tolerance_of
from xladiff.base import BadInput, one_line
from xladiff.cases import Found, case_file_in, discover, file_of, may_hold_cases
from xladiff.checking import Sweep
from xladiff.model import BackendSpec, Case, parse_backends
from xladiff.report import text
from xladiff.runtime import Session, Settings, default_timeout, parse_seconds

_PROPERTY = "xladiff-backend"


class Collection:
    """The plugin that collects cases. It is registered only if `--xladiff-backend` is given."""

    def __init__(self, config: pytest.Config) -> None:
        timeout = config.getoption("xladiff_timeout")
        try:
            self.backends = parse_backends(config.getoption("xladiff_backend"))
            seconds = default_timeout() if timeout is None else parse_seconds(timeout, "--xladiff-timeout")
            self.allowed = tolerance_of(allow=config.getoption("xladiff_allow") or ())
        except BadInput as error:
            raise pytest.UsageError(str(error)) from None
        self.settings = Settings(seconds, jobs=1)
        self.exact = bool(config.getoption("xladiff_exact"))
        self._config = config
        self._has_run: dict[str, bool] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        backend = dict(report.user_properties).get(_PROPERTY)
        if isinstance(backend, str) and report.when == "call":
            has_run = not report.skipped or hasattr(report, "wasxfail")
            self._has_run[backend] = self._has_run.get(backend, False) or has_run

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """As in a sweep, a backend that skipped every case has checked nothing."""
        is_xdist_worker = hasattr(session.config, "workerinput")
        if not all(self._has_run.values()) and not session.exitstatus and not is_xdist_worker:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for backend in (backend for backend, has_run in self._has_run.items() if not has_run):
            terminalreporter.write_line(f"xladiff: {text.printable(backend)} ran no case", red=True)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "CaseFile | None":
        return self._collector(file_path, parent) if file_path in self._cases else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Adds the cases that a sweep finds but pytest skips, such as those in build/ and broken links."""
        collected = {item.path for item in items if isinstance(item, CaseItem)}
        for path in self._cases:
            if path not in collected and not self._is_ignored(path, session):
                items.extend(session.genitems(self._collector(path, session)))
        return (yield)

    @cached_property
    def _cases(self) -> dict[Path, list[Found]]:
        """The cases that a sweep of pytest's arguments would find, by their files."""
        here = self._config.invocation_params.dir
        named = [Path(os.path.relpath(here / word.partition("::")[0])) for word in self._config.args]
        roots = [path for path in named if path.is_dir() or (path.is_file() and may_hold_cases(path))]
        by_file: dict[Path, list[Found]] = {}
        for case in discover(roots):
            place = file_of(Path(case.name))
            by_file.setdefault(Path(os.path.abspath(case_file_in(place) or place)), []).append(case)
        return by_file

    def _is_ignored(self, path: Path, session: pytest.Session) -> bool:
        """Whether the command line or a conftest.py leaves the path out. pytest's defaults do not count."""
        options = (self._config.getoption(name) or () for name in ("ignore", "ignore_glob"))
        names, globs = ([os.path.abspath(word) for word in words] for words in options)
        places = list(map(str, (path, *path.parents)))
        if any(name in places for name in names) or any(fnmatch.filter(places, glob) for glob in globs):
            return True
        return any(
            session.gethookproxy(place.parent).pytest_ignore_collect(
                collection_path=place, config=self._config
            )
            for place in (path, *path.parents)
            if not self._is_skipped_by_default(place)
        )

    def _is_skipped_by_default(self, place: Path) -> bool:
        patterns = ("__pycache__", *self._config.getini("norecursedirs"))
        is_environment = any(os.path.exists(place / sign) for sign in ("pyvenv.cfg", "conda-meta"))
        return is_environment or any(fnmatch.fnmatch(place.name, pattern) for pattern in patterns)

    def _collector(self, path: Path, parent: pytest.Collector) -> "CaseFile":
        node = CaseFile.from_parent(parent, path=path, cases=self._cases[path], collection=self)
        name = text.printable(one_line(node.nodeid or str(path)))
        return CaseFile.from_parent(parent, path=path, nodeid=name, cases=node.cases, collection=self)


class CaseFile(pytest.File):
    def __init__(self, *, cases: list[Found], collection: Collection, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.cases, self.collection = cases, collection

    def collect(self) -> Iterator[pytest.Item]:
        for case in self.cases:
            test = case.name.rpartition("::")[2] if len(self.cases) > 1 else ""
            for backend in self.collection.backends:
                name = f"{test}[{backend}]" if test else str(backend)
                yield CaseItem.from_parent(
                    self, name=name, case=case, backend=backend, collection=self.collection
                )


class CaseItem(pytest.Item):
    def __init__(
        self, *, case: Found, backend: BackendSpec, collection: Collection, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self.case, self.backend, self.collection = case, backend, collection
        self.user_properties.append((_PROPERTY, str(backend)))

    def runtest(self) -> None:
        case, collection = self.case, self.collection
        if isinstance(case, Case):
            case = loosened(case, collection.allowed, collection.exact)
        with Session(collection.settings) as session:
            (verdict,) = Sweep(session, [self.backend]).run([case], lambda _: True)
        if verdict.fails_sweep:
            pytest.fail(text.printable("\n".join(text.describe(verdict))), pytrace=False)
        if verdict.xfail == "expected":
            pytest.xfail(text.printable(verdict.hint or verdict.message))
        if not verdict.passed:
            pytest.skip(text.printable(f"{verdict.status}: {verdict.message}"))

    def reportinfo(self) -> tuple[Path, int, str]:
        name = self.path.parent.name if self.path.suffix == ".toml" else self.path.name
        return self.path, 0, text.printable(one_line(f"{name} on {self.name}"))
