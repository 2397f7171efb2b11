"""`reduce`, for the command and for Python."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xladiff.api.arguments import (
    Folder,
    Sizes,
    Words,
    generation_of,
    loosened,
    path_of,
    settings_of,
    tolerance_of,
)
from xladiff.api.results import Report
from xladiff.base import BadInput, counted, files_below, refuse_overwrite
from xladiff.cases import Subject, case_of
from xladiff.checking import Generation
from xladiff.model import BackendSpec, Case
from xladiff.report.bug_reports.folder import file_case, files_of_report, title
from xladiff.runtime import Session, parse_seconds
from xladiff.triage import Reduction, failure_of, first_run, reduce_failure


@dataclass(frozen=True)
class Reduced(Report):
    case: Path
    cause: str
    ops: int
    original_ops: int
    compiles: int
    interrupted: bool
    _best: Reduction = field(repr=False)

    def _lines(self) -> Iterable[str]:
        yield title(self._best)
        yield f"cause: {self.cause}"
        effort = counted(self.compiles, "compile")
        yield f"{counted(self.original_ops, 'op')} reduced to {self.ops:,} with {effort}"
        yield f"wrote {self.case}: case.toml, model.mlir, repro.py, report.md"


def reduce(
    program: Any,
    *inputs: Any,
    output: Folder,
    expected: Any = None,
    function: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    x64: bool | None = None,
    backend: str = "cpu",
    reference: str | None = None,
    force: bool = False,
    ulp: int = 0,
    atol: float = 0.0,
    rtol: float = 0.0,
    allow: Words = (),
    seed: int = 0,
    shapes: Sizes | None = None,
    seconds: float = 600,
    timeout: float | None = None,
    memory_limit: int | None = None,
    jobs: int | None = None,
) -> Reduced:
    """Write the smallest case that fails the same way to the folder `output`, with a bug report.

    It raises an `XladiffError` if there is no failure to reduce.
    """
    spec, other = BackendSpec.parse(backend), None if reference is None else BackendSpec.parse(reference)
    case, _ = case_of(Subject(program, inputs, expected, function, kwargs, x64), [spec])
    target = Target(path_of(output, "output"), force, parse_seconds(seconds, "seconds"))
    with Session(settings_of(timeout, memory_limit, jobs), [spec]) as session:
        case = loosened(case, tolerance_of(ulp, atol, rtol, allow))
        reduced = reduce_case(session, case, spec, other, generation_of(seed, shapes), target)
    if reduced.interrupted:
        raise KeyboardInterrupt(f"the best case so far is in {reduced.case}")
    return reduced


@dataclass(frozen=True)
class Target:
    folder: Path
    force: bool
    seconds: float
    progress: Callable[[float, str], None] | None = None


def reduce_case(
    session: Session,
    case: Case,
    backend: BackendSpec,
    reference: BackendSpec | None,
    generation: Generation,
    target: Target,
) -> Reduced:
    """Shrinks the failure. The best case so far is always in the target's folder, also after Ctrl-C."""
    started, interrupted = time.monotonic(), False
    _check_target(target.folder, case, target.force)
    kept: list[Reduction] = []

    def keep(reduction: Reduction) -> None:
        kept[1:] = [reduction]
        file_case(target.folder, reduction, {"backend": str(backend)})
        if target.progress is not None:
            target.progress(time.monotonic() - started, counted(reduction.ops, "op"))

    failing_run = first_run(session, case, backend, reference, generation, started + target.seconds)
    first = failure_of(failing_run)
    try:
        keep(reduce_failure(failing_run.runner, first, keep))
    except KeyboardInterrupt:
        if not kept:
            raise
        keep(kept[-1])  # its writing may have been cut short
        interrupted = True
    before = sum(failing_run.prepared.program.ops.values())
    best, compiles = kept[-1], len(failing_run.runner.compiled)
    return Reduced(target.folder, str(best.diagnosis.cause), best.ops, before, compiles, interrupted, best)


def _check_target(folder: Path, case: Case, force: bool) -> None:
    """The whole folder is replaced, so even --force accepts only a folder that reduce wrote."""
    source = case.source.content
    if isinstance(source, Path) and source.resolve().is_relative_to(folder.resolve()):
        raise BadInput(f"{folder} holds the case that is to be reduced", "choose a new folder")
    written = files_of_report(folder)
    is_ours = bool(written) and written.issuperset(files_below(folder))
    if not (force and is_ours):
        refuse_overwrite(folder, "pass --force to replace it" if is_ours else "choose a new folder")
