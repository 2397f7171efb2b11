"""Proving which freedom an op took with the ops that feed it, by an evaluation that gives its bits."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import ANY_NAN_OR_ZERO, Array, Rounding, mismatch_mask
from xladiff.ir import Block, Op, Value
from xladiff.ops import canonical_op, definition
from xladiff.oracle.causes import Cause
from xladiff.oracle.distances import strided_sample
from xladiff.oracle.emulations import emulations_for
from xladiff.oracle.single_op.bounds import op_bounds
from xladiff.oracle.single_op.context import OpContext, Rejudged, computes, is_narrow

Proof = tuple[Cause, str]
PRODUCTS = frozenset({"multiply", "chlo.square"})
_SAMPLE = 64
_UNROUNDED = {
    Cause.EXCESS_PRECISION: "it is right for operands that were not rounded to their type",
    Cause.FMA: "it is right for a product that was not rounded",
    Cause.ALGEBRAIC_IDENTITY: "together with the ops that feed it, it is right in real arithmetic",
}
_UNPROVED = "it is within what rounding in the ops that feed it can do, but no evaluation gives its bits"


def fused_cause(op: Op, result: Array, context: OpContext, beyond: Array, tried: Sequence[Rejudged]) -> Proof:
    """The cause, with its evidence, of the elements `beyond` that the op alone cannot give.

    `tried` holds the attempts to judge the op with its feeders. The last one found those elements lawful.
    """
    if not definition(canonical_op(op)).is_elementwise:
        proofs = _whole_with_unrounded_operands(op, result, context, tried)
    else:
        places = strided_sample(np.flatnonzero(beyond), _SAMPLE)
        unrounded = _with_unrounded_operands(op, result, context, places, tried)
        emulated = _emulated(op, result, context, places, tried[-1].feeders)
        # A narrow op nearly always took excess precision, and this is the quicker proof of it.
        proofs = itertools.chain(*((unrounded, emulated) if is_narrow(op) else (emulated, unrounded)))
    return next(proofs, (Cause.UNKNOWN, _UNPROVED))


def _emulated(
    op: Op, result: Array, context: OpContext, places: Array, feeders: Sequence[Op]
) -> Iterator[Proof]:
    """Proofs by emulating the op and its elementwise feeders, on the elements at `places` alone."""
    shape, ops = op.result.type.shape, [op]
    for feeder in reversed(feeders):
        is_read = any(value in reader.operands for reader in ops for value in feeder.results)
        if is_read and definition(feeder).is_elementwise and feeder.result.type.shape == shape:
            ops.insert(0, feeder)
    values = dict.fromkeys(value for member in ops for value in (*member.operands, member.result))
    short = {value: Value(replace(value.type, shape=places.shape)) for value in values}
    given = [value for value in values if not any(value is member.result for member in ops)]
    shortened = (
        replace(member, operands=tuple(short[v] for v in member.operands), results=(short[member.result],))
        for member in ops
    )
    # The same ops, on vectors of just those elements.
    main = Block(tuple(short[value] for value in given), tuple(shortened), (short[op.result],))
    graph = replace(context.graph, main=main, functions={}, signatures={})
    inputs = [_elements_at(context.values[value], shape, places) for value in given]
    for emulation in emulations_for(graph):
        outputs = emulation.outputs(graph, inputs) if emulation.is_rounding else None
        if outputs is not None and _are_equal(result.flat[places], outputs[0]):
            yield emulation.cause, emulation.evidence


def _with_unrounded_operands(
    op: Op, result: Array, context: OpContext, places: Array, tried: Sequence[Rejudged]
) -> Iterator[Proof]:
    """Proofs that the op is right at `places` once some of its operands are taken unrounded."""
    shape = op.result.type.shape
    short = replace(op, results=(Value(replace(op.result.type, shape=places.shape)),))
    rounded = [_elements_at(context.values[value], shape, places) for value in op.operands]
    for attempt in tried:
        precise = [_elements_at(array, shape, places) for array in attempt.operands]
        for operands in itertools.product(*zip(precise, rounded, strict=True)):
            (bound,) = op_bounds(short, operands, context.model)
            is_given = (bound.ratios(result.flat[places]) <= 1).all()
            if is_given and (cause := _cause_of_unrounded(op, context, attempt.feeders)):
                yield cause, _UNROUNDED[cause]


def _whole_with_unrounded_operands(
    op: Op, result: Array, context: OpContext, tried: Sequence[Rejudged]
) -> Iterator[Proof]:
    """The same proofs for an op that is not elementwise, and so is judged on all its elements."""
    if len(op.results) > 1:
        return
    for attempt in tried:
        cause = _cause_of_unrounded(op, context, attempt.feeders)
        if cause and context.judge(op, [result], attempt.operands).rounding is Rounding.WITHIN:
            yield cause, _UNROUNDED[cause]


def _cause_of_unrounded(op: Op, context: OpContext, feeders: Sequence[Op]) -> Cause | None:
    """The cause to name if these feeders hand their results to the op without rounding them."""
    computing = [canonical_op(each) for each in (*feeders, op) if computes(each)]
    types = [v.type.element for each in computing for v in each.operands + each.results]
    widths = {element.part.bits for element in types if element.is_inexact}
    if len(computing) < 2:
        return None
    if min(widths, default=32) < 32 or len(widths) > 1:
        return Cause.EXCESS_PRECISION
    if op.kind in ("add", "subtract", "reduce") and any(_is_product(v, context) for v in op.operands):
        return Cause.FMA
    return Cause.ALGEBRAIC_IDENTITY if all(definition(each).is_elementwise for each in computing) else None


def _is_product(value: Value, context: OpContext) -> bool:
    producer = context.producers.get(value)
    while producer is not None and (definition(producer).is_rearranging or producer.kind == "negate"):
        producer = context.producers.get(producer.operands[0])
    return producer is not None and producer.kind in PRODUCTS


def _elements_at(array: Array, shape: tuple[int, ...], places: Array) -> Array:
    return np.asarray(np.broadcast_to(array, shape).flat[places])


def _are_equal(one: Array, other: Array) -> bool:
    return not mismatch_mask(np.asarray(one), other, ANY_NAN_OR_ZERO).any()
