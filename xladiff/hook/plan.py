"""Which calls a capture keeps, and where. The command hands this to the hook as JSON."""

import fnmatch
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from .calls import Call, CapturedProgram

DEFAULT_CALLS = 3
DEFAULT_DISK_LIMIT = 8 << 30
MOST_JUDGED_CALLS = 100  # see `EarlierPrograms`
SCRATCH_FOLDER = ".unfinished"
LOG_IS_WHOLE = f"{SCRATCH_FOLDER}/whole"  # this file is removed when a line of the log cannot be written
EARLIER_PROGRAMS = f"{SCRATCH_FOLDER}/earlier.json"


@dataclass(frozen=True)
class CallChoice:
    """Which calls to keep. The calls of a program are its steps, which count from 0."""

    names: tuple[str, ...] = ()  # patterns for the names of functions; with none, every function is chosen
    steps: tuple[tuple[int, int], ...] = ((0, DEFAULT_CALLS - 1),)  # the first and last of each range
    one_op: bool = False  # whether jax's helpers count as the command's own functions
    stop_at_nan: bool = False

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> "CallChoice":
        steps = tuple((int(first), int(last)) for first, last in fields["steps"])
        return CallChoice(tuple(map(str, fields["names"])), steps, fields["one_op"], fields["stop_at_nan"])

    def has_name(self, function: str) -> bool:
        return not self.names or any(fnmatch.fnmatchcase(function, pattern) for pattern in self.names)

    def has_step(self, step: int) -> bool:
        return any(first <= step <= last for first, last in self.steps)

    def may_keep_from(self, step: int) -> bool:
        """Whether this step or a later one may be kept."""
        return self.stop_at_nan or any(step <= last for _, last in self.steps)


@dataclass(frozen=True)
class EarlierPrograms:
    """The programs of the capture that this run is compared with, given only where a difference may pass.

    Checksums cannot tell a small difference from a large one. So of a program that has changed, this run also
    keeps the first `MOST_JUDGED_CALLS` calls and the last, to be judged by their values.
    """

    machine_codes: list[str]
    last_steps: dict[str, list[int]]  # for each function, the last step of each of its programs

    @staticmethod
    def of(calls: Sequence[Call]) -> "EarlierPrograms":
        last_steps: dict[str, list[int]] = {}
        for program, step in {call.program: call.step for call in calls}.items():
            last_steps.setdefault(program.function, []).append(step)
        return EarlierPrograms(list({call.program.machine_code for call in calls}), last_steps)

    def widened(self, choice: CallChoice, program: CapturedProgram) -> CallChoice:
        if program.machine_code in self.machine_codes:
            return choice
        last_steps = [(step, step) for step in self.last_steps.get(program.function, ())]
        return replace(choice, steps=(*choice.steps, (0, MOST_JUDGED_CALLS - 1), *last_steps))


@dataclass(frozen=True)
class Plan:
    folder: str
    choice: CallChoice
    disk_limit: int
    version: str  # of xladiff
    earlier: str = ""  # the folder of a capture whose arrays are linked to, instead of being stored again
    with_hashes: bool = False  # whether chosen calls also get the hashes that format 1 has

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Plan":
        fields = json.loads(text)
        return Plan(**fields | {"choice": CallChoice.from_json(fields["choice"])})
