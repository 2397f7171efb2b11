"""The fixture `xladiff_golden`: a function's outputs against those that were recorded for its test."""

import contextlib
import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import pytest

from xladiff.api.arguments import Words, loosened, settings_of, tolerance_of
from xladiff.api.recording import record
from xladiff.api.results import CheckResult
from xladiff.base import counted
from xladiff.cases import Subject, case_file_in, case_of, read_case
from xladiff.checking import check_against_recording
from xladiff.model import BackendSpec, Case, Status, parse_backends
from xladiff.runtime import Session

_LONGEST_NAME = 100
_RECORDED = re.compile(r"(in|want)_*[0-9]+\.bin|case\.toml|model_*\.mlir")


class Goldens:
    """The goldens of one test. They lie beside its file, in `goldens/FILE/TEST`."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._option, self._calls = request.config.getoption, 0
        self._allowed = tolerance_of(allow=self._option("xladiff_allow") or ())
        self._test = request.node.nodeid.partition("::")[2]
        self._home = request.path.parent / "goldens" / request.path.stem

    def __call__(
        self,
        program: Any,
        *inputs: Any,
        function: str | None = None,
        kwargs: Mapping[str, Any] | None = None,
        x64: bool | None = None,
        backends: Words = (),
        ulp: int = 0,
        atol: float = 0.0,
        rtol: float = 0.0,
        allow: Words = (),
    ) -> None:
        __tracebackhide__ = True
        self._calls += 1
        folder = self._home / _folder_name(self._test, self._calls)
        specs = parse_backends(backends) or parse_backends(self._option("xladiff_backend") or "cpu")
        subject = Subject(program, inputs, None, function, kwargs, x64)
        traced = [loosened(case_of(subject, [specs[0]])[0], tolerance_of(ulp, atol, rtol, allow))]
        traced += [replace(case_of(subject, [spec])[0], tolerance=traced[0].tolerance) for spec in specs[1:]]
        may_update = self._option("xladiff_update")
        if case_file_in(folder) is None:
            if not (may_update or self._option("xladiff_record")):
                pytest.fail(f"{folder} has no golden yet\n  record it with --xladiff-record", pytrace=False)
            self._record(traced[0], specs[0], folder)
        elif may_update and not self._check(traced[0], specs[0], folder):
            self._record(traced[0], specs[0], folder)
        for case, spec in zip(traced, specs, strict=True):
            if not (verdict := self._check(case, spec, folder)):
                report = str(verdict)
                if spec == specs[0] and verdict.status in (Status.DIFFERS, Status.INVALID):
                    report += f"\n  if {spec} is right now, take its result with --xladiff-update"
                pytest.fail(report, pytrace=False)

    def _record(self, case: Case, backend: BackendSpec, folder: Path) -> None:
        __tracebackhide__ = True
        options = {"update": True, "timeout": self._option("xladiff_timeout")}
        recorded = record(case, output=folder, backends=str(backend), trust=str(backend), **options)
        if not recorded:
            pytest.fail(str(recorded), pytrace=False)

    def _check(self, case: Case, backend: BackendSpec, folder: Path) -> CheckResult:
        """Runs the new trace, not the stored module, so that a changed function or lowering is tested."""
        stored = read_case(folder)
        current = replace(
            case.without_values(),
            name=stored.name,
            inputs=case.inputs,
            tolerance=stored.tolerance | case.tolerance | self._allowed,
            ignore_tolerances=self._option("xladiff_exact"),
        )
        with Session(settings_of(self._option("xladiff_timeout"), jobs=1)) as session:
            verdict = check_against_recording(session, current, stored, backend)
        return CheckResult.of(replace(verdict, hint="") if "record --update" in verdict.hint else verdict)

    def refuse_unused(self) -> None:
        """Fails a test that left some of its goldens unchecked. With --xladiff-update, removes those."""
        __tracebackhide__ = True
        folders = (self._home / _folder_name(self._test, call) for call in count(self._calls + 1))
        unused = list(takewhile(case_file_in, folders))
        if unused and not self._option("xladiff_update"):
            calls = f"the test called xladiff_golden {counted(self._calls, 'time')}"
            hint = "if that is right now, remove what is left over with --xladiff-update"
            pytest.fail(f"{calls}, so {unused[0]} was not checked\n  {hint}", pytrace=False)
        for folder in unused:
            _remove(folder)


def _remove(folder: Path) -> None:
    """Removes the files that a recording writes, and the folder if nothing else is in it."""
    for file in [file for file in folder.iterdir() if _RECORDED.fullmatch(file.name)]:
        file.unlink()
    with contextlib.suppress(OSError):
        folder.rmdir()


def _folder_name(test: str, call: int) -> str:
    """A name that a file system could confuse with another, by letter case or odd characters, gets a hash."""
    plain = test.replace("::", ".")
    safe = re.sub(r"[^\w.\[\]=+-]", "_", plain, flags=re.ASCII)[:_LONGEST_NAME]
    if safe != plain or re.search(r"\[.*[A-Z]", plain):
        safe += "-" + hashlib.sha256(test.encode(errors="replace")).hexdigest()[:8]
    return f"{safe}~{call}" if call > 1 else safe
