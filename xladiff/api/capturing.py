"""`capture`, for the calls of this process."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from xladiff.api.arguments import Folder, Words, path_of, positive, settings_of, tolerance_of
from xladiff.api.results import Report, Verdict, page_of
from xladiff.base.errors import BadInput
from xladiff.cases.capture import read_capture
from xladiff.checking.reruns.capturing import capturing, choice_of
from xladiff.checking.reruns.dropped_prints import allow_rounding_where_needed
from xladiff.checking.reruns.rerun import compare_runs
from xladiff.hook.plan import Plan
from xladiff.report import captures

_running: list[Plan] = []


class Capture(Report):
    """It is filled in when the `with` block ends."""

    def __init__(self) -> None:
        self.cases: tuple[Path, ...] = ()
        self.not_kept: tuple[tuple[str, str], ...] = ()  # a function and the reason, for each such call
        self.results: tuple[Verdict, ...] = ()
        self._report: list[str] = []

    def _lines(self) -> Iterable[str]:
        return self._report

    def _page(self) -> str | None:
        return page_of("capture", self._report, self.results)


@contextlib.contextmanager
def capture(
    output: Folder | None = None,
    *,
    against: Folder | None = None,
    names: Words = (),
    calls: int | None = None,
    steps: int | Iterable[int] = (),
    one_op: bool = False,
    stop_at_nan: bool = False,
    disk_limit: int | None = None,
    force: bool = False,
    ulp: int = 0,
    atol: float = 0.0,
    rtol: float = 0.0,
    allow: Words = (),
    timeout: float | None = None,
) -> Iterator[Capture]:
    """Keep the compiled calls that a `with` block makes, as cases in the folder `output`.

    With `against`, the block ends with an `AssertionError` unless its calls give the bits of that capture.
    """
    choice = choice_of(
        [names] if isinstance(names, str) else list(names),
        None if calls is None else positive(calls, "calls"),
        [steps] if isinstance(steps, int | str) else steps,
        one_op,
        stop_at_nan,
    )
    tolerance, settings = tolerance_of(ulp, atol, rtol, allow), settings_of(timeout, None, None)
    folders = (None if folder is None else path_of(folder, "a capture") for folder in (output, against))
    limit = None if disk_limit is None else positive(disk_limit, "disk_limit")
    if _running:
        raise BadInput(f"the calls of this process are being captured already, in {_running[0].folder}")
    outcome = Capture()
    with capturing(next(folders), next(folders), choice, limit, force) as run:
        try:
            with _intercepting(run.plan):
                yield outcome
        finally:
            captured = read_capture(run.folder)
            if output is not None:
                outcome.cases = tuple(run.folder / call.case for call in captured.calls if call.case)
                outcome.not_kept = tuple(
                    (call.function, call.reason) for call in captured.calls if call.reason
                )
                loosened = allow_rounding_where_needed(captured, settings)
                outcome._report += captures.describe_capture(captured, loosened)
        if run.earlier is not None:
            rerun = compare_runs(run.earlier, captured, tolerance, settings)
            outcome.results = tuple(Verdict.of(result.verdict) for result in rerun.results)
            outcome._report += captures.describe_rerun(rerun)
            if rerun.exit_status:
                raise AssertionError(f"the calls are not those of {against}\n{outcome}")


@contextlib.contextmanager
def _intercepting(plan: Plan) -> Iterator[None]:
    from xladiff.hook.recorder import Recorder

    recorder = Recorder(plan)
    _running.append(plan)
    try:
        recorder.interceptor.install()
        yield
    finally:
        recorder.is_stopped = True
        recorder.interceptor.remove()
        _running.pop()
