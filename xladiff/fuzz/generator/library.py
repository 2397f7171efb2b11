"""Library functions, and the other elementwise ops that only a program that may round has in full."""

from dataclasses import replace

import numpy as np

from xladiff.base.values.types import element_named
from xladiff.fuzz.generator.builder import ProgramBuilder
from xladiff.ir.graph import Value
from xladiff.ops.elementwise.templates import sample_any
from xladiff.ops.precision import widen
from xladiff.ops.registry import definitions
from xladiff.ops.sampling import data
from xladiff.ops.sampling.sampler import Rejected

# Only the newest StableHLO has the first two, and jax no longer emits the third.
_LEFT_OUT = ("exp2", "log2", "chlo.tan")
FUNCTIONS = sorted(
    each.kind
    for each in definitions().values()
    if (each.ulps or each.kind == "sqrt") and each.is_elementwise and each.kind not in _LEFT_OUT
)
COMMON = frozenset(kind for kind in FUNCTIONS if "." not in kind) | {"chlo.erf", "chlo.erfc"}


def finite(b: ProgramBuilder, x: Value) -> Value:
    if not np.isfinite(widen(b.array(x))).all():
        raise Rejected
    return x


def apply(b: ProgramBuilder, kind: str, x: Value) -> Value:
    """The sampler of a square root keeps to exact ones, which is not needed here."""
    return finite(b, b.emit(kind, [x]) if kind == "sqrt" else b.sample(kind, x)[0])


def divide(b: ProgramBuilder, kind: str, x: Value) -> Value:
    return finite(b, sample_any(b, kind, x))


def convert(b: ProgramBuilder, kind: str, x: Value) -> Value:
    """There and back, or from an argument of another type."""
    names = [name for name in ("f16", "bf16", "f32", "f64") if name != x.type.element.name]
    other = element_named(b.rng.choice(names))
    if x in b.producers:
        source = b.emit(kind, [x], element=other)
    elif b.rng.chance(0.3):
        source = b.argument(data.drawn(b.rng, replace(x.type, element=element_named("i32")), 1, 4))
    else:
        source = b.argument(b.array(x).astype(other.dtype))
    return finite(b, b.emit(kind, [source], element=x.type.element))
