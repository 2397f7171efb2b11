"""Library functions, and the other elementwise ops that only a program that may round has in full."""

from dataclasses import replace

import numpy as np

from xladiff.base.values.types import element_named
from xladiff.fuzz.generator import data
from xladiff.fuzz.generator.builder import Builder
from xladiff.fuzz.generator.operands import filled, partner
from xladiff.ir.graph import Value
from xladiff.ops.traits import LIBRARY, TRAITS
from xladiff.oracle.regrouping import Rejected

# Only the newest StableHLO has the first two, and jax no longer emits the third.
FUNCTIONS = sorted(
    kind
    for kind in LIBRARY - {"exp2", "log2", "chlo.tan"} | {"sqrt"}
    if not kind.startswith("chlo.broadcast_")
)
COMMON = frozenset(kind for kind in FUNCTIONS if "." not in kind) | {"chlo.erf", "chlo.erfc"}


def finite(b: Builder, x: Value) -> Value:
    if not np.isfinite(b.array(x).astype(np.float64)).all():
        raise Rejected
    return x


def apply(b: Builder, kind: str, x: Value) -> Value:
    if kind == "chlo.polygamma":
        operands = [filled(b, b.rng.between(1, 3), x), x]
    elif kind == "chlo.zeta":
        operands = [filled(b, b.rng.choice((1.5, 2, 3)), x), x]
    elif kind == "power" and b.rng.chance(0.4):
        operands = [x, filled(b, b.rng.choice((2, 3, -1, 0.5, -0.5, 1.5, -2)), x)]
    else:
        operands = [x, partner(b, x)] if TRAITS[kind].operands == 2 else [x]
    return finite(b, b.emit(kind, operands))


def divide(b: Builder, kind: str, x: Value) -> Value:
    return finite(b, b.emit(kind, b.rng.shuffled([x, partner(b, x)])))


def convert(b: Builder, kind: str, x: Value) -> Value:
    """There and back, or from an argument of another type."""
    names = [name for name in ("f16", "bf16", "f32", "f64") if name != x.type.element.name]
    other = element_named(b.rng.choice(names))
    if x in b.draft.makers:
        source = b.emit(kind, [x], element=other)
    elif b.rng.chance(0.3):
        source = b.argument(data.drawn(b.rng, replace(x.type, element=element_named("i32")), 1, 4))
    else:
        source = b.argument(b.array(x).astype(other.dtype))
    return finite(b, b.emit(kind, [source], element=x.type.element))
