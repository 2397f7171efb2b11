"""Programs on real-valued data, which have many right answers, all within rounding of one."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np

from xladiff.base.values.types import Element, TensorType, element_named
from xladiff.fuzz.generator import layers, library
from xladiff.fuzz.generator.builder import Draft, ProgramBuilder
from xladiff.fuzz.generator.finishing import finish, unused
from xladiff.fuzz.generator.sample import Sample, Steering
from xladiff.fuzz.generator.style import ProgramStyle, Row, draw_style
from xladiff.fuzz.generator.table import ON_REQUEST, TABLE
from xladiff.ir.graph import Value
from xladiff.ops.registry import definitions
from xladiff.ops.sampling import data
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.sampler import Rejected

_F32 = element_named("f32")
_ELEMENTS = ("f32", "f32", "f32", "f32", "bf16", "bf16", "f16", "f64")
_PAIRS_IN_A_PROGRAM = 6
_RANGES = ((0.1, 0.9), (0.2, 3), (-2, 2), (1.1, 4), (-0.9, -0.1), (0.02, 0.2), (-4, -1.1), (-0.9, 0.9))

_FUNCTIONS = [
    Row(kind, "library", 4 if kind in library.COMMON else 0.8, make=library.apply)
    for kind in library.FUNCTIONS
]
_REMADE = {"divide": library.divide, "convert": library.convert}
# The dynamic forms become the static ones before any compiler sees them.
_OTHERS = [
    replace(row, make=_REMADE.get(row.kind, row.make))
    for row in TABLE
    if "float" in row.accepts
    and row.weight > 0.1
    and row.kind not in {"sqrt", "compare", "is_finite", "complex", "bitcast_convert"}
]
# After a value that was rounded, an op that jumps could only be judged "too close to call".
_SMOOTH = [
    row
    for row in _OTHERS
    if not (found := definitions()[row.kind]).is_discontinuous
    and not found.is_control
    and row.kind != "select"
]
_ON_REQUEST = [
    row
    for row in ON_REQUEST
    if "float" in row.accepts and (found := definitions()[row.kind]).rounds and not found.is_discontinuous
]
FLOAT_KINDS = frozenset(row.kind for row in _FUNCTIONS + _OTHERS + _ON_REQUEST)


def draft_float(rng: Rng, steering: Steering, seed: int, index: int) -> Sample:
    floats = sorted((element for element in steering.elements if element.kind == "float"), key=str)
    element = rng.choice(floats) if floats else element_named(rng.choice(_ELEMENTS))
    b = ProgramBuilder(Draft(rng, _style(rng, element, steering)))
    # An accelerator's own kernels are for layers, and a CPU's are mostly loops around functions.
    if index % (4 if steering.large else 2) == 0:
        turn = index // (4 if steering.large else 2)
        b.style = replace(b.style, elements=(element if floats else _F32,))
        if outputs := [y for pair in _pairs_of_turn(seed, turn, steering.ops) for y in _pair(b, *pair)]:
            return finish(b, outputs)
    way = rng.weighted((_layers, _chain, _wide_range), (14 if steering.large else 5, 3, 1))
    return finish(b, way(b, steering))


def _style(rng: Rng, element: Element, steering: Steering) -> ProgramStyle:
    style = draw_style(
        rng, _FUNCTIONS + _SMOOTH + _ON_REQUEST, replace(steering, elements=frozenset([element]))
    )
    return replace(style, elements=(element,), reals=rng.choice(_RANGES), constants=min(style.constants, 0.3))


def _pairs_of_turn(seed: int, turn: int, wanted: frozenset[str]) -> list[tuple[Row, Row]]:
    """Every function comes after every op in turn, since chance would take long to try them all."""
    cycle, place = divmod(turn, 3)
    # CHLO stays apart, so that a backend without it can still run the rest.
    start = cycle if place == 2 else 2 * cycle + place
    pairs = _pairs(seed, place == 2, wanted) or _pairs(seed, place != 2, wanted)
    return [
        pairs[(start * _PAIRS_IN_A_PROGRAM + at) % len(pairs)] for at in range(_PAIRS_IN_A_PROGRAM) if pairs
    ]


@cache
def _pairs(seed: int, with_chlo: bool, wanted: frozenset[str]) -> list[tuple[Row, Row]]:
    """Those of two wanted ops come first, and then those of the ops that models use most."""
    pairs = [
        (first, then)
        for first in _OTHERS + _FUNCTIONS
        for then in _FUNCTIONS
        if with_chlo == ("chlo." in first.kind + then.kind)
        and (not wanted or wanted & {first.kind, then.kind})
    ]
    return sorted(
        Rng("pairs", seed).shuffled(pairs),
        key=lambda pair: sum((row.weight < 1) - 3 * (row.kind in wanted) for row in pair),
    )


def _pair(outer: ProgramBuilder, first: Row, then: Row) -> list[Value]:
    """A function of an op's result, on the first range of data that the function is defined for."""
    rng, (element,) = outer.rng, outer.style.elements
    alike = rng.shuffled(zip(_RANGES, _RANGES, strict=True))
    for reals, of_others in alike + rng.shuffled(permutations(_RANGES, 2))[:24]:
        b, shape = ProgramBuilder(outer.draft), (rng.between(2, 6), rng.choice((3, 4, 8, 9, 17)))
        b.style = replace(outer.style, reals=reals, shape=shape, sizes=(2, 3, 4), unusual=0.05, constants=0)
        x = b.fresh(TensorType(shape, element))
        b.style = replace(b.style, reals=of_others)
        for y in [y for y in b.grow(first, x) if y.type.element is element and y in b.producers][:1]:
            for z in b.grow(then, y):
                if 2 * np.count_nonzero(b.array(z)) > z.type.size:
                    outer.ops += b.ops
                    return [z]
    return []


def _chain(b: ProgramBuilder, _: Steering) -> list[Value]:
    made = [value for _ in range(b.rng.between(3, 8)) for value in b.grow()]
    outputs = [value for value in unused(b, made) if value.type.element.kind == "float"][-2:]
    return [library.finite(b, value) for value in outputs]


def _wide_range(b: ProgramBuilder, steering: Steering) -> list[Value]:
    """One function on data of many magnitudes, since its approximation has a branch for each range."""
    row = b.rng.choice([row for row in _FUNCTIONS if row.kind in steering.ops] or _FUNCTIONS)
    (element,), count = b.style.elements, b.rng.choice((64, 257))
    for _ in range(6):
        low = b.rng.between(-20, 10)
        sizes = 2 ** data.uniform(b.rng, count, low, low + b.rng.choice((1, 4, 10)))
        numbers = b.rng.choice((0, 0, 0, 1)) + b.rng.choice((1, 1, -1)) * sizes
        with suppress(Rejected):
            return [library.apply(b, row.kind, b.argument(numbers.astype(element.dtype)))]
    raise Rejected


def _layers(b: ProgramBuilder, steering: Steering) -> list[Value]:
    sizes = layers.LARGE_SIZES if steering.large else layers.SMALL_SIZES
    shape = (*[b.rng.choice((1, 2, 3))] * b.rng.chance(0.4), b.rng.choice(sizes), b.rng.choice(sizes))
    b.style = replace(
        b.style, reals=(-2, 2), sizes=sizes, most_elements=16 * max(math.prod(shape), max(sizes) ** 2)
    )
    x = b.argument(b.varied(TensorType(shape, b.style.elements[0])))
    # In a narrow type, the rounding of a second layer would hide most faults of the first.
    for _ in range(b.rng.choice((1, 1, 2, 3) if x.type.element.bits >= 32 else (1,))):
        x = b.rng.choice(layers.LAYERS)(b, x)
    return [library.finite(b, x)]
