"""The style of one program.

Each program keeps to a few ops, types and sizes (swarm testing). Its values then fit one another, so
operands are shared and the same few ops meet in every order, which is what rewrite rules look for.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xladiff.base import Element, element_named
from xladiff.fuzz.generator.op_weights import OpChoice
from xladiff.fuzz.generator.sample import Steering
from xladiff.ir import Shape
from xladiff.ops import Rng, Style, any_element


@dataclass(frozen=True, kw_only=True)
class ProgramStyle(Style):
    choices: tuple[OpChoice, ...]
    shape: Shape  # of new arguments
    chaining: float  # the chance that an op takes the latest result


_INDEX_WEIGHTS = {"i32": 12, "i64": 3, "ui32": 2, "i8": 1, "ui8": 1, "i16": 0.5, "ui64": 0.5}


class _Scale(NamedTuple):
    """A family of shapes for a program's arguments."""

    weight: float
    ranks: tuple[int, ...]
    sizes: tuple[int, ...]
    least_elements: int
    most_elements: int


_SMALL_SCALES = (
    _Scale(30, (1, 1, 2, 2, 3), (2, 3, 4, 5, 6, 8), 3, 128),
    _Scale(20, (1, 2, 2, 3, 3, 4), (1, 1, 2, 3, 4, 6), 1, 128),
    _Scale(14, (1, 1, 2), (5, 6, 7, 9, 10, 12), 5, 144),
)
_AROUND_TILES = (1, 2, 3, 8, 16, 33, 48, 64, 65, 72, 100, 128, 257, 1025, 4100)
_SCALES = (
    *_SMALL_SCALES,
    _Scale(10, (1, 2, 2, 3), (1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65), 15, 1100),
    _Scale(12, (1, 2, 2, 2, 3, 4), _AROUND_TILES, 4096, 20_000),
    _Scale(3, (5, 6, 7), (1, 1, 2, 2, 3), 4, 300),
    _Scale(1, (5, 6, 7, 8), (1, 2, 3, 4, 8), 4096, 20_000),
    _Scale(3, (1, 2, 3), (0, 1, 2, 3), 0, 27),
    _Scale(2, (0,), (1, 2, 4), 1, 1),
)


def draw_style(
    rng: Rng, choices: Sequence[OpChoice], steering: Steering, fusing: bool = False
) -> ProgramStyle:
    """With `fusing`, the style has only small tensors and ops that XLA fuses into one kernel."""
    if fusing:
        choices = [op for op in choices if op.cost <= 2 or op.kind in steering.ops]
    elements = [any_element(rng) for _ in range(rng.choice((1, 1, 1, 2, 2, 3)))]
    if steering.elements:
        elements[0] = rng.choice(sorted(steering.elements, key=str))
        elements += elements[:1] * (len(elements) - 1)  # so that it makes up more than half
    shape, sizes = _draw_shape(rng, _SMALL_SCALES if fusing else _SCALES)
    return ProgramStyle(
        choices=_draw_ops(rng, choices, elements, steering),
        elements=tuple(elements),
        index_element=element_named(rng.weighted(list(_INDEX_WEIGHTS), _INDEX_WEIGHTS.values())),
        shape=shape,
        sizes=sizes,
        most_elements=max(4 * math.prod(shape), 600),
        constants=rng.choice((0.1, 0.3, 0.5, 0.7)),
        chaining=rng.choice((0.7, 0.9) if fusing else (0.5, 0.7, 0.9)),
        unusual=rng.choice((0.05, 0.2, 0.4)),
        extremes=rng.choice((0, 0, 0.1, 0.5)) + 0.3 * steering.wrapping,
        is_signed=rng.chance(0.75),
        wrapping=steering.wrapping,
    )


def _draw_shape(rng: Rng, scales: Sequence[_Scale]) -> tuple[Shape, tuple[int, ...]]:
    """The shape of a program's arguments, and the sizes that its new dimensions may have."""
    scale = rng.weighted(scales, (scale.weight for scale in scales))
    while True:
        shape = tuple(rng.choice(scale.sizes) for _ in range(rng.choice(scale.ranks)))
        if scale.least_elements <= math.prod(shape) <= scale.most_elements:
            return shape, (*[size for size in shape if size <= 128], rng.choice(scale.sizes[:6]), 2)


def _draw_ops(
    rng: Rng, choices: Sequence[OpChoice], elements: Sequence[Element], steering: Steering
) -> tuple[OpChoice, ...]:
    usable = [op for op in choices if any(element.kind in op.element_kinds for element in elements)]
    drawn: list[OpChoice] = []
    for _ in range(rng.choice((2, 3, 3, 4, 4, 5, 6, 12))):
        # Rewrite rules mostly join ops of one family.
        family = rng.choice(drawn).family if drawn and rng.chance(0.45) else None
        options = [op for op in usable if family in (None, op.family)]
        drawn.append(rng.weighted(options, (op.weight for op in options)))
    if wanted := [op for op in choices if op.kind in steering.ops]:
        drawn += [rng.choice(wanted) for _ in range((len(drawn) + 1) // 2)]
    return tuple(drawn)
