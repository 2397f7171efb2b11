"""The op at which a small failing testcase goes wrong, with the numbers there."""

from dataclasses import dataclass

import numpy as np

from xladiff.compare.outputs import Mismatch
from xladiff.graph.ir import Op
from xladiff.graph.ops import is_elementwise
from xladiff.triage.symptoms import Observation
from xladiff.values.numbers import format_number
from xladiff.values.types import Array, TensorType

_SHOWN = 8


@dataclass(frozen=True)
class Place:
    name: str
    line: int | None
    location: str | None

    @staticmethod
    def of(op: Op) -> "Place":
        return Place(op.name, op.line, op.location)


@dataclass(frozen=True)
class Culprit:
    place: Place
    together: tuple[Place, ...]  # every op that the fault needs, if it needs several
    operands: tuple[str, ...]
    element: Mismatch | None

    @property
    def places(self) -> tuple[Place, ...]:
        return self.together or (self.place,)


def culprit_of(seen: Observation) -> Culprit | None:
    main, symptom = seen.testcase.main, seen.symptom
    ops = [op for op in main.ops if op.literal is None] or list(main.ops)
    if not ops:
        return None
    op = next((op for op in ops if main.returns[symptom.output] in op.results), ops[-1])
    element = None
    if symptom.mask is not None and seen.truth is not None and not symptom.signature:
        element = Mismatch.at(
            int(symptom.mask.argmax()), seen.actual[symptom.output], seen.truth.outputs[symptom.output]
        )
    index = (
        element.index
        if element and is_elementwise(op) and main.returns[symptom.output] in op.results
        else None
    )
    operands = tuple(
        _shown(seen.known[value], index) if value in seen.known else str(value.type) for value in op.operands
    )
    return Culprit(Place.of(op), tuple(map(Place.of, ops)) if len(ops) > 1 else (), operands, element)


def _shown(array: Array, index: tuple[int, ...] | None) -> str:
    return preview(array) if index is None else format_number(np.asarray(array[index[: array.ndim]]))


def preview(array: Array) -> str:
    numbers = " ".join(format_number(np.asarray(number)) for number in array.flat[:_SHOWN])
    return f"{TensorType.of(array)}={numbers}{' ...' * (array.size > _SHOWN)}"
