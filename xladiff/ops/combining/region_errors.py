"""How far the result of a region of scalars may be off, where the region is no plain sum or product."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from xladiff.base import Array
from xladiff.ir import Block, Op, callee
from xladiff.ops.combining.combiners import may_round, region_may_round
from xladiff.ops.elementwise.floats import library_limit
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import narrow, spacing, widen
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

    For each op in turn, `recompute` gives the results again while that op errs by its limit. A last run
    rounds every op, which finds the ties and the overflows that only rounding makes.
    """
    if step.model is None or not region_may_round(body):
        return
    errors = [_with_error(step, op) for op in _ops_run(body, step.evaluator.functions) if may_round(op)]
    steps = [Step(step.evaluator.intercepted(each), step.op, step.outer) for each in (*errors, _rounded)]
    for at, (result, *others) in enumerate(zip(results, *map(recompute, steps), strict=True)):
        element = step.op.results[at].type.element
        if not element.is_inexact:
            step.mark(SpecFreedom.OPEN, np.any([other != result for other in others], axis=0), at)
            continue
        *moves, by_rounding = (np.nan_to_num(np.abs(widen(x) - widen(result)), posinf=0) for x in others)
        step.allow(np.maximum(gain * sum(moves), by_rounding), at)
        fits = np.isfinite(narrow(widen(result), element))
        step.mark(SpecFreedom.OPEN, fits & ~np.isfinite(others[-1]), at)
    for marked, mask in steps[-1].masks.items():
        step.mark_all(mask, marked)


def _ops_run(body: Block, functions: Mapping[str, Block]) -> list[Op]:
    """The ops of the body, and of the functions that it calls."""
    ops, seen = list(body.walk()), set()
    for op in ops:
        if (name := callee(op) or "") in functions and name not in seen:
            seen.add(name)
            ops += functions[name].walk()
    return ops


def _rounded(op: Op, operands: Sequence[Array], compute: Callable[..., Sequence[Array]]) -> Sequence[Array]:
    """An intercept that rounds each result to its type."""
    pairs = zip(compute(operands), (value.type.element for value in op.results), strict=True)
    return [narrow(widen(x), element) if element.is_inexact else x for x, element in pairs]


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
