"""Running many programs in one compile, to pick out the few that go wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

from xladiff.compare.outputs import identical
from xladiff.errors import BadInput, CompileError, Crash, InternalError, Timeout, Unsupported
from xladiff.fuzz.generator import Sample
from xladiff.graph.editing import side_by_side
from xladiff.graph.testcase import Testcase
from xladiff.triage.runner import Runner


class Outcome(Enum):
    EXACT = auto()
    SUSPECT = auto()
    INVALID = auto()  # the generator's fault
    REJECTED = auto()  # the backend said that it cannot


@dataclass(frozen=True)
class Screened:
    outcome: Outcome
    testcase: Testcase  # for a fault that shows only in company, the whole pack
    failure: str = ""


def screen(runner: Runner, samples: Sequence[Sample]) -> list[Screened]:
    """One for each sample."""
    graph = side_by_side([sample.graph for sample in samples])
    pack = Testcase(graph, tuple(array for sample in samples for array in sample.inputs))
    try:
        outputs = iter(runner.run(pack).outputs)
    except (BadInput, CompileError, Crash, Timeout, Unsupported, InternalError) as error:
        own = Screened(_outcome_of(error), pack, error.message)
        if len(samples) == 1:
            return [own]
        halves = [each for half in _halves(samples) for each in screen(runner, half)]
        only_together = own.outcome is Outcome.SUSPECT and all(
            each.outcome is Outcome.EXACT for each in halves
        )
        return [own, *halves[1:]] if only_together else halves
    screened = []
    for sample in samples:
        if identical(list(islice(outputs, len(sample.expected))), sample.expected):
            screened.append(Screened(Outcome.EXACT, pack))
        else:
            (alone,) = screen(runner, [sample]) if len(samples) > 1 else [Screened(Outcome.SUSPECT, pack)]
            screened.append(alone if alone.outcome is Outcome.SUSPECT else Screened(Outcome.SUSPECT, pack))
    return screened


def _halves(samples: Sequence[Sample]) -> Iterator[Sequence[Sample]]:
    yield samples[: len(samples) // 2]
    yield samples[len(samples) // 2 :]


def _outcome_of(error: Exception) -> Outcome:
    """A compiler that says no has not gone wrong, unless it says that it failed a check of its own."""
    message = str(error)
    if isinstance(error, BadInput | InternalError):
        return Outcome.INVALID
    if isinstance(error, CompileError):
        return (
            Outcome.SUSPECT if "INTERNAL" in message and "nimplemented" not in message else Outcome.REJECTED
        )
    is_refusal = isinstance(error, Unsupported) or "UNIMPLEMENTED" in message
    return Outcome.REJECTED if is_refusal else Outcome.SUSPECT
