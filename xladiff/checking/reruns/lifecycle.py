"""What the command and the context manager share: from the options of a capture to its outcome."""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xladiff import __version__
from xladiff.base.compare.tolerance import EXACT, Tolerance
from xladiff.base.errors import BadInput, clip
from xladiff.base.files import write_file
from xladiff.cases.captures import folder as folders
from xladiff.cases.captures.reader import Captured, read_capture
from xladiff.checking.reruns.dropped_callbacks import allow_rounding_where_needed
from xladiff.checking.reruns.pairs import own_tolerance
from xladiff.checking.reruns.rerun import compare_runs
from xladiff.hook.calls import Call
from xladiff.hook.plan import DEFAULT_DISK_LIMIT, EARLIER_PROGRAMS, SCRATCH_FOLDER, CallChoice, Plan
from xladiff.model.rerun import Rerun
from xladiff.runtime.settings import Settings

_SIGNALLED = 128


def choice_of(
    names: Sequence[str], calls: int | None, steps: Iterable[int | str], one_op: bool, stop_at_nan: bool
) -> CallChoice:
    """As it was asked for: with no steps, if none were."""
    ranges = [_range(word) for step in steps for word in str(step).split(",")]
    ranges += [] if calls is None else [(0, calls - 1)]
    return CallChoice(tuple(names), tuple(ranges), one_op, stop_at_nan)


def _range(word: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*([0-9]{1,15})(?:(?:-|\.\.)([0-9]{1,15}))?\s*", word)
    if found is None or int(found[2] or found[1]) < int(found[1]):
        raise BadInput(f"a step is a number from 0 up, or a range as in 100-109, not {clip(word)!r}")
    return int(found[1]), int(found[2] or found[1])


@dataclass(frozen=True)
class CaptureRequest:
    folder: Path | None  # without one, the calls are kept only until they are compared
    against: Path | None
    choice: CallChoice
    disk_limit: int | None
    force: bool
    tolerance: Tolerance
    settings: Settings


@dataclass(frozen=True)
class CaptureOutcome:
    captured: Captured
    loosened: Sequence[Call] = ()  # the calls whose cases were made to allow rounding
    is_discarded: bool = False  # because it is not fit to replace the capture that is there


@dataclass(frozen=True)
class Capturing:
    request: CaptureRequest
    plan: Plan
    earlier: Captured | None
    is_replacement: bool

    def finish(self, command_status: int) -> CaptureOutcome:
        request, folder = self.request, Path(self.plan.folder)
        folders.finish(self.plan, command_status)
        captured = read_capture(folder)
        if request.folder is None:
            return CaptureOutcome(captured)
        if self.is_replacement:
            found_nan = self.plan.choice.stop_at_nan and any(call.has_nan for call in captured.calls)
            if (command_status and not found_nan) or not captured.is_whole:
                return CaptureOutcome(captured, is_discarded=True)
            folders.replace_capture(request.folder, folder)
        captured = replace(captured, folder=request.folder)
        was_stopped = command_status > _SIGNALLED  # then the user is waiting for the end
        return CaptureOutcome(
            captured, [] if was_stopped else allow_rounding_where_needed(captured, request.settings)
        )

    def compare(self, later: Captured) -> Rerun:
        assert self.earlier is not None
        return compare_runs(
            self.earlier, later, self.request.tolerance, self.request.choice, self.request.settings
        )


@contextlib.contextmanager
def capturing(request: CaptureRequest) -> Iterator[Capturing]:
    folder, choice = request.folder, request.choice
    if folder is None and request.against is None:
        raise BadInput("capture needs a folder to write, or a capture to compare with")
    earlier = None if request.against is None else _narrowed(read_capture(request.against), choice)
    if earlier is not None:
        choice = replace(earlier.choice, steps=tuple(dict.fromkeys(earlier.choice.steps + choice.steps)))
        if folder is not None and earlier.folder.resolve().is_relative_to(folder.resolve()):
            raise BadInput(f"{folder} is the capture to compare with", "choose a new folder")
    elif not (choice.steps or choice.stop_at_nan):
        choice = replace(choice, steps=CallChoice().steps)
    is_replacement = folder is not None and folders.check_room(folder, request.force)
    with contextlib.ExitStack() as stack:
        linked = str(earlier.folder.resolve()) if earlier and folder is None else ""
        if folder is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="xladiff-capture-")))
        elif is_replacement:
            folder = stack.enter_context(folders.replacement_for(folder))
        limit, with_hashes = (
            request.disk_limit or DEFAULT_DISK_LIMIT,
            earlier is not None and earlier.format == 1,
        )
        plan = Plan(str(folder.absolute()), choice, limit, __version__, linked, with_hashes)
        folders.begin(plan)
        if (
            earlier is not None
            and not (request.choice.steps or with_hashes)
            and _may_drift(earlier, request.tolerance)
        ):
            write_file(folder / SCRATCH_FOLDER / EARLIER_PROGRAMS, json.dumps(_programs_of(earlier)))
        yield Capturing(request, plan, earlier, is_replacement)


def _narrowed(earlier: Captured, choice: CallChoice) -> Captured:
    """Calls can be matched only if both runs choose them alike."""
    if choice.one_op > earlier.choice.one_op or choice.stop_at_nan > earlier.choice.stop_at_nan:
        raise BadInput(
            f"the calls to keep are those that {earlier.folder} holds", "choose only by name and step"
        )
    if not choice.names:
        return earlier
    calls = tuple(call for call in earlier.calls if choice.has_name(call.function))
    return replace(earlier, choice=replace(earlier.choice, names=choice.names), calls=calls)


def _may_drift(earlier: Captured, tolerance: Tolerance) -> bool:
    """Whether a difference may pass, after which later calls can be judged only by their values."""
    if tolerance != EXACT or any(call.program.may_vary for call in earlier.calls):
        return True
    kept = (call for call in earlier.calls if call.case and not call.program.is_helper)
    return any(own_tolerance(earlier, call) != EXACT for call in kept)


def _programs_of(earlier: Captured) -> dict[str, object]:
    last_steps: dict[str, list[int]] = {}
    for program, step in {call.program: call.step for call in earlier.calls}.items():
        last_steps.setdefault(program.function, []).append(step)
    return {
        "unchanged": list({call.program.machine_code for call in earlier.calls}),
        "last_steps": last_steps,
    }
