"""The types, sizes and data that a sampler keeps to."""

from collections.abc import Sequence
from dataclasses import dataclass

from xladiff.base import Element, element_named
from xladiff.ops.sampling.rng import Rng

_ELEMENT_WEIGHTS = (
    {"i1": 5, "i2": 0.1, "i4": 0.5, "i8": 6, "i16": 3, "i32": 22, "i64": 5}
    | {"ui2": 0.1, "ui4": 0.4, "ui8": 6, "ui16": 3, "ui32": 5, "ui64": 3}
    | {"f8E4M3FN": 0.4, "f8E5M2": 0.3, "bf16": 4, "f16": 3, "f32": 20, "f64": 4}
    | {"complex<f32>": 1, "complex<f64>": 0.3}
)


@dataclass(frozen=True, kw_only=True)
class Style:
    elements: tuple[Element, ...]
    index_element: Element
    sizes: tuple[int, ...]  # for new dimensions
    most_elements: int  # of a new value
    unusual: float  # the chance of each unusual attribute or index
    out_of_range: float = 0  # the chance of start indices out of range, beyond what `unusual` gives
    constants: float = 0  # the chance that new data is a constant, and not an argument
    extremes: float = 0  # the chance that integer data reaches the limits of its type
    is_signed: bool = True  # whether data may be negative
    widens: bool = True  # whether a sum of products may have a wider type than its factors
    wrapping: bool = False  # whether integers may overflow
    reals: tuple[float, float] | None = None  # the range of float data, in a program that may round


def any_element(rng: Rng, kinds: Sequence[str] = ()) -> Element:
    names = [name for name in _ELEMENT_WEIGHTS if not kinds or element_named(name).kind in kinds]
    return element_named(rng.weighted(names, (_ELEMENT_WEIGHTS[name] for name in names)))


def wider(rng: Rng, element: Element) -> Element:
    """A random wider type that holds every value of `element`, or `element` itself if there is none."""
    kinds = ("uint", "int") if element.kind == "uint" else (element.kind,)
    options = [e for e in map(element_named, _ELEMENT_WEIGHTS) if e.kind in kinds and e.bits > element.bits]
    usual = [each for each in options if each.bits == 32]
    return rng.choice(options + 3 * usual or [element])
