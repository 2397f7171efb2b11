"""Numbers written as text, turned into bits with one correct rounding, and back."""

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np

from xladiff.base.errors import BadInput, clip
from xladiff.base.values.types import Array, Element, bits_of, element_of

_TRUTH = {"true": 1, "false": 0}


def parse_numbers(words: Sequence[str], element: Element) -> Array:
    """A flat array of a real type. For a float, `0x7FC00001` gives the bits, as in MLIR."""
    parse = _float_bits if element.kind == "float" else _integer_bits
    bits = []
    for word in words:
        try:
            bits.append(parse(word.lower(), element))
        except (ValueError, ArithmeticError):
            raise BadInput(f"{clip(word, 40)!r} is not a value of {element.name}") from None
    return np.array(bits, f"u{element.dtype.itemsize}").view(element.dtype)


def _integer_bits(word: str, element: Element) -> int:
    if word in _TRUTH and element.kind == "bool":
        return _TRUTH[word]
    value = int(word, 16 if "x" in word else 10)
    low, high = element.limits
    if not low <= value <= high:
        raise ValueError(word)
    return value % (1 << element.bits)


def _float_bits(word: str, element: Element) -> int:
    if word.startswith("0x") and "p" not in word:
        bits = int(word, 16)
        if bits >> element.bits:
            raise ValueError(word)
        return bits
    value = float.fromhex(word) if "p" in word else float(word)
    if math.isinf(value) and "inf" not in word:
        raise ValueError(word)
    if math.isfinite(value) and value and element.bits < 64:
        exact = Fraction(value if "p" in word else Decimal(word))
        value = math.copysign(nearest(exact, element), value)
    with np.errstate(all="ignore"):
        stored = np.array(value).astype(element.dtype)
    # A type with no infinity, NaN, zero or sign would silently store something else.
    if float(stored) != value and not (math.isnan(value) and math.isnan(float(stored))):
        raise ValueError(word)
    return int(bits_of(stored))


def nearest(value: Fraction, element: Element) -> Fraction:
    """Round to the type's precision, ties to even. The result may be past its greatest value."""
    exponent = abs(value.numerator).bit_length() - value.denominator.bit_length()
    if abs(value) < Fraction(2) ** exponent:
        exponent -= 1
    step = Fraction(2) ** int(max(exponent, element.finfo.minexp) - element.finfo.nmant)
    return Fraction(round(value / step) * step)


def format_number(scalar: Array) -> str:
    """The shortest text that reads back as the same value."""
    element = element_of(scalar.dtype)
    if element.kind == "complex":
        return f"({format_number(scalar.real)}, {format_number(scalar.imag)})"
    if element.kind == "bool":
        return "true" if scalar else "false"
    if element.is_integer:
        return str(int(scalar))
    return str(scalar[()]) if element.is_native else str(np.float32(float(scalar)))


def format_bits(scalar: Array) -> str:
    """A scalar's bits in hexadecimal. The parts of a complex one are joined by a colon."""
    digits = -(-element_of(scalar.dtype).part.bits // 4)
    return ":".join(f"0x{int(part):0{digits}x}" for part in bits_of(scalar).reshape(-1))
