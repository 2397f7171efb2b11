"""From the last builder of a program to a sample."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from xladiff.base.errors import BadInput
from xladiff.fuzz.generator.builder import ProgramBuilder, free_values
from xladiff.fuzz.generator.sample import Sample, Steering
from xladiff.ir.editing import pruned, uses
from xladiff.ir.graph import Block, Graph, Value
from xladiff.ops.sampling.sampler import Rejected

_DRAFTS = 200


def first_that_obeys(draft: Callable[[], Sample], steering: Steering) -> Sample:
    for _ in range(_DRAFTS):
        with suppress(Rejected), np.errstate(all="ignore"):
            if obeys(sample := draft(), steering):
                return sample
    wanted = ", ".join(sorted(steering.ops) + sorted(map(str, steering.elements)))
    raise BadInput(f"found no program with {wanted}", "steer towards other ops or types, or try another mode")


def obeys(sample: Sample, steering: Steering) -> bool:
    ops = list(sample.graph.walk())
    elements = (value.type.element for op in ops for value in op.operands + op.results)
    has_op = not steering.ops or any(op.kind in steering.ops for op in ops)
    return bool(ops) and has_op and (not steering.elements or not steering.elements.isdisjoint(elements))


def unused(b: ProgramBuilder, values: Sequence[Value]) -> list[Value]:
    used = {value for op in b.ops for value in uses(op)}
    return [value for value in values if value not in used]


def finish(b: ProgramBuilder, outputs: Sequence[Value]) -> Sample:
    returns = [shown for value in outputs for shown in b.attempt(partial(_observable, b, value))]
    if not returns:
        raise Rejected
    body = b.block((), returns)
    arguments = free_values(body)
    graph = pruned(Graph(Block(arguments, body.ops, body.returns), b.draft.functions))
    inputs, expected = (
        tuple(np.array(b.array(value), order="C") for value in each) for each in (arguments, returns)
    )
    return Sample(graph, inputs, expected)


def _observable(b: ProgramBuilder, x: Value) -> Sequence[Value]:
    """What to return for a value, so that the sign of a computed zero does not show."""
    if b.style.reals or not b.draft.exactness.has_loose_zero(b.array(x)):
        return [x]
    element = x.type.element
    if element.kind == "complex":
        parts = [b.emit(kind, [x]) for kind in ("real", "imag")]
        return [shown for part in parts for shown in _observable(b, part)]
    if b.rng.chance(0.5):
        for shifted in b.attempt(lambda: b.emit("add", [x, b.filled(0.125, x)])):
            if not b.draft.exactness.has_loose_zero(b.array(shifted)):
                return [shifted]
    is_zero = b.compare("EQ", x, b.filled(0, x))
    return [b.emit("select", [is_zero, b.filled(1.5, x), x])]
