"""How far the result of a region of scalars may be off, where the region is no plain sum or product."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from xladiff.base import Array
from xladiff.ir import Block, Op, callee
from xladiff.ops.combining.combiners import may_round, region_may_round
from xladiff.ops.elementwise.floats import library_limit
from xladiff.ops.precision import spacing, widen
from xladiff.ops.registry import definition
from xladiff.ops.step import Step


def allow_region_errors(
    step: Step,
    body: Block,
    results: Sequence[Array],
    recompute: Callable[[Step], Sequence[Array]],
    gain: float = 1,
) -> None:
    """Allow `gain` times the effect that the errors of the body's ops have on the results.

    For each op in turn, `recompute` gives the results again while that op errs by its limit.
    """
    if step.model is None or not region_may_round(body):
        return
    for chosen in filter(may_round, _ops_run(body, step.evaluator.functions)):
        moved = recompute(Step(step.evaluator.intercepted(_with_error(step, chosen)), step.op, step.outer))
        for at, (result, other) in enumerate(zip(results, moved, strict=True)):
            if body.returns[at].type.element.is_inexact:
                step.allow(gain * np.nan_to_num(np.abs(widen(other) - widen(result)), posinf=0), at)


def _ops_run(body: Block, functions: Mapping[str, Block]) -> list[Op]:
    """The ops of the body, and of the functions that it calls."""
    ops, seen = list(body.walk()), set()
    for op in ops:
        if (name := callee(op) or "") in functions and name not in seen:
            seen.add(name)
            ops += functions[name].walk()
    return ops


def _with_error(step: Step, chosen: Op) -> Callable[..., Sequence[Array]]:
    """An intercept that adds the largest lawful error to each result of the chosen op."""

    def intercept(
        op: Op, operands: Sequence[Array], compute: Callable[..., Sequence[Array]]
    ) -> Sequence[Array]:
        results = compute(operands)
        if op is not chosen or len(results) != 1:
            return results
        wide, inner = widen(results[0]), step.evaluator.step(op, {})
        error = spacing(wide, op.result.type.element)
        if definition(inner.op).ulps:
            error = error / 2 + library_limit(inner, wide)
        return [wide + np.where(np.isfinite(wide), error, 0)]

    return intercept
