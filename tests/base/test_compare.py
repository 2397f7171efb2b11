"""The comparator, against exact rational arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xladiff.base import ELEMENTS, EXACT, Tolerance, compare_output, draw, element_named

REALS = [element for element in ELEMENTS if element.kind != "complex"]
FLOATS = [element for element in REALS if element.kind == "float"]


def from_bits(bits, element):
    return np.array([bits], f"u{element.dtype.itemsize}").view(element.dtype)


def value_of(array):
    """A fraction, or the float itself where it is not finite."""
    if element_named(array.dtype.name).kind != "float":
        return Fraction(int(array[0]))
    return Fraction(float(array[0])) if math.isfinite(float(array[0])) else float(array[0])


@st.composite
def numbers(draw, elements=REALS):
    element = draw(st.sampled_from(elements))
    return from_bits(draw(st.integers(0, (1 << element.bits) - 1)), element)


@st.composite
def near_pairs(draw, elements=REALS):
    """A number and a cast of it, or a neighbour of that: the pairs that a careless cast takes for equal."""
    first, other = draw(numbers(elements)), draw(st.sampled_from(elements))
    wide = first.astype(np.float64 if element_named(first.dtype.name).kind == "float" else np.int64)
    with np.errstate(all="ignore"):
        bits = int(wide.astype(other.dtype).view(f"u{other.dtype.itemsize}")[0])
    pair = [first, from_bits((bits + draw(st.sampled_from([0, 0, 1, -1]))) % (1 << other.bits), other)]
    return draw(st.permutations(pair))


@pytest.mark.parametrize("element", ELEMENTS, ids=str)
def test_no_flipped_bit_passes(element):
    part = element.part
    patterns = (
        np.random.default_rng(0).integers(0, 1 << part.bits, 64, np.uint64).astype(f"u{part.dtype.itemsize}")
    )
    patterns[:2] = 0, (1 << part.bits) - 1
    for bit in range(part.bits):
        for position in (0, 1, 63):
            flipped = patterns.copy()
            flipped[position] ^= 1 << bit
            assert compare_output(patterns.view(element.dtype), flipped.view(element.dtype)).mismatches == 1
    assert compare_output(patterns.view(element.dtype), patterns.copy().view(element.dtype)).passed


@pytest.mark.slow
@settings(max_examples=800)
@given(near_pairs())
def test_two_types_pass_only_on_equal_value(pair):
    actual, expected = pair
    both_floats = all(element_named(each.dtype.name).kind == "float" for each in pair)
    if actual.dtype == expected.dtype:
        equal = actual.tobytes() == expected.tobytes()
    else:
        equal = value_of(actual) == value_of(expected)
        if equal and both_floats:
            equal = math.copysign(1, float(actual[0])) == math.copysign(1, float(expected[0]))
    assert compare_output(actual, expected).passed == equal


@pytest.mark.slow
@settings(max_examples=800)
@given(near_pairs(), st.sampled_from([0, 1e-9, 0.5, 1, 2.0**53]), st.sampled_from([0, 2.0**-60, 1e-3]))
def test_nothing_outside_atol_and_rtol_passes(pair, atol, rtol):
    actual, expected = map(value_of, pair)
    passed = compare_output(*pair, Tolerance(atol=atol, rtol=rtol)).passed
    if isinstance(actual, float) or isinstance(expected, float):
        assert passed == compare_output(*pair).passed
    elif actual != expected:
        assert passed == (abs(actual - expected) <= Fraction(atol) + Fraction(rtol) * abs(expected))


@pytest.mark.slow
@given(numbers(FLOATS), st.integers(1, 5))
def test_ulp_counts_steps(number, steps):
    element = element_named(number.dtype.name)
    bits = int(number.view(f"u{number.itemsize}")[0])
    walk = [from_bits((bits + step) % (1 << element.bits), element) for step in range(steps + 1)]
    if all(math.isfinite(float(each[0])) and float(each[0]) > 0 for each in walk):
        assert compare_output(number, walk[-1]).max_ulp == steps
        assert compare_output(number, walk[-1], Tolerance(ulp=steps)).tolerated == 1
        assert not compare_output(number, walk[-1], Tolerance(ulp=steps - 1)).passed


OTHER_NAN = np.array([0x7FC00001], np.uint32).view(np.float32)


@pytest.mark.parametrize(
    ("actual", "expected", "tolerance", "passes"),
    [
        (np.float32([-0.0]), np.float32([0.0]), EXACT, False),
        (np.float32([-0.0]), np.float32([0.0]), Tolerance(allow=("signed-zero",)), True),
        (np.float32([-0.0]), np.int64([0]), EXACT, True),
        (np.float32([-0.0]), np.float64([0.0]), EXACT, False),
        (np.float32([np.nan]), OTHER_NAN, EXACT, False),
        (np.float32([np.nan]), OTHER_NAN, Tolerance(ulp=10**9, atol=1e300), False),
        (np.float32([np.nan]), OTHER_NAN, Tolerance(allow=("nan-payload",)), True),
        (np.float32([np.nan]), np.float32([1]), Tolerance(allow=("nan-payload",)), False),
        (np.float32([np.nan]), np.float64([np.nan]), EXACT, False),
        (np.float32([np.inf]), np.float32([np.finfo("f4").max]), Tolerance(ulp=5, rtol=1e300), False),
        (np.float32([2.5]), np.int64([2]), EXACT, False),
        (np.float64([2**53]), np.int64([2**53 + 1]), EXACT, False),
        (np.uint64([2**63]), np.int64([-(2**63)]), EXACT, False),
        (np.complex64([1 + 1j]), np.int64([1]), EXACT, False),
        (np.complex64([1]), np.int64([1]), EXACT, True),
        (np.int32([1, 1]), np.int32([[1, 1]]), EXACT, False),
        (np.zeros((0, 2)), np.zeros((0, 3)), EXACT, False),
    ],
)
def test_the_rules_at_their_edges(actual, expected, tolerance, passes):
    assert compare_output(actual, expected, tolerance).passed == passes


def test_a_large_output_is_counted_and_located():
    expected = np.ones((1500, 1001), np.float32)
    actual = expected.copy()
    actual[700, 3], actual[-1, -1] = np.nextafter(np.float32(1), np.float32(2)), 3
    found = compare_output(actual, expected)
    assert (found.mismatches, found.max_abs_diff, found.max_rel_diff) == (2, 2.0, 2.0)
    assert [each.index for each in found.first] == [(700, 3), (1499, 1000)]
    assert (found.first[0].actual_bits, found.first[0].expected_bits) == ("0x3f800001", "0x3f800000")
    picture = draw(actual, expected, EXACT, 0)
    assert np.argwhere(picture.cells).tolist() == [[14, 0], [31, 63]]
    assert {bucket: count for bucket, count in picture.histogram if count} == {"1": 1, "65536+": 1}


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("least", [-100, 2])
def test_the_largest_distances_of_many_mismatches(dtype, least):
    chance = np.random.default_rng(0)
    expected = chance.integers(max(least, 0) if dtype == "u2" else least, 100, 400_000).astype(dtype)
    actual = expected + np.ones((), dtype)
    expected[-5], actual[-5] = 3, 120
    found = compare_output(actual, expected)
    assert (found.mismatches, found.max_abs_diff, found.max_rel_diff) == (400_000, 117, 39)
