"""Running many programs in one compile, to pick out the few that go wrong."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice

from xladiff.auditing.runner import Runner
from xladiff.base.compare.outputs import identical
from xladiff.base.compare.tolerance import Rounding
from xladiff.base.errors import BadInput, CompileError, Crash, Timeout, Unsupported
from xladiff.base.values.types import Array, TensorType
from xladiff.checking.assessing import Effort, assess
from xladiff.fuzz.generator import Mode, Sample
from xladiff.ir.editing import inlined
from xladiff.model.program import Program
from xladiff.runtime.float_models import float_model


class Outcome(StrEnum):
    PASSED = "passed"
    SUSPECT = "suspect"
    UNJUDGED = "unjudged"  # rounding could be neither shown nor ruled out
    INVALID = "invalid"  # the generator's fault
    REJECTED = "rejected"  # the backend said that it cannot


@dataclass(frozen=True)
class Screened:
    outcome: Outcome
    sample: Sample  # for a fault that shows only in company, the whole pack
    failure: str = ""
    outputs: tuple[int, ...] = ()  # those that are wrong, where only some are known to be


def screen(runner: Runner, samples: Sequence[Sample], mode: Mode) -> list[Screened]:
    """One for each sample, though not in their order."""
    members, invalid = [], []
    for sample in samples:
        try:
            members.append((sample, runner.load(sample.testcase)))
        except BadInput as error:
            invalid.append(Screened(Outcome.INVALID, sample, error.message))
    return invalid + (_screen(runner, members, mode) if members else [])


def _screen(runner: Runner, members: Sequence[tuple[Sample, Program]], mode: Mode) -> list[Screened]:
    (samples, programs), is_alone = zip(*members, strict=True), len(members) == 1
    pack = programs[0] if is_alone else runner.session.reader(runner.backend).pack(programs)
    try:
        run = runner.run_program(pack, [array for each in samples for array in each.inputs], runner.backend)
    except (BadInput, CompileError, Crash, Timeout, Unsupported) as error:
        own = Screened(_outcome_of(error), samples[0], error.message)
        if is_alone:
            return [own]
        halves = members[: len(members) // 2], members[len(members) // 2 :]
        apart = [each for half in halves for each in _screen(runner, half, mode)]
        if own.outcome is Outcome.SUSPECT and not any(each.failure or each.outputs for each in apart):
            apart[0] = replace(own, sample=_joined(runner, pack, samples))
        return apart
    outputs, screened = iter(run.outputs), []
    for sample, program in members:
        found = _judged(runner, sample, program, list(islice(outputs, len(sample.expected))), mode)
        if found.outcome is Outcome.SUSPECT and not is_alone:
            (found,) = _screen(runner, [(sample, program)], mode)
            if found.outcome is not Outcome.SUSPECT:
                found = Screened(Outcome.SUSPECT, _joined(runner, pack, samples))
        elif run.other_outputs is not None and is_alone:
            found = replace(found, outcome=Outcome.SUSPECT)  # devices disagree
        screened.append(found)
    return screened


def _judged(
    runner: Runner, sample: Sample, program: Program, outputs: Sequence[Array], mode: Mode
) -> Screened:
    if identical(outputs, sample.expected):
        return Screened(Outcome.PASSED, sample)
    if list(map(TensorType.of, outputs)) != list(map(TensorType.of, sample.expected)):
        return Screened(Outcome.SUSPECT, sample)
    if mode is not Mode.FLOAT:
        pairs = enumerate(zip(outputs, sample.expected, strict=True))
        return Screened(
            Outcome.SUSPECT, sample, outputs=tuple(i for i, (a, b) in pairs if not identical([a], [b]))
        )
    model = float_model(runner.session, runner.backend, program)
    (assessment,) = assess(runner.session, program, sample.inputs, [(outputs, model)], Effort.UNASKED)
    if assessment.rounding is not Rounding.BEYOND:
        return Screened(
            Outcome.PASSED if assessment.rounding is Rounding.WITHIN else Outcome.UNJUDGED, sample
        )
    return Screened(
        Outcome.SUSPECT, sample, outputs=tuple(i for i, m in enumerate(assessment.beyond) if m.any())
    )


def _joined(runner: Runner, pack: Program, samples: Sequence[Sample]) -> Sample:
    inputs = tuple(array for sample in samples for array in sample.inputs)
    expected = tuple(array for sample in samples for array in sample.expected)
    return Sample(inlined(runner.session.reader(runner.backend).as_graph(pack)), inputs, expected)


def _outcome_of(error: Exception) -> Outcome:
    """A compiler that says no has not gone wrong, unless it says that it failed a check of its own."""
    message = str(error)
    if isinstance(error, BadInput):
        return Outcome.INVALID
    if isinstance(error, CompileError):
        is_own_check = re.search("INTERNAL|INVALID_ARGUMENT", message) and "nimplemented" not in message
        return Outcome.SUSPECT if is_own_check else Outcome.REJECTED
    is_refusal = isinstance(error, Unsupported) or "UNIMPLEMENTED" in message
    return Outcome.REJECTED if is_refusal else Outcome.SUSPECT
