"""Applying the rule of one op, and running the regions of scalars that the rule asks for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from xladiff.base import Array, Unsupported
from xladiff.ir import Block, Op, Value, call_target, callee
from xladiff.ops import (
    NONE,
    FloatModel,
    Mask,
    Step,
    canonical_op,
    contract_together,
    definition,
    expansion,
    in_common_dtype,
    joined,
    region_may_round,
    union,
)
from xladiff.oracle.evaluation.walker import Budget, Walker

Compute = Callable[[Sequence[Array]], Sequence[Array]]
# Given an op, its operands and a function that computes it, an intercept returns the op's results.
Intercept = Callable[[Op, Sequence[Array], Compute], Sequence[Array]]

# On scalars these ops act as elementwise ones do, so a region with them can run on whole arrays.
_LANEWISE = ("bitcast_convert", "constant", "optimization_barrier")


@dataclass(frozen=True)
class OpEvaluator:
    """Makes the steps of an evaluation, holds the settings that they share, and runs their regions."""

    functions: Mapping[str, Block]
    precise: bool = False  # whether float results stay unrounded
    track_freedoms: bool = False  # whether the freedoms of floats are looked for, which takes time
    model: FloatModel | None = None  # set where rules are to say how far a right result may be off
    budget: Budget = field(default_factory=lambda: Budget(None))
    intercept: Intercept | None = None  # for the ops of scalar regions

    def step(self, op: Op, outer: Mapping[Value, Array]) -> Step:
        return Step(self, canonical_op(op), outer)

    def intercepted(self, intercept: Intercept) -> "OpEvaluator":
        return replace(self, model=None, intercept=intercept)

    def run_region(self, step: Step, region: Block, arguments: Sequence[Array], quietly: bool) -> list[Array]:
        """Run a region of scalars at each index of its arguments. `quietly` marks and intercepts nothing."""
        evaluator = self._quiet if quietly else self._without_model
        shape, owner = arguments[0].shape, None if quietly else step
        if self._is_lanewise(region):
            results = _RegionWalker(evaluator, owner, shape).run(region, arguments, dict(step.outer))
            return [np.broadcast_to(result, shape) if result.shape != shape else result for result in results]
        walker = _RegionWalker(evaluator, owner, None)
        rows = [
            walker.run(region, [np.asarray(array[at]) for array in arguments], dict(step.outer))
            for at in np.ndindex(shape)
        ]
        if not rows:
            return [np.zeros(shape, value.type.element.dtype) for value in region.returns]
        return [np.stack(in_common_dtype(column)).reshape(shape) for column in zip(*rows, strict=True)]

    @cached_property
    def _without_model(self) -> "OpEvaluator":
        return replace(self, model=None)

    @cached_property
    def _quiet(self) -> "OpEvaluator":
        return replace(self, model=None, track_freedoms=False, intercept=None)

    def _is_lanewise(self, block: Block) -> bool:
        """Whether the block can run on whole arrays at once, with one lane for each index."""
        for op in map(canonical_op, block.ops):
            if any(value.type.shape for value in op.operands + op.results):
                return False
            if not (definition(op).is_elementwise or definition(op).is_rearranging or op.kind in _LANEWISE):
                name = callee(op) or ""
                if name not in self.functions or not self._is_lanewise(self.functions[name]):
                    return False
        return True


def compute(step: Step, operands: Sequence[Array]) -> list[Array]:
    """The results of the step's op. Raises `Unsupported` if it has no rule."""
    op = step.op
    if (block := expansion(op)) is not None:
        if step.model is not None and region_may_round(block):
            raise Unsupported(f"the reference has no bound for this {op.name}")
        assert isinstance(step.evaluator, OpEvaluator)
        return _RegionWalker(step.evaluator, step, None).run(block, operands, dict(step.outer))
    if (rule := definition(op).value) is None:
        target = call_target(op)
        raise Unsupported(f"the reference cannot evaluate {op.name}" + (f" @{target}" if target else ""))
    results = rule(step, *operands)
    return [np.asarray(result) for result in results] if isinstance(results, list) else [np.asarray(results)]


def compute_each(steps: Sequence[Step], runs: Sequence[Sequence[Array]]) -> list[list[Array]]:
    """The results of one op on the operands of each run. With several runs, the steps may stay unmarked."""
    if len(runs) > 1 and (products := contract_together(steps[0], runs)) is not None:
        return [[product] for product in products]
    return list(map(compute, steps, runs))


def own_masks(step: Step) -> list[Mask]:
    """For each result, the freedoms that the op itself marked, without those of its operands."""
    if not step.masks:
        return [NONE] * len(step.op.results)
    by_result = []
    for at, value in enumerate(step.op.results):
        masks = (mask for result, mask in step.masks.items() if result in (None, at))
        by_result.append(joined(mask if mask.shape == value.type.shape else union(mask) for mask in masks))
    return by_result


class _RegionWalker(Walker[Array]):
    """Runs a region and marks its freedoms on `owner`. Given `lanes`, scalars are arrays of that shape."""

    def __init__(self, evaluator: OpEvaluator, owner: Step | None, lanes: tuple[int, ...] | None) -> None:
        super().__init__(evaluator.functions, evaluator.budget)
        self._evaluator, self._owner, self._lanes = evaluator, owner, lanes

    def array(self, cell: Array) -> Array:
        return cell

    def apply(self, op: Op, operands: list[Array], outer: Mapping[Value, Array]) -> list[Array]:
        step, lanes = self._evaluator.step(op, outer), self._lanes
        if lanes is not None and definition(op).is_rearranging:
            return operands
        if lanes is not None:
            operands = [x if x.shape == lanes else np.broadcast_to(x, lanes) for x in operands]
        intercept = self._evaluator.intercept
        if intercept is None:
            results = compute(step, operands)
        else:
            results = list(map(np.asarray, intercept(op, operands, lambda given: compute(step, given))))
        if self._owner is not None:
            for mask in step.masks.values():
                # Only in a map are the lanes the elements of the result.
                self._owner.mark_all(mask if self._owner.op.kind == "map" and lanes else union(mask))
        return results
