"""The style of one program.

Each program keeps to a few ops, types and sizes (swarm testing). Its values then fit one another, so
operands are shared and the same few ops meet in every order, which is what rewrite rules look for.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from xladiff.base.values.types import Element, Kind, element_named
from xladiff.fuzz.generator.sample import Steering
from xladiff.ir.dimensions import Shape
from xladiff.ops.registry import definitions
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.style import Style, any_element


@dataclass(frozen=True, eq=False)
class Row:
    """How an op goes into programs."""

    kind: str
    family: str
    weight: float = 1.0
    cost: float = 1.0  # the time that XLA takes to compile it, against an op that fuses
    avoids: tuple[Kind, ...] = ()  # kinds of element that the op takes, but for which it is seldom exact
    make: Callable[..., Any] | None = None  # in the place of the op's own sampler

    @cached_property
    def accepts(self) -> tuple[Kind, ...]:
        """The kinds of element that the main operand may have."""
        return tuple(kind for kind in definitions()[self.kind].element_kinds if kind not in self.avoids)


@dataclass(frozen=True, kw_only=True)
class ProgramStyle(Style):
    rows: tuple[Row, ...]
    shape: Shape  # of new arguments
    chaining: float  # the chance that an op takes the latest result


_INDEX_WEIGHTS = {"i32": 12, "i64": 3, "ui32": 2, "i8": 1, "ui8": 1, "i16": 0.5, "ui64": 0.5}

# The weight of each scale, its ranks, its sizes, and the least and most elements of its main shape.
Scale = tuple[float, Sequence[int], tuple[int, ...], int, int]
_SCALES: list[Scale] = [
    (30, (1, 1, 2, 2, 3), (2, 3, 4, 5, 6, 8), 3, 128),
    (20, (1, 2, 2, 3, 3, 4), (1, 1, 2, 3, 4, 6), 1, 128),
    (14, (1, 1, 2), (5, 6, 7, 9, 10, 12), 5, 144),
    (10, (1, 2, 2, 3), (1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65), 15, 1100),
    (12, (1, 2, 2, 2, 3, 4), (1, 2, 3, 8, 16, 33, 48, 64, 65, 72, 100, 128, 257, 1025, 4100), 4096, 20_000),
    (3, (5, 6, 7), (1, 1, 2, 2, 3), 4, 300),
    (1, (5, 6, 7, 8), (1, 2, 3, 4, 8), 4096, 20_000),
    (3, (1, 2, 3), (0, 1, 2, 3), 0, 27),
    (2, (0,), (1, 2, 4), 1, 1),
]


def draw_style(rng: Rng, table: Sequence[Row], steering: Steering, fusing: bool = False) -> ProgramStyle:
    """With `fusing`, only small tensors and ops that XLA fuses into one kernel."""
    table = [row for row in table if not fusing or row.cost <= 2 or row.kind in steering.ops]
    elements = [any_element(rng) for _ in range(rng.choice((1, 1, 1, 2, 2, 3)))]
    if steering.elements:
        elements[0] = rng.choice(sorted(steering.elements, key=str))
        elements += elements[:1] * (len(elements) - 1)
    shape, sizes = _draw_shape(rng, _SCALES[:3] if fusing else _SCALES)
    return ProgramStyle(
        rows=draw_rows(rng, table, elements, steering),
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


def _draw_shape(rng: Rng, scales: Sequence[Scale]) -> tuple[Shape, tuple[int, ...]]:
    _, ranks, sizes, least, most = rng.weighted(scales, (scale[0] for scale in scales))
    while True:
        shape = tuple(rng.choice(sizes) for _ in range(rng.choice(ranks)))
        if least <= math.prod(shape) <= most:
            return shape, (*[size for size in shape if size <= 128], rng.choice(sizes[:6]), 2)


def draw_rows(
    rng: Rng, table: Sequence[Row], elements: Sequence[Element], steering: Steering
) -> tuple[Row, ...]:
    usable = [row for row in table if any(element.kind in row.accepts for element in elements)]
    rows: list[Row] = []
    for _ in range(rng.choice((2, 3, 3, 4, 4, 5, 6, 12))):
        # Rewrite rules mostly join ops of one family.
        family = rng.choice(rows).family if rows and rng.chance(0.45) else None
        options = [row for row in usable if family in (None, row.family)]
        rows.append(rng.weighted(options, (row.weight for row in options)))
    wanted = [row for row in table if row.kind in steering.ops]
    if wanted:
        rows += [rng.choice(wanted) for _ in range((len(rows) + 1) // 2)]
    return tuple(rows)
