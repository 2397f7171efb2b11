"""Where a campaign's programs come from. Each is a function of the seed and its number alone."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from xladiff.errors import BadInput, XladiffError
from xladiff.execution.session import Session
from xladiff.frontends.discovery import discover
from xladiff.fuzz.generator import Sample, Steering, generate, mutate
from xladiff.graph.testcase import Testcase
from xladiff.judge.preparing import prepare
from xladiff.model.case import Case

_PARENTS_TRIED = 200


@dataclass(frozen=True)
class Programs:
    seed: int
    steering: Steering
    parents: Sequence[Testcase] = ()

    def make(self, index: int) -> Sample:
        if not self.parents:
            return generate(self.seed, index, self.steering)
        for attempt in range(min(_PARENTS_TRIED, 4 * len(self.parents))):
            parent = self.parents[(index + self.seed + attempt * 7919) % len(self.parents)]
            with contextlib.suppress(XladiffError):
                sample = mutate(parent.graph, parent.inputs, self.seed + attempt, index, self.steering)
                if sample is not None:
                    return sample
        raise BadInput("none of the cases can be mutated into a program with one right answer")


def read_parents(session: Session, paths: Sequence[Path]) -> list[Testcase]:
    def read(case: Case) -> Testcase | None:
        try:
            prepared = prepare(session, case)
            return Testcase(session.reader().as_graph(prepared.program), prepared.inputs)
        except XladiffError:
            return None

    parents = list(
        filter(None, session.map(read, [case for case in discover(paths) if isinstance(case, Case)]))
    )
    if not parents:
        raise BadInput(f"there is no case to mutate in {', '.join(map(str, paths))}")
    return parents
