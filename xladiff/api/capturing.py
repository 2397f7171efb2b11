"""`capture`, for the calls of this process."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from xladiff.api.arguments import Folder, Words, path_of, positive, settings_of, tolerance_of
from xladiff.api.results import CheckResult, Report, page_of
from xladiff.base import BadInput
from xladiff.checking import CaptureRequest, capturing, choice_of
from xladiff.hook.plan import Plan
from xladiff.report import captures

_running: list[Plan] = []


class Capture(Report):
    """The result of `capture`. Its attributes are filled in when the `with` block ends."""

    def __init__(self) -> None:
        self.cases: tuple[Path, ...] = ()
        self.not_kept: tuple[tuple[str, str], ...] = ()  # a function and the reason, for each such call
        self.results: tuple[CheckResult, ...] = ()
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
    tolerance, settings = tolerance_of(ulp, atol, rtol, allow), settings_of(timeout)
    folder, earlier = (None if path is None else path_of(path, "a capture") for path in (output, against))
    limit = None if disk_limit is None else positive(disk_limit, "disk_limit")
    if _running:
        raise BadInput(f"the calls of this process are being captured already, in {_running[0].folder}")
    outcome = Capture()
    with capturing(CaptureRequest(folder, earlier, choice, limit, force, tolerance, settings)) as run:
        status = 1  # unless the block ends without an exception
        try:
            with _intercepting(run.plan):
                yield outcome
            status = 0
        finally:
            finished = run.finish(status)
            captured = finished.captured
            if output is not None:
                outcome.cases = tuple(captured.folder / call.case for call in captures.cases_of(finished))
                outcome.not_kept = tuple(
                    (call.function, call.reason) for call in captured.calls if call.is_lost
                )
                outcome._report += captures.describe_capture(finished)
        if run.earlier is not None:
            rerun = run.compare(captured)
            outcome.results = tuple(CheckResult.of(result.verdict) for result in rerun.results)
            outcome._report += captures.describe_rerun(rerun)
            if rerun.exit_status:
                raise AssertionError(f"the calls are not those of {against}\n{outcome}")
        if output is not None and not captured.is_whole:
            warnings.warn(f"the capture is not whole\n{outcome}", RuntimeWarning, stacklevel=3)


@contextlib.contextmanager
def _intercepting(plan: Plan) -> Iterator[None]:
    from xladiff.hook.recorder import Recorder  # it imports jax

    _running.append(plan)
    try:
        with Recorder(plan).installed():
            yield
    finally:
        _running.pop()
