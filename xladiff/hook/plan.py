"""Which calls to keep, and where."""

import fnmatch
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

DEFAULT_CALLS = 3
DEFAULT_DISK_LIMIT = 8 << 30


@dataclass(frozen=True)
class Choice:
    """A program's calls are its steps, which count from 0."""

    names: tuple[str, ...] = ()  # patterns; none means every function
    steps: tuple[tuple[int, int], ...] = ((0, DEFAULT_CALLS - 1),)  # the first and last of each range
    one_op: bool = False
    stop_at_nan: bool = False

    @staticmethod
    def of(fields: Mapping[str, Any]) -> "Choice":
        """From JSON."""
        steps = tuple((int(first), int(last)) for first, last in fields["steps"])
        return Choice(tuple(map(str, fields["names"])), steps, fields["one_op"], fields["stop_at_nan"])

    def has_name(self, function: str) -> bool:
        return not self.names or any(fnmatch.fnmatchcase(function, pattern) for pattern in self.names)

    def has_step(self, step: int) -> bool:
        return any(first <= step <= last for first, last in self.steps)

    @property
    def last_step(self) -> int:
        return max((last for _, last in self.steps), default=-1)


@dataclass(frozen=True)
class Plan:
    folder: str
    choice: Choice
    disk_limit: int
    version: str  # of xladiff
    earlier: str = ""  # a capture whose arrays are linked to, and not stored again

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Plan":
        fields = json.loads(text)
        return Plan(**fields | {"choice": Choice.of(fields["choice"])})
