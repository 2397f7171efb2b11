"""How a sweep ended: its last lines, its JSON and its exit status."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from xladiff.backends import is_backend
from xladiff.base import counted, one_line
from xladiff.cases import Discovery
from xladiff.checking import DIFFERED_IN_PACK, Changes, exit_status, idle_backends
from xladiff.model import NO_VERDICT, BackendSpec, Case, Status, Verdict, worst
from xladiff.report import documents, text


@dataclass(frozen=True)
class SweepOutcome:
    verdicts: Sequence[Verdict]
    filters: Mapping[str, Sequence[str]]
    changes: Changes | None  # since the baseline, if there is one
    is_interrupted: bool = False

    @property
    def exit_status(self) -> int:
        if self.changes is None:
            return exit_status(self.verdicts)
        idle = [NO_VERDICT] * len(idle_backends(self.verdicts))
        return worst([each.exit_status for each in self.changes.regressions] + idle)

    def document(self) -> documents.Document:
        document = documents.results(self.verdicts) | {"filters": self.filters}
        if self.changes is not None:
            document["regressions"] = list(map(asdict, self.changes.regressions))
            document["not_compared"] = [
                {"case": each.case, "backend": each.backend} for each in self.changes.not_compared
            ]
        return document

    def summary(self, baseline: Path | None, cases: int, seconds: float) -> Iterator[str]:
        """The lines that end a sweep's output."""
        regressions = self.changes.regressions if self.changes else ()
        for each in regressions:
            yield one_line(f"worse: {text.subject(each)} on {each.backend} {each.change}")
        yield from self._notes()
        yield from text.tally(self.verdicts)
        yield from (f"{backend} ran no case" for backend in idle_backends(self.verdicts))
        if self.changes is not None:
            if left_out := [f"{each.case} on {each.backend}" for each in self.changes.not_compared]:
                results = f"{counted(len(left_out), 'result')} of {baseline}"
                yield f"note: {results} not selected, and so not compared: {text.few(left_out)}"
            yield f"{counted(len(regressions), 'result')} worse than in {baseline}"
        yield f"{counted(cases, 'case')} in {seconds:.1f} s"

    def _notes(self) -> Iterator[str]:
        """Notes on results that do not fail the sweep, but should not go unseen."""
        for what, verdicts in (
            ("unsupported, and so not checked", [v for v in self.verdicts if v.status is Status.UNSUPPORTED]),
            ("right alone, but not in a pack", [v for v in self.verdicts if v.hint == DIFFERED_IN_PACK]),
        ):
            if verdicts:
                yield f"note: {what}: {text.few([f'{text.subject(v)} on {v.backend}' for v in verdicts])}"
        if self.is_interrupted:
            yield "note: the sweep was interrupted; --resume goes on from here"


def passed_over(found: Discovery, backends: Sequence[BackendSpec]) -> Iterator[str]:
    """Notes on the files and `[xfail]` marks that were found, but will have no part in any verdict."""
    for paths, lack in (
        (found.unchecked, "neither checks nor a case.toml"),
        (found.not_called, "no snapshot"),
    ):
        if paths:
            yield f"not run: {counted(len(paths), 'module')} with {lack}: {text.few(list(map(str, paths)))}"
    if found.helpers:
        yield f"not run, unless you name them: jax's helpers in {text.few(list(map(str, found.helpers)))}"
    marks = {x.backend.name: case.name for case in found.cases if isinstance(case, Case) for x in case.xfails}
    for name in sorted(marks.keys() - {backend.name for backend in backends}):
        if not is_backend(name):
            yield one_line(f"[xfail] of {marks[name]} names {name}, and no such plugin is installed here")
