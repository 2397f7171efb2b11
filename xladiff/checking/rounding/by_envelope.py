"""The questions that the reference answers in a worker, where it has a timeout and a memory limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from xladiff.backends import REFERENCE
from xladiff.base import (
    ANY_NAN,
    ANY_NAN_OR_ZERO,
    Array,
    Rounding,
    TensorType,
    XladiffError,
    identical,
    mismatch_mask,
)
from xladiff.ir import Graph
from xladiff.model import BackendSpec, Program
from xladiff.ops import FloatModel, SpecFreedom
from xladiff.oracle import Assessment, Envelope, evaluate
from xladiff.runtime import Session
from xladiff.sharding import unsharded

Outputs = Sequence[Array]
Sides = Sequence[tuple[Sequence[Array | None], FloatModel]]  # None for an output that is not in question
# The reference has a worker of its own, whose memory no miscompiled program has touched.
WORKER = BackendSpec.parse(REFERENCE.name)


class Effort(Enum):
    """Each value is the most steps that one run of the reference may take."""

    UNASKED = 200_000  # nobody asked about rounding, so a long loop is not worth the time
    FIRST_LOOK = 20_000  # for a longer program, or a wide envelope, judging the ops is quicker
    FULL = None


@dataclass(frozen=True)
class BySpec:
    """How answers that differ stand to the spec's own evaluation."""

    freedoms: frozenset[SpecFreedom]  # those that the differing elements depend on
    are_equal: bool  # apart from NaNs' payloads, and from zeros whose sign the spec leaves open
    agrees: tuple[bool, ...]  # for each answer, whether it has the very bits


def graph_of(program: Program) -> Graph:
    from xladiff.mlir import as_graph  # the parent imports this module too, and has no jaxlib

    return unsharded(as_graph(program))


def assess(
    session: Session, program: Program, inputs: Outputs, sides: Sides, effort: Effort
) -> list[Assessment]:
    """Each side against the envelope. Whatever keeps the reference from an answer makes them all unknown."""
    try:
        return session.reader(WORKER).apply(_assess, program, inputs, sides, effort)
    except XladiffError as error:
        reason = error.message.replace("MLIR ", "the reference ", 1)
        return [Assessment(Rounding.UNKNOWN, reason=reason)] * len(sides)


def _assess(program: Program, inputs: Outputs, sides: Sides, effort: Effort) -> list[Assessment]:
    envelope = Envelope(graph_of(program), inputs, effort.value)
    with_proofs, stops_early = effort is not Effort.UNASKED, effort is Effort.FIRST_LOOK
    return [envelope.judge(*side, with_proofs=with_proofs, stops_early=stops_early) for side in sides]


def compare_with_spec(
    program: Program, inputs: Outputs, answers: Sequence[Outputs], max_steps: int
) -> BySpec:
    evaluation = evaluate(graph_of(program), inputs, max_steps=max_steps, keep_values=False)
    types = list(map(TensorType.of, evaluation.outputs))
    fitting = [answer for answer in answers if list(map(TensorType.of, answer)) == types]
    freedoms, are_equal = frozenset[SpecFreedom](), len(fitting) == len(answers)
    for at in range(len(types)):
        for other in fitting[1:]:
            pair = fitting[0][at], other[at]
            freedoms |= evaluation.freedoms_at(at, mismatch_mask(*pair))
            is_zero_open = evaluation.taken(at, SpecFreedom.SIGNED_ZERO)
            differs = np.where(
                is_zero_open, mismatch_mask(*pair, ANY_NAN_OR_ZERO), mismatch_mask(*pair, ANY_NAN)
            )
            are_equal &= not differs.any()
    return BySpec(freedoms, are_equal, tuple(identical(answer, evaluation.outputs) for answer in answers))
