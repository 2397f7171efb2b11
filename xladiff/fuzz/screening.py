"""Running many programs in one compile, to pick out the few that go wrong."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from xladiff.auditing import Runner
from xladiff.base import (
    Array,
    BadInput,
    CompileError,
    Crash,
    Rounding,
    TensorType,
    Timeout,
    Unsupported,
    identical,
)
from xladiff.checking import Effort, Pack, assess, run_packs
from xladiff.fuzz.generator import Mode, Sample
from xladiff.ir import inlined
from xladiff.model import BackendSpec, Program
from xladiff.runtime import float_model
from xladiff.triage import signature_of


class Outcome(StrEnum):
    PASSED = "passed"
    SUSPECT = "suspect"
    UNJUDGED = "unjudged"  # rounding could be neither shown nor ruled out
    INVALID = "invalid"  # the generator's fault
    REJECTED = "rejected"  # the backend says that it does not implement the program


@dataclass(frozen=True)
class Screened:
    """What one run of a sample showed."""

    runner: Runner
    mode: Mode
    sample: Sample  # the whole pack, for a fault that shows only there
    outcome: Outcome = Outcome.SUSPECT
    failure: str = ""  # the message of a crash or a refusal
    wrong_outputs: tuple[int, ...] = ()  # by index, where they are known

    @property
    def signature(self) -> str:
        return signature_of(self.failure)

    def rerun(self, sample: Sample | None = None, backend: BackendSpec | None = None) -> "Screened":
        """Run it again, or another sample in its place, or on another backend."""
        runner = replace(self.runner, backend=backend or self.runner.backend)
        return screen(runner, [sample or self.sample], self.mode)[0]


@dataclass(frozen=True, eq=False)
class _LoadedSample:
    sample: Sample
    program: Program

    @property
    def inputs(self) -> Sequence[Array]:
        return self.sample.inputs


def screen(runner: Runner, samples: Sequence[Sample], mode: Mode) -> list[Screened]:
    """A result for each sample, though not in their order. Whatever fails in a pack is run again alone."""
    members, invalid = [], []
    for sample in samples:
        try:
            members.append(_LoadedSample(sample, runner.load(sample)))
        except BadInput as error:
            invalid.append(Screened(runner, mode, sample, Outcome.INVALID, error.message))
    run = partial(runner.run_program, backend=runner.backend)
    packs = list(run_packs(runner.session, members, runner.backend, run))
    pack_of = {member: pack for pack in packs for member in pack.runs}
    results = {member: _screen_member(runner, member, pack_of.get(member), mode) for member in members}
    # A pack that crashes though none of its members fails is itself the suspect. The smallest come first.
    for pack in reversed(packs):
        is_explained = any(
            results[member].failure or results[member].wrong_outputs for member in pack.members
        )
        if pack.error and pack.program and _outcome_of(pack.error) is Outcome.SUSPECT and not is_explained:
            whole = Screened(runner, mode, _as_sample(runner, pack), failure=pack.error.message)
            results[pack.members[0]] = whole
    return [*invalid, *results.values()]


def _screen_member(
    runner: Runner, member: _LoadedSample, pack: Pack[_LoadedSample] | None, mode: Mode
) -> Screened:
    if pack is None:
        return _screen_alone(runner, member, mode)
    packed = _judged(runner, member, pack.runs[member].outputs, mode)
    if packed.outcome is not Outcome.SUSPECT:
        return packed
    alone = _screen_alone(runner, member, mode)
    return alone if alone.outcome is Outcome.SUSPECT else Screened(runner, mode, _as_sample(runner, pack))


def _screen_alone(runner: Runner, member: _LoadedSample, mode: Mode) -> Screened:
    try:
        run = runner.run_program(member.program, member.inputs, runner.backend)
    except (BadInput, CompileError, Crash, Timeout, Unsupported) as error:
        return Screened(runner, mode, member.sample, _outcome_of(error), error.message)
    screened = _judged(runner, member, run.outputs, mode)
    devices_disagree = run.other_outputs is not None
    return replace(screened, outcome=Outcome.SUSPECT) if devices_disagree else screened


def _judged(runner: Runner, member: _LoadedSample, outputs: Sequence[Array], mode: Mode) -> Screened:
    sample, program = member.sample, member.program
    suspect = Screened(runner, mode, sample)
    if identical(outputs, sample.expected):
        return replace(suspect, outcome=Outcome.PASSED)
    if list(map(TensorType.of, outputs)) != list(map(TensorType.of, sample.expected)):
        return suspect
    if mode is not Mode.FLOAT:
        wrong = [at for at, output in enumerate(outputs) if not identical([output], [sample.expected[at]])]
        return replace(suspect, wrong_outputs=tuple(wrong))
    model = float_model(runner.session, runner.backend, program)
    (assessment,) = assess(runner.session, program, sample.inputs, [(outputs, model)], Effort.UNASKED)
    if assessment.rounding is Rounding.BEYOND:
        wrong = [at for at, mask in enumerate(assessment.beyond) if mask.any()]
        return replace(suspect, wrong_outputs=tuple(wrong))
    is_rounding = assessment.rounding is Rounding.WITHIN
    return replace(suspect, outcome=Outcome.PASSED if is_rounding else Outcome.UNJUDGED)


def _as_sample(runner: Runner, pack: Pack[_LoadedSample]) -> Sample:
    assert pack.program is not None
    inputs = tuple(array for member in pack.members for array in member.inputs)
    expected = tuple(array for member in pack.members for array in member.sample.expected)
    return Sample(inlined(runner.testcase(pack.program, inputs).graph), inputs, expected)


def _outcome_of(error: Exception) -> Outcome:
    """A refusal to compile is no fault, unless the compiler says that it failed an internal check."""
    message = str(error)
    if isinstance(error, BadInput):
        return Outcome.INVALID
    if isinstance(error, CompileError):
        is_own_check = re.search("INTERNAL|INVALID_ARGUMENT", message) and "nimplemented" not in message
        return Outcome.SUSPECT if is_own_check else Outcome.REJECTED
    is_refusal = isinstance(error, Unsupported) or "UNIMPLEMENTED" in message
    return Outcome.REJECTED if is_refusal else Outcome.SUSPECT
