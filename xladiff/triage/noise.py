"""How far rounding alone can move an output, found by jolting every op that rounds."""

from collections.abc import Sequence

import numpy as np

from xladiff.graph.ir import Op
from xladiff.graph.ops import CONTRACTIONS, CONTROL
from xladiff.graph.testcase import Testcase
from xladiff.reference import Liberty
from xladiff.reference.precision import narrow, widen
from xladiff.triage.runner import Compute, Runner, Truth
from xladiff.values.types import Array, element_of

INEXACT = frozenset({Liberty.ROUNDING, Liberty.ORDER, Liberty.APPROXIMATE})
# All up and all down, since either may be what crosses a floor or a comparison, and then at random.
_SIGNS = ([1.0], [-1.0], [1.0, -1.0], [-1.0, 1.0])
_HEADROOM = 16


class Noise:
    def __init__(self, runner: Runner, testcase: Testcase, truth: Truth) -> None:
        self._truth = truth
        rounds = any(taken & INEXACT for taken in truth.liberties.values())
        self._samples = [
            runner.truth(testcase, _Jolt(truth, at)).outputs for at in range(len(_SIGNS) * rounds)
        ]

    def beyond(self, output: int, actual: Array) -> Array:
        """The elements of an output that lie far outside what the jolts did to it."""
        right, found = widen(self._truth.outputs[output]), widen(actual)
        samples = [widen(sample[output]) for sample in self._samples]
        spread = np.zeros(right.shape)
        for sample in samples:
            spread = np.maximum(spread, _gap(sample, right))
        if samples and element_of(actual.dtype).is_inexact:
            spread = np.maximum(spread, np.nan_to_num(np.abs(right), posinf=0) * _unit(actual))
        beyond: Array = _gap(found, right) > _HEADROOM * spread
        if not element_of(actual.dtype).is_inexact:
            beyond |= (spread == 0) & (
                actual != self._truth.outputs[output]
            )  # f64 cannot tell all integers apart
        return beyond


def _gap(one: Array, other: Array) -> Array:
    alike = (one == other) | (np.isnan(one) & np.isnan(other))
    return np.where(alike, 0, np.nan_to_num(np.abs(one - other), nan=np.inf, posinf=np.inf))


def _unit(array: Array) -> float:
    return float(element_of(array.dtype).finfo.eps)


class _Jolt:
    def __init__(self, truth: Truth, seed: int) -> None:
        self._liberties, self._rng, self._signs = truth.liberties, np.random.default_rng(seed), _SIGNS[seed]

    def __call__(self, op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
        results, taken = compute(operands), self._liberties.get(op, frozenset())
        if op.kind in CONTROL or not taken & INEXACT:
            return results
        # A sum that cancels is as uncertain as its terms are large.
        is_sum = op.kind in CONTRACTIONS or (Liberty.ORDER in taken and op.kind.startswith("reduce"))
        scales = compute(list(map(_magnitude, operands))) if is_sum else results
        if op.kind in ("add", "subtract") and Liberty.ORDER in taken:
            scales = [np.maximum(*map(_magnitude, operands))]
        return [self._jolted(result, scale) for result, scale in zip(results, scales, strict=True)]

    def _jolted(self, result: Array, scale: Array) -> Array:
        element = element_of(result.dtype)
        if not element.is_inexact:
            return result
        step = np.nan_to_num(np.abs(widen(scale)), posinf=0) * _unit(result)
        return narrow(widen(result) + step * self._rng.choice(self._signs, result.shape), element)


def _magnitude(array: Array) -> Array:
    return np.abs(array).astype(array.dtype) if element_of(array.dtype).is_inexact else array
