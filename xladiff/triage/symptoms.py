"""The way in which a testcase fails, so that a search can tell whether another fails the same way."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.auditing.runner import Runner
from xladiff.base.compare.outputs import identical, mismatch_mask
from xladiff.base.errors import CompileError, Crash, Timeout, Unsupported, XladiffError
from xladiff.base.values.types import Array, TensorType
from xladiff.ir.graph import Value
from xladiff.model.run import Run
from xladiff.model.testcase import Testcase
from xladiff.oracle import Rounding, evaluate
from xladiff.oracle.causes import Cause, Diagnosis
from xladiff.sharding.unsharding import unsharded
from xladiff.triage.diagnose import MOST_STEPS, Symptom, symptom_of
from xladiff.triage.replication_check import check_replication

REPEATS = 5


@dataclass(frozen=True)
class Truth:
    """What the reference gives."""

    outputs: tuple[Array, ...]
    values: Mapping[Value, Array]  # of main


@dataclass(frozen=True)
class Observation:
    testcase: Testcase
    symptom: Symptom
    truth: Truth | None
    actual: tuple[Array, ...] = ()

    @property
    def known(self) -> Mapping[Value, Array]:
        return (
            self.truth.values
            if self.truth
            else dict(zip(self.testcase.main.arguments, self.testcase.inputs, strict=True))
        )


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
            return Observation(testcase, _of_failure(error), truth)
        symptom, actual = of_run(runner, testcase, truth, run)
        if symptom is not None:
            check_replication(
                runner, testcase
            )  # a search must not take a psum away, and then blame the compiler
            return Observation(testcase, symptom, truth, actual)
    return None


def truth_of(runner: Runner, testcase: Testcase) -> Truth | None:
    values = [value for op in testcase.main.ops for value in op.results]
    try:
        outputs, arrays = runner.in_worker(_evaluated, testcase, values)
    except (Unsupported, Timeout):
        return None
    given = zip((*testcase.main.arguments, *values), (*testcase.inputs, *arrays), strict=True)
    return Truth(outputs, {value: array for value, array in given if array is not None})


def _evaluated(testcase: Testcase, values: Sequence[Value]) -> tuple[tuple[Array, ...], list[Array | None]]:
    found = evaluate(unsharded(testcase.graph), testcase.inputs, max_steps=MOST_STEPS, track_freedoms=False)
    return found.outputs, [found.values.get(value) for value in values]


def of_run(
    runner: Runner, testcase: Testcase, truth: Truth | None, run: Run
) -> tuple[Symptom | None, tuple[Array, ...]]:
    """Also gives the outputs that show the symptom."""

    def of(outputs: Sequence[Array]) -> Symptom | None:
        if truth is None or identical(outputs, truth.outputs):
            return None
        if list(map(TensorType.of, outputs)) != list(map(TensorType.of, truth.outputs)):
            proof = Diagnosis(
                Cause.MISCOMPILE, ("the outputs do not have the types that the function returns",)
            )
            return Symptom(Rounding.BEYOND, proof, signature="other types")
        return runner.in_worker(symptom_of, testcase, outputs, runner.model(testcase), runner.tolerance)

    if run.other_outputs is None:
        return of(run.outputs), run.outputs
    if run.disagreement is not None:
        return (
            (found, run.outputs) if (found := of(run.outputs)) else (of(run.other_outputs), run.other_outputs)
        )
    # Wrong code often reads stale memory too. What it gets wrong in every run comes first.
    masks = [mismatch_mask(*pair) for pair in zip(run.outputs, run.other_outputs, strict=True)]
    if truth is not None and list(map(TensorType.of, run.outputs)) == list(map(TensorType.of, truth.outputs)):
        steady = of(list(map(np.where, masks, truth.outputs, run.outputs)))
        if steady is not None and steady.cause is Cause.MISCOMPILE:
            return steady, run.outputs
    output = next(index for index, mask in enumerate(masks) if mask.any())
    proof = Diagnosis(Cause.NONDETERMINISM, ("one executable gave other bits on the same inputs",))
    return Symptom(Rounding.UNKNOWN, proof, output, masks[output], "nondeterministic"), run.outputs


def _of_failure(error: XladiffError) -> Symptom:
    cause = Cause.HANG if isinstance(error, Timeout) else Cause.CRASH
    words = error.message.partition(" after ")[0] if cause is Cause.HANG else error.message
    return Symptom(Rounding.UNKNOWN, Diagnosis(cause, (error.message,)), signature=signature_of(words))


def signature_of(message: str) -> str:
    """What stays of a compiler's crash message when shapes, types and names change."""
    places = list(re.finditer(r"\w+\.(?:cc|cpp|h):[0-9]+[\])]?", message))[:2]
    head = f"{message.partition(':')[0]} at {places[-1][0].rstrip('])')}: " if places else ""
    rest = (
        message[places[-1].end() :].replace("Check failed: computation->Accept(this) is OK (", "")
        if places
        else message
    )
    general = re.sub(r"\w+\[[0-9,]*\](\{[^}]*\})?|tensor<[^>]*>|%[\w.-]+|\w*[0-9][\w.]*", "_", rest)
    return head + " ".join(re.split(r"[(={]", general)[0].split()[: 4 if places else 16])
