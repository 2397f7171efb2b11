"""What the command and the context manager share: from the options of a capture to its outcome."""

import contextlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xladiff import __version__
from xladiff.base.errors import BadInput, clip
from xladiff.cases.capture import Captured, filling, read_capture
from xladiff.hook.plan import DEFAULT_DISK_LIMIT, Choice, Plan


def choice_of(
    names: Sequence[str], calls: int | None, steps: Iterable[int | str], one_op: bool, stop_at_nan: bool
) -> Choice:
    ranges = [_range(word) for step in steps for word in str(step).split(",")]
    ranges += [] if calls is None else [(0, calls - 1)]
    choice = Choice(tuple(names), tuple(ranges), one_op, stop_at_nan)
    return choice if ranges or stop_at_nan else replace(choice, steps=Choice().steps)


def _range(word: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*([0-9]{1,15})(?:(?:-|\.\.)([0-9]{1,15}))?\s*", word)
    if found is None or int(found[2] or found[1]) < int(found[1]):
        raise BadInput(f"a step is a number from 0 up, or a range as in 100-109, not {clip(word)!r}")
    return int(found[1]), int(found[2] or found[1])


@dataclass(frozen=True)
class Capturing:
    plan: Plan
    folder: Path
    earlier: Captured | None


@contextlib.contextmanager
def capturing(
    folder: Path | None, against: Path | None, choice: Choice, disk_limit: int | None, force: bool = False
) -> Iterator[Capturing]:
    """With no folder, the calls are kept only until the block ends."""
    if folder is None and against is None:
        raise BadInput("capture needs a folder to write, or a capture to compare with")
    earlier = None if against is None else read_capture(against)
    if earlier is not None:
        earlier = _narrowed(earlier, choice)
        choice = earlier.choice
        if folder is not None and folder.resolve() == earlier.folder.resolve():
            raise BadInput(f"{folder} is the capture to compare with", "choose a new folder")
    with contextlib.ExitStack() as stack:
        linked = str(earlier.folder.resolve()) if earlier and folder is None else ""
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="xladiff-capture-")))
        plan = Plan(str(folder.absolute()), choice, disk_limit or DEFAULT_DISK_LIMIT, __version__, linked)
        stack.enter_context(filling(plan, folder, force))
        yield Capturing(plan, folder, earlier)


def _narrowed(earlier: Captured, choice: Choice) -> Captured:
    """Calls can be matched only if both runs choose them alike."""
    if replace(choice, names=()) not in (Choice(), replace(earlier.choice, names=())):
        raise BadInput(f"the steps to compare are those that {earlier.folder} holds", "choose only by name")
    if not choice.names:
        return earlier
    calls = tuple(call for call in earlier.calls if choice.has_name(call.function))
    return Captured(earlier.folder, replace(earlier.choice, names=choice.names), calls)
