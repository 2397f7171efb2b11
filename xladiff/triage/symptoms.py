"""The way in which a testcase fails, so that a search can tell whether another fails the same way."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from xladiff.compare.outputs import mismatch_mask
from xladiff.compare.tolerance import EXACT, NAN_PAYLOAD, SIGNED_ZERO, Tolerance
from xladiff.errors import CompileError, Crash, Timeout, Unsupported, XladiffError
from xladiff.graph.editing import cone, count_ops
from xladiff.graph.ir import Op, Value
from xladiff.graph.ops import is_elementwise
from xladiff.graph.testcase import Testcase
from xladiff.reference import Liberty
from xladiff.triage.causes import Cause, Diagnosis
from xladiff.triage.float_models import habits_for
from xladiff.triage.noise import Noise
from xladiff.triage.runner import Compute, Runner, Truth
from xladiff.values.types import Array, TensorType

REPEATS = 5
_MOST_OPS_FOR_HABITS = 40
_ELEMENTS_LOOKED_AT = 4
# A search may drop these, but must not bring them in.
_PERILS = frozenset({Liberty.OPEN, Liberty.WRAPPING, Liberty.NAN, Liberty.SUBNORMAL})
_BLURRED = Tolerance(allow=(NAN_PAYLOAD, SIGNED_ZERO))


class Grade(IntEnum):
    SLIGHT = 1  # rounding could account for it
    OPEN = 2  # it could not, but the spec leaves something on the way open
    GROSS = 3  # it could not
    FIRM = 4  # the spec allows no other bits


@dataclass(frozen=True)
class Symptom:
    grade: Grade
    proof: Diagnosis | None = None
    liberties: frozenset[Liberty] = frozenset()
    output: int = 0
    mask: Array | None = None  # the elements of that output that show it
    signature: str = ""  # of a failure that has no bits

    @property
    def cause(self) -> Cause | None:
        return self.proof.cause if self.proof else None

    def continues(self, earlier: "Symptom") -> bool:
        if earlier.signature or self.signature:
            return self.signature == earlier.signature
        if (self.liberties - earlier.liberties) & _PERILS and self.grade is not Grade.FIRM:
            return False
        if earlier.cause is not None:
            return self.cause == earlier.cause
        # Cutting up a program that is only rounded otherwise could wake a fault that was never the user's.
        if earlier.grade is Grade.SLIGHT:
            return self.grade is Grade.SLIGHT or self.cause is not None
        return self.grade >= earlier.grade


@dataclass(frozen=True)
class Observation:
    testcase: Testcase
    symptom: Symptom
    truth: Truth | None
    actual: tuple[Array, ...] = ()
    known: Mapping[Value, Array] = field(default_factory=dict)  # the right values inside main, where known


def observe(
    runner: Runner, testcase: Testcase, repeat: int = 2, needs_truth: bool = True
) -> Observation | None:
    """None if the testcase does not fail, or if nothing can say that it does."""
    known: dict[Value, Array] = {}
    try:
        program = runner.load(testcase)
    except XladiffError:
        return None
    try:
        truth: Truth | None = runner.truth(testcase, seen=known)
    except Unsupported:
        if needs_truth:
            return None
        truth = None
    try:
        run = runner.run_program(program, testcase.inputs, runner.backend, repeat)
    except (CompileError, Crash, Timeout) as error:
        return Observation(testcase, _of_failure(error), truth, known=known)
    except XladiffError:
        return None
    symptom = None
    if run.other_outputs is not None:
        symptom = _of_instability(runner, testcase, truth, run.outputs, run.other_outputs)
    elif truth is not None:
        symptom = of_outputs(runner, testcase, truth, run.outputs)
    return None if symptom is None else Observation(testcase, symptom, truth, run.outputs, known)


def _of_failure(error: XladiffError) -> Symptom:
    if isinstance(error, Timeout):
        proof, words = Diagnosis(Cause.HANG, (error.message,)), error.message.partition(" after ")[0]
    else:
        proof, words = Diagnosis(Cause.CRASH, (error.message,)), error.message
    return Symptom(Grade.FIRM, proof, signature=signature_of(words))


def signature_of(message: str) -> str:
    """What stays of a compiler's last words when shapes, types and names change."""
    places = list(re.finditer(r"\w+\.(?:cc|cpp|h):[0-9]+[\])]?", message))[:2]
    head = f"{message.partition(':')[0]} at {places[-1][0].rstrip('])')}: " if places else ""
    rest = (
        message[places[-1].end() :].replace("Check failed: computation->Accept(this) is OK (", "")
        if places
        else message
    )
    general = re.sub(r"\w+\[[0-9,]*\](\{[^}]*\})?|tensor<[^>]*>|%[\w.-]+|\w*[0-9][\w.]*", "_", rest)
    return head + " ".join(re.split(r"[(={]", general)[0].split()[: 4 if places else 16])


def _of_instability(
    runner: Runner, testcase: Testcase, truth: Truth | None, first: Sequence[Array], second: Sequence[Array]
) -> Symptom:
    """Wrong code often reads stale memory too. What it gets wrong in every run comes first."""
    masks = [mismatch_mask(*pair) for pair in zip(first, second, strict=True)]
    if truth is not None and list(map(TensorType.of, first)) == list(map(TensorType.of, truth.outputs)):
        steady = of_outputs(runner, testcase, truth, list(map(np.where, masks, truth.outputs, first)))
        if steady is not None and steady.grade is Grade.FIRM:
            return steady
    output = next(index for index, mask in enumerate(masks) if mask.any())
    proof = Diagnosis(Cause.NONDETERMINISM, ("one executable gave other bits on the same inputs",))
    return Symptom(Grade.FIRM, proof, output=output, mask=masks[output], signature="nondeterministic")


def of_outputs(
    runner: Runner, testcase: Testcase, truth: Truth, actual: Sequence[Array], always_try_habits: bool = False
) -> Symptom | None:
    """The gravest symptom among the outputs. It runs nothing on the backend."""
    if list(map(TensorType.of, actual)) != list(map(TensorType.of, truth.outputs)):
        proof = Diagnosis(Cause.MISCOMPILE, ("the outputs do not have the types that the function returns",))
        return Symptom(Grade.FIRM, proof, signature="other types")
    masks = {i: mismatch_mask(actual[i], right, runner.tolerance) for i, right in enumerate(truth.outputs)}
    failing = {output: mask for output, mask in masks.items() if mask.any()}
    for output, mask in failing.items():
        if not truth.liberties_behind(testcase, output):
            return Symptom(Grade.FIRM, output=output, mask=mask)
    if not failing:
        return None
    with np.errstate(all="ignore"), contextlib.suppress(Unsupported):
        noise = Noise(runner, testcase, truth)
        beyond = {output: mask & noise.beyond(output, actual[output]) for output, mask in failing.items()}
        gross = [output for output, mask in beyond.items() if mask.any()]
        output = min(gross or failing, key=lambda at: Liberty.OPEN in truth.liberties_behind(testcase, at))
        mask, small = (
            beyond[output] if gross else failing[output],
            count_ops(testcase.graph) <= _MOST_OPS_FOR_HABITS,
        )
        focused = list(_liberties_at(runner, testcase, output, mask)) if small else []
        if firm := [element for element, taken in focused if not taken]:
            return Symptom(Grade.FIRM, output=output, mask=firm[0])
        liberties = frozenset[Liberty]().union(*(taken for _, taken in focused))
        liberties = liberties or truth.liberties_behind(testcase, output)
        grade = Grade.SLIGHT if not gross else Grade.OPEN if Liberty.OPEN in liberties else Grade.GROSS
        proved = _prove(runner, testcase, truth, actual, output, mask) if small or always_try_habits else None
        return Symptom(grade, proved, liberties, output, mask)
    return None


def _liberties_at(
    runner: Runner, testcase: Testcase, output: int, mask: Array
) -> Iterator[tuple[Array, frozenset[Liberty]]]:
    """For elementwise ops, the liberties that single failing elements take, whatever the others hold."""
    ops = cone(testcase.main, testcase.main.returns[output])
    if not all(is_elementwise(op) or all(value.type.size == 1 for value in op.operands) for op in ops):
        return
    for position in np.flatnonzero(mask)[:_ELEMENTS_LOOKED_AT].tolist():

        def focus(op: Op, operands: Sequence[Array], compute: Compute, at: int = position) -> Sequence[Array]:
            copies = [np.broadcast_to(x.flat[at], x.shape) if x.shape == mask.shape else x for x in operands]
            return compute(copies if is_elementwise(op) else operands)

        element = (np.arange(mask.size) == position).reshape(mask.shape)
        yield element, runner.truth(testcase, focus).liberties_behind(testcase, output)


def _prove(
    runner: Runner, testcase: Testcase, truth: Truth, actual: Sequence[Array], output: int, mask: Array
) -> Diagnosis | None:
    def matches(other: Sequence[Array], tolerance: Tolerance = _BLURRED, where: Array = mask) -> bool:
        return not (mismatch_mask(actual[output], other[output], tolerance) & where).any()

    if matches(truth.outputs, Tolerance(allow=(NAN_PAYLOAD,))):
        return Diagnosis(
            Cause.NAN_HANDLING, ("it passes once NaNs count as equal: only sign or payload differs",)
        )
    if matches(truth.outputs):
        return Diagnosis(Cause.SIGNED_ZERO, ("it passes once -0 counts as +0",))
    everywhere = np.ones_like(mask)
    for habit in habits_for(runner, testcase, truth.liberties_behind(testcase, output)):
        try:
            modelled = habit.outputs()
        except (Unsupported, ValueError):  # such as a bitcast of a type that the model changed
            continue
        # An error of one unit matches a model by chance, unless the model is right where there is none too.
        is_chancy = (
            habit.cause is not Cause.SUBNORMAL_FLUSH
            and not mismatch_mask(actual[output], truth.outputs[output], Tolerance(ulp=2)).any()
        )
        if matches(modelled, where=everywhere if is_chancy else mask):
            how = "these very bits" if matches(modelled, EXACT) else "these values"
            return Diagnosis(habit.cause, (f"evaluation with {habit.description} gives {how}",))
    return None
