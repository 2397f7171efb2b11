"""Which calls to keep, and where."""

import fnmatch
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

DEFAULT_CALLS = 3
DEFAULT_DISK_LIMIT = 8 << 30
SCRATCH_FOLDER = ".unfinished"
LOG_IS_WHOLE = "whole"  # a file in the scratch folder, which goes when a line cannot be written
# In the scratch folder of a run that is compared under a tolerance: the earlier capture's programs.
EARLIER_PROGRAMS = "earlier.json"
# Of a program that has changed, such a run keeps this many calls to be judged, and the last.
MOST_JUDGED_CALLS = 100


@dataclass(frozen=True)
class CallChoice:
    """A program's calls are its steps, which count from 0."""

    names: tuple[str, ...] = ()  # patterns; none means every function
    steps: tuple[tuple[int, int], ...] = ((0, DEFAULT_CALLS - 1),)  # the first and last of each range
    one_op: bool = False
    stop_at_nan: bool = False

    @staticmethod
    def of(fields: Mapping[str, Any]) -> "CallChoice":
        """From JSON."""
        steps = tuple((int(first), int(last)) for first, last in fields["steps"])
        return CallChoice(tuple(map(str, fields["names"])), steps, fields["one_op"], fields["stop_at_nan"])

    def has_name(self, function: str) -> bool:
        return not self.names or any(fnmatch.fnmatchcase(function, pattern) for pattern in self.names)

    def has_step(self, step: int) -> bool:
        return any(first <= step <= last for first, last in self.steps)


@dataclass(frozen=True)
class Plan:
    folder: str
    choice: CallChoice
    disk_limit: int
    version: str  # of xladiff
    earlier: str = ""  # a capture whose arrays are linked to, and not stored again
    with_hashes: bool = False  # whether chosen calls are also hashed as format 1 has them

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Plan":
        fields = json.loads(text)
        return Plan(**fields | {"choice": CallChoice.of(fields["choice"])})
