"""A sum in a narrow accumulator can be as far off as one that drops a term. Small whole numbers tell."""

from dataclasses import replace

import numpy as np

from xladiff.auditing.findings import Finding
from xladiff.auditing.runner import Runner
from xladiff.base.compare.outputs import mismatch_mask
from xladiff.base.compare.tolerance import ANY_NAN_OR_ZERO
from xladiff.base.values.types import Array
from xladiff.model.testcase import Testcase
from xladiff.ops.definition import Role
from xladiff.ops.float_model import BF16_DIGITS
from xladiff.ops.precision import widen
from xladiff.ops.registry import definition
from xladiff.oracle import FloatModel, Rounding, evaluate, judge_op
from xladiff.oracle.causes import Cause

# A sum of this many random signs stays far below 256, up to which bf16 holds every whole number.
_MOST_TERMS = 2048


def retried(runner: Runner, fault: Finding) -> Finding:
    """A miscompile of a float sum is `reduced-precision` if the op is exact where no accumulator rounds."""
    if fault.cause is not Cause.MISCOMPILE or fault.excerpt is None or not np.isfinite(fault.error):
        return fault
    op = fault.excerpt.main.ops[-1]
    if (
        definition(op).role not in (Role.CONTRACTION, Role.COMBINING)
        or op.results[0].type.element.kind != "float"
    ):
        return fault
    alone, tame, right, terms = runner.in_worker(_variants, fault.excerpt)
    outputs = runner.outputs(tame)
    if outputs is None:
        return fault
    if any(mismatch_mask(*pair, ANY_NAN_OR_ZERO).any() for pair in zip(outputs, right, strict=True)):
        return replace(
            fault, evidence=f"{fault.evidence}; it is wrong on small whole numbers too, which no sum rounds"
        )
    # Alone it may be right on any numbers, and then the experiment has shown nothing.
    outputs = runner.outputs(alone) if terms > 1 and fault.error <= terms * 2.0**-BF16_DIGITS else None
    if outputs is None or not runner.in_worker(_is_beyond, alone, outputs, runner.model(alone)):
        return fault
    evidence = "it is exact on small whole numbers, and off by what a narrower accumulator loses on others"
    return replace(fault, cause=Cause.REDUCED_PRECISION, evidence=evidence)


def _variants(excerpt: Testcase) -> tuple[Testcase, Testcase, tuple[Array, ...], float]:
    """The last op alone, the same on ones with random signs, its outputs then, and its number of terms."""
    known = evaluate(excerpt.graph, excerpt.inputs, track_freedoms=False).values
    alone, rng = excerpt.rebuilt(excerpt.main.ops[-1:], excerpt.main.returns, known), np.random.default_rng(0)

    def filled(choices: list[float], chances: list[float]) -> Testcase:
        inputs = (
            rng.choice(np.array(choices, x.dtype), x.shape, p=chances)
            if x.ndim and value.type.element.kind == "float"
            else x
            for x, value in zip(alone.inputs, alone.main.arguments, strict=True)
        )
        return replace(alone, inputs=tuple(inputs))

    def outputs(testcase: Testcase) -> tuple[Array, ...]:
        return evaluate(testcase.graph, testcase.inputs, track_freedoms=False).outputs

    terms = float(np.abs(widen(outputs(filled([1], [1]))[0])).max(initial=1))
    density = min(1, _MOST_TERMS / terms)
    tame = filled([-1, 0, 1], [density / 2, 1 - density, density / 2])
    return alone, tame, outputs(tame), terms


def _is_beyond(alone: Testcase, outputs: tuple[Array, ...], model: FloatModel) -> bool:
    op, given = alone.main.ops[-1], dict(zip(alone.main.arguments, alone.inputs, strict=True))
    found = judge_op(op, [given[v] for v in op.operands], outputs, model, alone.graph.functions, outer=given)
    return found.rounding is Rounding.BEYOND
