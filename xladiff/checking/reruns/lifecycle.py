"""The steps of a capture that the command and the context manager share: set up, finish, compare."""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xladiff import __version__
from xladiff.base import EXACT, BadInput, Tolerance, clip, write_file
from xladiff.cases import Captured, read_capture
from xladiff.cases import folder as folders
from xladiff.checking.reruns.dropped_callbacks import allow_rounding_where_needed
from xladiff.checking.reruns.pairs import own_tolerance
from xladiff.checking.reruns.rerun import compare_runs
from xladiff.hook.calls import Call
from xladiff.hook.plan import (
    DEFAULT_DISK_LIMIT,
    EARLIER_PROGRAMS,
    CallChoice,
    EarlierPrograms,
    Plan,
)
from xladiff.model import Rerun
from xladiff.runtime import Settings

_SIGNALLED = 128  # a shell adds this to the number of the signal that ended a command


def choice_of(
    names: Sequence[str], calls: int | None, steps: Iterable[int | str], one_op: bool, stop_at_nan: bool
) -> CallChoice:
    """Returns the choice as the user gave it, without default steps."""
    ranges = [_range(word) for step in steps for word in str(step).split(",")]
    if calls is not None:
        ranges.append((0, calls - 1))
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
    is_discarded: bool = False  # whether the earlier capture stays, since this one is not fit to replace it


@dataclass(frozen=True)
class RunningCapture:
    request: CaptureRequest
    plan: Plan
    earlier: Captured | None
    is_replacement: bool  # whether it is written beside its folder, which still holds another capture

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
        if command_status > _SIGNALLED:  # the user has stopped it, and would not wait for replays
            return CaptureOutcome(captured)
        return CaptureOutcome(captured, allow_rounding_where_needed(captured, request.settings))

    def compare(self, later: Captured) -> Rerun:
        assert self.earlier is not None
        return compare_runs(
            self.earlier, later, self.request.tolerance, self.request.choice, self.request.settings
        )


@contextlib.contextmanager
def capturing(request: CaptureRequest) -> Iterator[RunningCapture]:
    """Checks the request and prepares its folder. In the block, the caller runs the hook with the plan."""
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
    is_replacement = folder is not None and folders.is_to_be_replaced(folder, request.force)
    with contextlib.ExitStack() as stack:
        linked = str(earlier.folder.resolve()) if earlier and folder is None else ""
        if folder is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="xladiff-capture-")))
        elif is_replacement:
            folder = stack.enter_context(folders.replacement_for(folder))
        limit = request.disk_limit or DEFAULT_DISK_LIMIT
        with_hashes = earlier is not None and earlier.format == 1
        plan = Plan(str(folder.absolute()), choice, limit, __version__, linked, with_hashes)
        folders.begin(plan)
        if earlier and not (request.choice.steps or with_hashes) and _may_drift(earlier, request.tolerance):
            write_file(folder / EARLIER_PROGRAMS, json.dumps(vars(EarlierPrograms.of(earlier.calls))))
        yield RunningCapture(request, plan, earlier, is_replacement)


def _narrowed(earlier: Captured, choice: CallChoice) -> Captured:
    """Returns the earlier capture with only the functions that `choice` names."""
    # Calls can be paired only if both runs choose them in the same way.
    adds_one_op = choice.one_op and not earlier.choice.one_op
    if adds_one_op or (choice.stop_at_nan and not earlier.choice.stop_at_nan):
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
