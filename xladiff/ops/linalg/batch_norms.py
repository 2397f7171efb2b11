"""The three batch norms. Each value is computed with a bound on how far roundings may have moved it."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from xladiff.base import Array, TensorType, element_named
from xladiff.ir import Op, Value, integer, scalar
from xladiff.ops.combining.accumulation import SumStatistics, repetition
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.op_def import FLOAT, OpDef, Role, expect, expect_axes
from xladiff.ops.precision import format_of, narrow
from xladiff.ops.sampling import data
from xladiff.ops.sampling.operands import partner, some
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.step import Step, as_double

# The error, in roundoffs, of the few ops that apply the statistics to an element: a root, a division, a sum.
_ROUNDINGS = 8


class _Normalization:
    """One batch norm's operand and settings. Statistics keep the operand's rank, so that they broadcast."""

    def __init__(self, step: Step, x: Array) -> None:
        self.step, self.element = step, step.op.operands[0].type.element
        self.axes = tuple(set(range(x.ndim)) - {integer(step.op, "feature_index")})
        self.x, self.roundoff = step.read(x, extended=True), format_of(self.element).roundoff
        self.count = math.prod(x.shape[axis] for axis in self.axes)
        # It becomes a constant of the operand's type, in which it may be a subnormal or zero.
        self.epsilon = float(narrow(scalar(step.op, "epsilon", element_named("f32")), self.element))

    def features(self, *operands: Array) -> list[Array]:
        return [np.expand_dims(self.step.read(operand, extended=True), self.axes) for operand in operands]

    def total(self, terms: Array) -> Array:
        return np.asarray(terms.sum(self.axes, keepdims=True))

    def error_of_total(self, terms: Array) -> Array | float:
        if self.step.model is None:
            return 0.0
        terms = as_double(terms)
        norm = np.sqrt(self.total(terms**2))
        peak = (self.total(np.abs(terms)) + np.abs(self.total(terms))) / 2
        sums = SumStatistics(self.count, norm, peak, repetition([terms]))
        chain = self.step.model.longest_narrow_chain if self.element.bits < 32 else None
        return sums.limit(self.element, self.step.model, chain) + _ROUNDINGS * self.roundoff * (norm + peak)

    def normalized(self, scale: Array, offset: Array, mean: Array, variance: Array) -> tuple[Array, Array]:
        factor = scale / np.sqrt(variance + self.epsilon)
        sizes = np.abs(factor) * (np.abs(self.x) + np.abs(mean)) + np.abs(offset)
        return (self.x - mean) * factor + offset, _ROUNDINGS * self.roundoff * sizes

    def finish(self, *results: tuple[Array, Array | float]) -> list[Array]:
        """Round the results, each of which comes with its error limit."""
        self.step.mark(SpecFreedom.ORDER)
        finished = []
        for at, (value, limit) in enumerate(results):
            shape = self.step.op.results[at].type.shape
            if self.step.model is not None:
                self.step.allow(np.broadcast_to(limit, value.shape).reshape(shape), at)
            finished.append(self.step.finish(value.reshape(shape), result=at))
        return finished


def _inference(step: Step, x: Array, *statistics: Array) -> list[Array]:
    batch = _Normalization(step, x)
    return batch.finish(batch.normalized(*batch.features(*statistics)))


def _training(step: Step, x: Array, scale: Array, offset: Array) -> list[Array]:
    batch = _Normalization(step, x)
    x, (scale, offset) = batch.x, batch.features(scale, offset)
    mean, mean_error = batch.total(x) / batch.count, np.divide(batch.error_of_total(x), batch.count)
    variance = batch.total((x - mean) ** 2) / batch.count
    # XLA computes the variance as mean(x**2) - mean(x)**2.
    variance_error = np.divide(batch.error_of_total(x**2), batch.count) + 2 * np.abs(mean) * mean_error
    result, error = batch.normalized(scale, offset, mean, variance)
    spread = variance + batch.epsilon
    stretch = np.where(variance_error < spread, np.sqrt(spread / (spread - variance_error)) - 1, np.inf)
    error = error + np.abs(scale) / np.sqrt(spread) * (
        mean_error * (1 + stretch) + np.abs(x - mean) * stretch
    )
    return batch.finish((result, error), (mean, mean_error), (variance, variance_error))


def _grad(step: Step, x: Array, scale: Array, mean: Array, variance: Array, gradient: Array) -> list[Array]:
    batch = _Normalization(step, x)
    scale, mean, variance = batch.features(scale, mean, variance)
    gradient = step.read(gradient, extended=True)
    deviation = np.sqrt(variance + batch.epsilon)
    unit, factor = (batch.x - mean) / deviation, scale / deviation
    of_offset, offset_error = batch.total(gradient), batch.error_of_total(gradient)
    of_scale, scale_error = batch.total(gradient * unit), batch.error_of_total(gradient * unit)
    of_operand = factor * (gradient - (of_offset + unit * of_scale) / batch.count)
    sizes = np.abs(gradient) + (np.abs(of_offset) + np.abs(unit * of_scale)) / batch.count
    error = (
        2 * _ROUNDINGS * batch.roundoff * sizes + (offset_error + np.abs(unit) * scale_error) / batch.count
    )
    return batch.finish(
        (of_operand, np.abs(factor) * error), (of_scale, scale_error), (of_offset, offset_error)
    )


def _types(op: Op) -> list[TensorType]:
    x, *statistics = (value.type for value in op.operands)
    axis = integer(op, "feature_index")
    expect_axes(op, [axis], len(x.shape))
    if op.kind == "batch_norm_grad":
        expect(op, statistics.pop() == x, "a gradient of its operand's type")
    row = TensorType((x.shape[axis],), x.element)
    expect(op, x.element.kind == "float" and set(statistics) == {row}, f"floats, and statistics of {row}")
    return [x] if op.kind == "batch_norm_inference" else [x, row, row]


def _sample(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    if not x.type.size:
        raise Rejected
    axis = s.axis(x)
    row = TensorType((x.type.shape[axis],), x.type.element)
    scale, offset, mean = (some(s, row) for _ in range(3))
    variance = s.leaf(data.uniform(s.rng, row.size, 0.75, 1.75).astype(row.element.dtype))
    others = {
        "batch_norm_inference": [offset, mean, variance],
        "batch_norm_training": [offset],
        "batch_norm_grad": [mean, variance, partner(s, x)],
    }
    return s.emit_all(kind, [x, scale, *others[kind]], {"epsilon": "0.25 : f32", "feature_index": axis})


_batch_norm = partial(OpDef, role=Role.TRANSFORM, types=_types, sample=_sample, least_rank=1)

OPS = [
    _batch_norm("batch_norm_inference", FLOAT, _inference),
    _batch_norm("batch_norm_training", FLOAT, _training),
    _batch_norm("batch_norm_grad", FLOAT, _grad),
]
