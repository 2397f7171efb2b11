"""Programs on real-valued data, whose many right answers differ only by rounding."""

import math
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np

from xladiff.base import Element, TensorType, element_named
from xladiff.fuzz.generator import layers
from xladiff.fuzz.generator.builder import ProgramBuilder
from xladiff.fuzz.generator.op_weights import EXACT_CHOICES, ON_REQUEST, OpChoice
from xladiff.fuzz.generator.sample import Sample, Steering
from xladiff.fuzz.generator.style import ProgramStyle, draw_style
from xladiff.ir import Value
from xladiff.ops import Rejected, Rng, data, definitions

Pair = tuple[OpChoice, OpChoice]  # any op, and the library function that takes its result

_ELEMENTS = ("f32", "f32", "f32", "f32", "bf16", "bf16", "f16", "f64")
_PAIRS_IN_A_PROGRAM = 6
_RANGES = ((0.1, 0.9), (0.2, 3), (-2, 2), (1.1, 4), (-0.9, -0.1), (0.02, 0.2), (-4, -1.1), (-0.9, 0.9))

# Only the newest StableHLO has the first two, and jax no longer emits the third.
_LEFT_OUT = ("exp2", "log2", "chlo.tan")
_COMMON_IN_CHLO = ("chlo.erf", "chlo.erfc")
_FUNCTIONS = [
    OpChoice(kind, "library", 4 if "." not in kind or kind in _COMMON_IN_CHLO else 0.8)
    for kind, op in sorted(definitions().items())
    if (op.ulps or kind == "sqrt") and op.is_elementwise and kind not in _LEFT_OUT
]
# The rarest ops are left out: they are mostly dynamic forms, which become static before a compiler sees them.
_OTHER_OPS = [
    choice
    for choice in EXACT_CHOICES
    if "float" in choice.element_kinds
    and choice.weight > 0.1
    and choice.kind not in ("sqrt", "compare", "is_finite", "complex", "bitcast_convert")
]
# A discontinuous op, a branch or a select could not be judged on operands that were rounded.
_CONTINUOUS_OPS = [
    choice
    for choice in _OTHER_OPS
    if not (choice.definition.is_discontinuous or choice.definition.is_control or choice.kind == "select")
]
_ON_REQUEST = [
    choice
    for choice in ON_REQUEST
    if "float" in choice.element_kinds and choice.definition.rounds and not choice.definition.is_discontinuous
]
FLOAT_KINDS = frozenset(choice.kind for choice in _FUNCTIONS + _OTHER_OPS + _ON_REQUEST)


def draft_float(rng: Rng, steering: Steering, seed: int, index: int) -> Sample:
    floats = sorted((element for element in steering.elements if element.kind == "float"), key=str)
    element = rng.choice(floats) if floats else element_named(rng.choice(_ELEMENTS))
    b = ProgramBuilder(rng, _style(rng, element, steering))
    # An accelerator's own kernels are for layers, and a CPU's are mostly loops around functions.
    turn, rest = divmod(index, 4 if steering.large else 2)
    if rest == 0:
        b.style = replace(b.style, elements=(element if floats else element_named("f32"),))
        if outputs := [y for pair in _pairs_of_turn(seed, turn, steering.ops) for y in _add_pair(b, *pair)]:
            return b.finish(outputs)
    add_ops = rng.weighted((_add_layers, _add_chain, _add_wide_range), (14 if steering.large else 5, 3, 1))
    outputs = add_ops(b, steering)
    b.require_finite(*outputs)
    return b.finish(outputs)


def _style(rng: Rng, element: Element, steering: Steering) -> ProgramStyle:
    choices = _FUNCTIONS + _CONTINUOUS_OPS + _ON_REQUEST
    style = draw_style(rng, choices, replace(steering, elements=frozenset([element])))
    return replace(style, elements=(element,), reals=rng.choice(_RANGES), constants=min(style.constants, 0.3))


def _pairs_of_turn(seed: int, turn: int, wanted: frozenset[str]) -> list[Pair]:
    """The next pairs in a fixed cycle through all of them, since random draws would take long to cover it."""
    # Every third turn is for the pairs with CHLO, so that a backend without it can still run the rest.
    cycle, place = divmod(turn, 3)
    with_chlo = place == 2
    pairs = _all_pairs(seed, with_chlo, wanted) or _all_pairs(seed, not with_chlo, wanted)
    start = _PAIRS_IN_A_PROGRAM * (cycle if with_chlo else 2 * cycle + place)
    return [pairs[(start + at) % len(pairs)] for at in range(_PAIRS_IN_A_PROGRAM)] if pairs else []


@cache
def _all_pairs(seed: int, with_chlo: bool, wanted: frozenset[str]) -> list[Pair]:
    """Pairs of two wanted ops come first, and then pairs of the ops that models use most."""
    pairs = [
        (first, function)
        for first in _OTHER_OPS + _FUNCTIONS
        for function in _FUNCTIONS
        if with_chlo == ("chlo." in first.kind + function.kind)
        and (not wanted or wanted & {first.kind, function.kind})
    ]
    return sorted(
        Rng("pairs", seed).shuffled(pairs),
        key=lambda pair: sum((op.weight < 1) - 3 * (op.kind in wanted) for op in pair),
    )


def _add_pair(outer: ProgramBuilder, first: OpChoice, function: OpChoice) -> list[Value]:
    """A function of an op's result, on the first range of data that the function is defined for."""
    rng, (element,) = outer.rng, outer.style.elements
    equal_ranges = rng.shuffled(zip(_RANGES, _RANGES, strict=True))
    for of_main, of_others in equal_ranges + rng.shuffled(permutations(_RANGES, 2))[:24]:
        b, shape = outer.nested(), (rng.between(2, 6), rng.choice((3, 4, 8, 9, 17)))
        b.style = replace(outer.style, reals=of_main, shape=shape, sizes=(2, 3, 4), unusual=0.05, constants=0)
        x = b.fresh(TensorType(shape, element))
        b.style = replace(b.style, reals=of_others)
        computed = [y for y in b.grow(first, x) if y.type.element is element and y in b.producers]
        results = b.grow(function, computed[0]) if computed else []
        # A relative error does not show in zeros.
        if results and 2 * np.count_nonzero(b.array(results[0])) > results[0].type.size:
            outer.ops += b.ops
            return results
    return []


def _add_chain(b: ProgramBuilder, _: Steering) -> list[Value]:
    made = [value for _ in range(b.rng.between(3, 8)) for value in b.grow()]
    return [value for value in b.unused(made) if value.type.element.kind == "float"][-2:]


def _add_wide_range(b: ProgramBuilder, steering: Steering) -> list[Value]:
    """One function on data of many magnitudes, since its approximation has a branch for each range."""
    function = b.rng.choice([op for op in _FUNCTIONS if op.kind in steering.ops] or _FUNCTIONS)
    (element,), count = b.style.elements, b.rng.choice((64, 257))
    for _ in range(6):
        low = b.rng.between(-20, 10)
        sizes = 2 ** data.uniform(b.rng, count, low, low + b.rng.choice((1, 4, 10)))
        numbers = b.rng.choice((0, 0, 0, 1)) + b.rng.choice((1, 1, -1)) * sizes
        if results := b.grow(function, b.argument(numbers.astype(element.dtype))):
            return results
    raise Rejected


def _add_layers(b: ProgramBuilder, steering: Steering) -> list[Value]:
    sizes = layers.LARGE_SIZES if steering.large else layers.SMALL_SIZES
    batch = b.rng.choice((1, 2, 3))
    shape = (*([batch] if b.rng.chance(0.4) else []), b.rng.choice(sizes), b.rng.choice(sizes))
    most_elements = 16 * max(math.prod(shape), max(sizes) ** 2)
    b.style = replace(b.style, reals=(-2, 2), sizes=sizes, most_elements=most_elements)
    x = b.argument(b.varied(TensorType(shape, b.style.elements[0])))
    # In a narrow type, the rounding of a second layer would hide most faults of the first.
    for _ in range(b.rng.choice((1, 1, 2, 3) if x.type.element.bits >= 32 else (1,))):
        x = b.rng.choice(layers.LAYERS)(b, x)
    return [x]
