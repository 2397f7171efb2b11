"""The questions that the reference answers in a worker, where it has a timeout and a memory limit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.compare.outputs import identical, mismatch_mask
from xladiff.compare.tolerance import NAN_PAYLOAD, SIGNED_ZERO, Tolerance
from xladiff.graph.ir import Graph
from xladiff.graph.unsharding import unsharded
from xladiff.model.program import Program
from xladiff.reference import Assessment, Envelope, FloatModel, Liberty, evaluate
from xladiff.values.types import Array, TensorType

Outputs = Sequence[Array]


@dataclass(frozen=True)
class BySpec:
    """How answers that differ stand to the spec's own evaluation."""

    liberties: frozenset[Liberty]  # that the elements in dispute depend on
    are_equal: bool  # apart from NaNs' payloads, and from zeros whose sign the spec leaves open
    agrees: tuple[bool, ...]  # for each answer, whether it has the very bits


def graph_of(program: Program) -> Graph:
    from xladiff.program.forms import as_graph  # the parent imports this module too, and has no jaxlib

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
    liberties, are_equal = frozenset[Liberty](), len(fitting) == len(answers)
    for at in range(len(types)):
        for other in fitting[1:]:

            def differing(*allowed: str, pair: tuple[Array, Array] = (fitting[0][at], other[at])) -> Array:
                return mismatch_mask(*pair, Tolerance(allow=allowed))

            liberties |= evaluation.liberties_at(at, differing())
            fixed = np.where(
                evaluation.taken(at, Liberty.SIGNED_ZERO),
                differing(NAN_PAYLOAD, SIGNED_ZERO),
                differing(NAN_PAYLOAD),
            )
            are_equal &= not fixed.any()
    return BySpec(liberties, are_equal, tuple(identical(answer, evaluation.outputs) for answer in answers))
