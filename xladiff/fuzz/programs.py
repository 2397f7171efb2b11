"""Where a campaign's programs come from. Each is a function of the seed and its number alone."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from xladiff.base import BadInput, XladiffError
from xladiff.cases import discover
from xladiff.checking import prepare
from xladiff.fuzz.generator import Mode, Sample, Steering, generate, mutate
from xladiff.model import Case, Testcase
from xladiff.runtime import Session
from xladiff.sharding import unsharded

_PARENTS_TRIED = 200
_STRIDE = 7919  # a prime, so that the attempts spread over all parents


@dataclass(frozen=True)
class Programs:
    """The programs of a campaign: new ones, or with `parents` mutations of those."""

    seed: int
    steering: Steering
    parents: Sequence[Testcase] = ()

    def make(self, mode: Mode, index: int, draw: int = 0) -> Sample:
        if not self.parents:
            return generate(self.seed, index, self.steering, mode, draw)
        first = draw * _PARENTS_TRIED
        for attempt in range(first, first + min(_PARENTS_TRIED, 4 * len(self.parents))):
            parent = self.parents[(index + self.seed + attempt * _STRIDE) % len(self.parents)]
            with contextlib.suppress(XladiffError):
                sample = mutate(parent, self.seed + attempt, index, self.steering, mode)
                if sample is not None:
                    return sample
        raise BadInput(f"none of the cases can be mutated into a program for --mode {mode}")


def read_parents(session: Session, paths: Sequence[Path]) -> list[Testcase]:
    def read(case: Case) -> Testcase | None:
        try:
            prepared = prepare(session, case)
            return Testcase(unsharded(session.reader().as_graph(prepared.program)), prepared.inputs)
        except XladiffError:
            return None

    cases = [case for case in discover(paths) if isinstance(case, Case)]
    parents = [parent for parent in session.map(read, cases) if parent is not None]
    if not parents:
        raise BadInput(f"there is no case to mutate in {', '.join(map(str, paths))}")
    return parents
