"""Tells a sum that is kept in too narrow a type from one that is wrong, such as by a dropped term.

Both errors can be equally large. But even a narrow sum is exact on small integers, so the op is run on those.
"""

from dataclasses import replace

import numpy as np

from xladiff.auditing.findings import Finding
from xladiff.auditing.runner import Runner
from xladiff.base import ANY_NAN_OR_ZERO, Array, Rounding, agree
from xladiff.model import Testcase
from xladiff.ops import BF16_DIGITS, FloatModel, Role, definition, widen
from xladiff.oracle import Cause, evaluate, judge_op, outputs_of

# A sum of this many random signs stays far below 256, up to which bf16 holds every whole number.
_MOST_TERMS = 2048


def with_accumulator_tested(runner: Runner, fault: Finding) -> Finding:
    """The fault, with the cause `reduced-precision` if it is a float sum that is exact on whole numbers."""
    if fault.cause is not Cause.MISCOMPILE or fault.excerpt is None or not np.isfinite(fault.error):
        return fault
    op = fault.excerpt.main.ops[-1]
    is_sum = definition(op).role in (Role.CONTRACTION, Role.COMBINING)
    if not is_sum or op.results[0].type.element.kind != "float":
        return fault
    alone, on_whole_numbers, right, terms = runner.in_worker(_experiments, fault.excerpt)
    if (outputs := runner.outputs(on_whole_numbers)) is None:
        return fault
    if not agree(outputs, right, ANY_NAN_OR_ZERO):
        evidence = f"{fault.evidence}; it is wrong on small whole numbers too, which no sum rounds"
        return replace(fault, evidence=evidence)
    if terms <= 1 or fault.error > terms * 2.0**-BF16_DIGITS:
        return fault
    # Without its neighbours the op may be right on any numbers, and then the experiment has shown nothing.
    outputs = runner.outputs(alone)
    if outputs is None or not runner.in_worker(_is_beyond, alone, outputs, runner.model(alone)):
        return fault
    evidence = "it is exact on small whole numbers, and off by what a narrower accumulator loses on others"
    return replace(fault, cause=Cause.REDUCED_PRECISION, evidence=evidence)


def _experiments(excerpt: Testcase) -> tuple[Testcase, Testcase, tuple[Array, ...], float]:
    """Returns the last op alone, that op on inputs of -1, 0 and 1, its outputs there, and its term count."""
    known = evaluate(excerpt.graph, excerpt.inputs, track_freedoms=False).values
    alone, rng = excerpt.rebuilt(excerpt.main.ops[-1:], excerpt.main.returns, known), np.random.default_rng(0)

    def filled(numbers: list[float], chances: list[float]) -> tuple[Array, ...]:
        inputs = list(alone.inputs)
        for at, (array, value) in enumerate(zip(inputs, alone.main.arguments, strict=True)):
            if array.ndim and value.type.element.kind == "float":
                inputs[at] = rng.choice(np.array(numbers, array.dtype), array.shape, p=chances)
        return tuple(inputs)

    terms = float(np.abs(widen(outputs_of(alone.graph, filled([1], [1]))[0])).max(initial=1))
    density = min(1, _MOST_TERMS / terms)
    signs = filled([-1, 0, 1], [density / 2, 1 - density, density / 2])
    return alone, replace(alone, inputs=signs), outputs_of(alone.graph, signs), terms


def _is_beyond(alone: Testcase, outputs: tuple[Array, ...], model: FloatModel) -> bool:
    op, given = alone.main.ops[-1], dict(zip(alone.main.arguments, alone.inputs, strict=True))
    found = judge_op(op, [given[v] for v in op.operands], outputs, model, alone.graph.functions, outer=given)
    return found.rounding is Rounding.BEYOND
