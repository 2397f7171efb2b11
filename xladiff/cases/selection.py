"""Choosing among cases: by name and tag, by what their programs hold, and by shard."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from xladiff.base import ALL_ELEMENTS, BadInput, Element, XladiffError, clip, element_named
from xladiff.model import BrokenCase, Case, Program
from xladiff.runtime import Session

Role = Literal["input", "output", "any"]


def elements_named(name: str) -> frozenset[Element]:
    """Returns the one type of that name, or all of a family such as fp8."""
    family = {"fp8": "f8", "f8": "f8", "float8": "f8", "fp4": "f4", "complex": "complex"}.get(name.lower())
    if family is not None:
        return frozenset(element for element in ALL_ELEMENTS if element.name.startswith(family))
    return frozenset([element_named(name)])


def parse_shard(text: str) -> tuple[int, int]:
    shard = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())
    if shard is None or not 1 <= int(shard[1]) <= int(shard[2]):
        raise BadInput(f"--shard takes I/N with I from 1 to N, not {clip(text)!r}")
    return int(shard[1]), int(shard[2])


@dataclass(frozen=True)
class Selection:
    """A case must pass every filter that is set, and any one value of a filter will do."""

    names: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    elements: frozenset[Element] = frozenset()
    role: Role = "any"
    shard: tuple[int, int] = (1, 1)

    @property
    def filters(self) -> dict[str, list[str]]:
        """The filters that are set, as JSON. A later sweep compares them with its own."""
        types = [f"{element.name} {self.role}" for element in self.elements]
        named = {"names": self.names, "tags": self.tags, "ops": self.ops, "types": types}
        return {key: sorted(map(str.lower, values)) for key, values in named.items() if values}

    def apply(self, session: Session, found: Sequence[Case | BrokenCase]) -> list[Case | BrokenCase]:
        """A case that cannot be read is kept unless its name rules it out: it might have matched."""
        chosen = [case for case in found if self._has_name(case.name) and self._has_tag(case)]
        if self.ops or self.elements:
            kept = session.map(lambda case: self._program_matches(session, case), chosen)
            chosen = [case for case, keep in zip(chosen, kept, strict=True) if keep]
        return chosen[self.shard[0] - 1 :: self.shard[1]]

    def _has_name(self, name: str) -> bool:
        name = name.lower()
        return not self.names or any(
            part in name or fnmatch.fnmatchcase(name, f"*{part}*") for part in map(str.lower, self.names)
        )

    def _has_tag(self, case: Case | BrokenCase) -> bool:
        if not self.tags or isinstance(case, BrokenCase):
            return True
        return not set(map(str.lower, self.tags)).isdisjoint(map(str.lower, case.tags))

    def _program_matches(self, session: Session, case: Case | BrokenCase) -> bool:
        if isinstance(case, BrokenCase):
            return True
        try:
            program = session.load(case.source)
        except XladiffError:
            return True
        return self._has_op(program) and self._has_element(program)

    def _has_op(self, program: Program) -> bool:
        known = {spelling for name in program.ops for spelling in (name, name.partition(".")[2])}
        return not self.ops or not known.isdisjoint(map(str.lower, self.ops))

    def _has_element(self, program: Program) -> bool:
        types = {"input": program.inputs, "output": program.outputs, "any": program.inputs + program.outputs}
        return not self.elements or any(type.element in self.elements for type in types[self.role])
