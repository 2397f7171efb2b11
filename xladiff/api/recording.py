"""`record`, for the command and for Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from xladiff.api.arguments import Folder, Sizes, Words, generation_of, path_of, settings_of, tolerance_of
from xladiff.api.results import CheckResult, Report
from xladiff.base import BadInput, Tolerance, refuse_overwrite, refuse_unwritable
from xladiff.cases import (
    CASE_FILE,
    CLOSED_OVER,
    Recording,
    Subject,
    case_file_in,
    case_of,
    read_case,
    update_case,
    write_new_case,
)
from xladiff.checking import Generation, prepare, seek_agreement
from xladiff.model import CPU, BackendSpec, Case, Source, parse_backends
from xladiff.report import text
from xladiff.runtime import Session


@dataclass(frozen=True)
class Recorded(Report):
    """The result of `record`. It is true only if the case was written."""

    case: Path | None
    exit_status: int
    results: tuple[CheckResult, ...]
    message: str  # why nothing was recorded
    notes: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.case is not None

    def _lines(self) -> Iterable[str]:
        yield from text.describe_backends(self.results)
        yield from (f"note: {note}" for note in self.notes)
        yield f"recorded {self.case}" if self else f"nothing was recorded: {self.message}"


def record(
    program: Any,
    *inputs: Any,
    output: Folder,
    function: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    x64: bool | None = None,
    backends: Words = (),
    trust: str | None = None,
    update: bool = False,
    allow: Words = (),
    seed: int = 0,
    shapes: Sizes | None = None,
    timeout: float | None = None,
    memory_limit: int | None = None,
    jobs: int | None = None,
) -> Recorded:
    """Write a case to the folder `output`, with goldens that backends agree on, or that `trust` gives."""
    specs, trusted = parse_backends(backends), None if trust is None else BackendSpec.parse(trust)
    subject = Subject(program, inputs, None, function, kwargs, x64)
    case, notes = case_of(subject, list(dict.fromkeys([*specs, trusted])) if trusted else specs)
    request = RecordRequest(path_of(output, "output"), update, specs, trusted, tolerance_of(allow=allow))
    with Session(settings_of(timeout, memory_limit, jobs), specs) as session:
        recorded = record_case(session, case, request, generation_of(seed, shapes))
    return replace(recorded, notes=(*notes, *recorded.notes))


@dataclass(frozen=True)
class RecordRequest:
    folder: Path
    update: bool
    backends: Sequence[BackendSpec]
    trust: BackendSpec | None
    allowed: Tolerance
    int64: bool = False
    golden_root: Path | None = None


def record_case(
    session: Session, given: Case | None, request: RecordRequest, generation: Generation
) -> Recorded:
    """Records `given`, or if that is None, records the case in the request's folder again."""
    stored, subject = _stored_and_subject(given, request.folder, request.update)
    tolerance = (stored or subject).tolerance | request.allowed
    bare = replace(subject, expected=(), provenance={}, tolerance=tolerance)
    prepared = prepare(session, bare, CPU, None if subject is stored else generation).require_outputs()
    agreement = seek_agreement(session, prepared, request.backends, request.trust)
    results = tuple(map(CheckResult.of, agreement.results))
    if agreement.refusal:
        return Recorded(None, agreement.exit_status, results, agreement.refusal, agreement.notes)
    source = subject.source
    if prepared.own_tolerances:  # a self-checking function is stored as the one that takes its inputs
        source = Source(source.label, session.reader().as_text(prepared.program).encode())
    closed_over = subject.provenance.get(CLOSED_OVER, len(subject.closed_over))
    closure = {CLOSED_OVER: closed_over} if closed_over else {}
    answer = prepared.inputs, agreement.outputs, agreement.witnesses | closure
    recording = Recording(source, *answer, request.int64, request.golden_root, request.allowed.allow)
    notes = agreement.notes
    if stored is None:
        write_new_case(request.folder, recording)
    elif unused := update_case(stored, recording):
        names = text.few([os.path.normpath(path) for path in unused])
        notes += (f"the case no longer uses {names}, which is left as it was, since others may",)
    return Recorded(request.folder, agreement.exit_status, results, "", notes)


def _stored_and_subject(given: Case | None, folder: Path, update: bool) -> tuple[Case | None, Case]:
    """Returns the case in the folder, if that is to be updated, and the case to run."""
    if given is not None and not (update and case_file_in(folder)):
        hint = "pass --update to record it again" if case_file_in(folder) else "choose a new folder"
        refuse_overwrite(folder, hint)
        refuse_unwritable(folder / CASE_FILE)
        return None, given
    if folder.is_file() and folder.suffix.lower() != ".toml":
        raise BadInput(f"{folder} is not a case folder")
    stored = read_case(folder)
    if given is None or given.path == stored.path:
        return stored, stored
    # A module file without inputs takes the stored ones. A traced function without inputs has none.
    keeps_inputs = not given.inputs and isinstance(given.source.content, Path)
    return stored, replace(given, inputs=stored.inputs, folder=stored.folder) if keeps_inputs else given
