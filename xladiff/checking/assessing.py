"""The questions that the reference answers in a worker, where it has a timeout and a memory limit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base.compare.outputs import identical, mismatch_mask
from xladiff.base.compare.tolerance import NAN_PAYLOAD, SIGNED_ZERO, Tolerance
from xladiff.base.values.types import Array, TensorType
from xladiff.ir.graph import Graph
from xladiff.model.program import Program
from xladiff.oracle import Assessment, Envelope, FloatModel, SpecFreedom, evaluate
from xladiff.sharding.unsharding import unsharded

Outputs = Sequence[Array]


@dataclass(frozen=True)
class BySpec:
    """How answers that differ stand to the spec's own evaluation."""

    freedoms: frozenset[SpecFreedom]  # that the elements in dispute depend on
    are_equal: bool  # apart from NaNs' payloads, and from zeros whose sign the spec leaves open
    agrees: tuple[bool, ...]  # for each answer, whether it has the very bits


def graph_of(program: Program) -> Graph:
    from xladiff.mlir.forms import as_graph  # the parent imports this module too, and has no jaxlib

    return unsharded(as_graph(program))


def assess_sides(
    program: Program,
    inputs: Outputs,
    sides: Sequence[tuple[Sequence[Array | None], FloatModel]],
    max_steps: int | None,
) -> list[Assessment]:
    envelope = Envelope(graph_of(program), inputs, max_steps)
    return [envelope.judge(outputs, model) for outputs, model in sides]


def compare_with_spec(
    program: Program, inputs: Outputs, answers: Sequence[Outputs], max_steps: int
) -> BySpec:
    evaluation = evaluate(graph_of(program), inputs, max_steps=max_steps, keep_values=False)
    types = list(map(TensorType.of, evaluation.outputs))
    fitting = [answer for answer in answers if list(map(TensorType.of, answer)) == types]
    freedoms, are_equal = frozenset[SpecFreedom](), len(fitting) == len(answers)
    for at in range(len(types)):
        for other in fitting[1:]:

            def differing(*allowed: str, pair: tuple[Array, Array] = (fitting[0][at], other[at])) -> Array:
                return mismatch_mask(*pair, Tolerance(allow=allowed))

            freedoms |= evaluation.freedoms_at(at, differing())
            fixed = np.where(
                evaluation.taken(at, SpecFreedom.SIGNED_ZERO),
                differing(NAN_PAYLOAD, SIGNED_ZERO),
                differing(NAN_PAYLOAD),
            )
            are_equal &= not fixed.any()
    return BySpec(freedoms, are_equal, tuple(identical(answer, evaluation.outputs) for answer in answers))
