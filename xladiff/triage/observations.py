"""Running a testcase on the backend and the reference, to see whether and how it fails."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing import Runner
from xladiff.base import (
    Array,
    CompileError,
    Crash,
    Rounding,
    TensorType,
    Timeout,
    Unsupported,
    XladiffError,
    identical,
    mismatch_mask,
)
from xladiff.ir import Value
from xladiff.model import Run, Testcase
from xladiff.oracle import Cause, Diagnosis, evaluate
from xladiff.sharding import unsharded
from xladiff.triage.replication_check import check_replication
from xladiff.triage.symptoms import MOST_STEPS, Symptom, symptom_of

REPEATS = 5  # runs of a program whose result may change from run to run


@dataclass(frozen=True)
class Truth:
    """What the reference gives for a testcase."""

    outputs: tuple[Array, ...]
    values: Mapping[Value, Array]  # the arguments and top-level results of main


@dataclass(frozen=True)
class Observation:
    """A testcase that was seen to fail."""

    testcase: Testcase
    symptom: Symptom
    truth: Truth | None  # None if the reference cannot evaluate it
    actual: tuple[Array, ...] = ()

    @property
    def known(self) -> Mapping[Value, Array]:
        """The values whose contents are known. Without the reference, these are only the arguments."""
        if self.truth:
            return self.truth.values
        return dict(zip(self.testcase.main.arguments, self.testcase.inputs, strict=True))

    @property
    def diagnosis(self) -> Diagnosis:
        unknown = Diagnosis(Cause.UNKNOWN, ("no experiment accounts for the difference",))
        return self.symptom.diagnosis or unknown


def observe(
    runner: Runner, testcase: Testcase, repeat: int = 2, needs_truth: bool = True
) -> Observation | None:
    """None if the testcase does not fail, or if nothing can say that it does."""
    with contextlib.suppress(XladiffError):
        program, truth = runner.load(testcase), truth_of(runner, testcase)
        if truth is None and needs_truth:
            return None
        try:
            run = runner.run_program(program, testcase.inputs, runner.backend, repeat)
        except (CompileError, Crash, Timeout) as error:
            return Observation(testcase, _symptom_of_error(error), truth)
        observation = observe_run(runner, testcase, truth, run)
        if observation is not None:
            # If the search removed a psum, unequal copies are the program's fault, and not the compiler's.
            check_replication(runner, testcase)
        return observation
    return None


def truth_of(runner: Runner, testcase: Testcase) -> Truth | None:
    """None if the reference cannot evaluate the testcase."""
    values = [value for op in testcase.main.ops for value in op.results]
    try:
        outputs, arrays = runner.in_worker(_evaluated, testcase, values)
    except (Unsupported, Timeout):
        return None
    given = zip((*testcase.main.arguments, *values), (*testcase.inputs, *arrays), strict=True)
    return Truth(outputs, {value: array for value, array in given if array is not None})


def _evaluated(testcase: Testcase, values: Sequence[Value]) -> tuple[tuple[Array, ...], list[Array | None]]:
    """The values come back as a list, since they are other objects in the worker."""
    found = evaluate(unsharded(testcase.graph), testcase.inputs, max_steps=MOST_STEPS, track_freedoms=False)
    return found.outputs, [found.values.get(value) for value in values]


def observe_run(runner: Runner, testcase: Testcase, truth: Truth | None, run: Run) -> Observation | None:
    """The failure that a finished run shows, if any."""

    def has_right_types(outputs: Sequence[Array]) -> bool:
        return truth is not None and [*map(TensorType.of, outputs)] == [*map(TensorType.of, truth.outputs)]

    def seen_in(outputs: tuple[Array, ...]) -> Observation | None:
        if truth is None or identical(outputs, truth.outputs):
            return None
        if not has_right_types(outputs):
            proof = Diagnosis(
                Cause.MISCOMPILE, ("the outputs do not have the types that the function returns",)
            )
            return Observation(
                testcase, Symptom(Rounding.BEYOND, proof, signature="other types"), truth, outputs
            )
        symptom = runner.in_worker(symptom_of, testcase, outputs, runner.model(testcase), runner.tolerance)
        return None if symptom is None else Observation(testcase, symptom, truth, outputs)

    if run.other_outputs is None:
        return seen_in(run.outputs)
    if run.disagreement is not None:  # between devices, of which either may be the wrong one
        return seen_in(run.outputs) or seen_in(run.other_outputs)
    # Wrong code often reads stale memory too. Elements that are wrong in every run are judged first.
    varying = [mismatch_mask(*pair) for pair in zip(run.outputs, run.other_outputs, strict=True)]
    if truth is not None and has_right_types(run.outputs):
        steady = seen_in(tuple(map(np.where, varying, truth.outputs, run.outputs)))
        if steady is not None and steady.symptom.cause is Cause.MISCOMPILE:
            return replace(steady, actual=run.outputs)
    output = next(index for index, mask in enumerate(varying) if mask.any())
    proof = Diagnosis(Cause.NONDETERMINISM, ("one executable gave other bits on the same inputs",))
    symptom = Symptom(Rounding.UNKNOWN, proof, output, varying[output], "nondeterministic")
    return Observation(testcase, symptom, truth, run.outputs)


def _symptom_of_error(error: XladiffError) -> Symptom:
    cause = Cause.HANG if isinstance(error, Timeout) else Cause.CRASH
    words = error.message.partition(" after ")[0] if cause is Cause.HANG else error.message
    return Symptom(Rounding.UNKNOWN, Diagnosis(cause, (error.message,)), signature=signature_of(words))


def signature_of(message: str) -> str:
    """What stays of a compiler's crash message when shapes, types and names change."""
    # Where a failed check is reported by another, the second place in the source is the telling one.
    places = list(re.finditer(r"\w+\.(?:cc|cpp|h):[0-9]+[\])]?", message))[:2]
    head, rest, most_words = "", message, 16
    if places:
        head = f"{message.partition(':')[0]} at {places[-1][0].rstrip('])')}: "
        rest = message[places[-1].end() :].replace("Check failed: computation->Accept(this) is OK (", "")
        most_words = 4
    general = re.sub(r"\w+\[[0-9,]*\](\{[^}]*\})?|tensor<[^>]*>|%[\w.-]+|\w*[0-9][\w.]*", "_", rest)
    return head + " ".join(re.split(r"[(={]", general)[0].split()[:most_words])
