"""Programs that a released compiler gets wrong. The `cause:` tags are model-labelled."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf, nan

import numpy as np

from ..elements import whole_range
from ..graph import Case, Graph, Value
from ..ops.elementwise import clamp, compare, convert
from ..ops.indexing import ELEMENTS, IndexMap, dynamic_slice, dynamic_update_slice, scatter, scattered
from ..ops.layout import sliced
from ..ops.reductions import Window, reduce, reduce_window

Build = Callable[[Graph], list[Value]]
_XLA = "https://github.com/openxla/xla/issues/"
_JAX = "https://github.com/jax-ml/jax/issues/"
_IREE = "https://github.com/iree-org/iree/issues/"
_BUILDERS: list[Callable[[], Case]] = []


def _regression(cause: str, source: str = "", allow: tuple[str, ...] = ()) -> Callable[[Build], Build]:
    """Registers a case that takes its name and description from the decorated function."""

    def register(build: Build) -> Build:
        def make() -> Case:
            g = Graph(build.__name__, lossy=True)
            description = " ".join(str(build.__doc__).split())
            return replace(
                g.finish(description, *build(g), tags=[f"cause:{cause}"], source=source), allow=allow
            )

        _BUILDERS.append(make)
        return build

    return register


@_regression("approximation")
def _atan2(g: Graph) -> list[Value]:
    """atan2 at signed zeros and infinities, where IEEE 754 fixes the answer."""
    y = g.given([0.0, -0.0, 0.0, -0.0, inf, 1], "f32")
    return [y.apply("atan2", g.given([0.0, -1, -0.0, 2, inf, 0.0], "f32"))]


@_regression("miscompile", _XLA + "44705")
def _atan2_of_folded_zero(g: Graph) -> list[Value]:
    """Both arguments of atan2 turn out to be +0, so the answer is +0; it comes back as NaN."""
    a, b = g.given([1, 5, -2, 4], "f32"), g.given([3, 2, -2, 9], "f32")
    zero = convert(compare("GT", a, b) ^ compare("GT", a, b), "f32")
    return [zero.apply("atan2", zero)]


@_regression("excess-precision", _JAX + "23007")
def _bf16_sum_error_term(g: Graph) -> list[Value]:
    """b - ((a + b) - a) recovers what a bf16 addition rounded away; skipping the rounding of the sum makes
    it zero."""
    a, b = g.given([256, 1, 100, 3], "bf16"), g.given([0.75, 2**-9, 0.126953125, 1], "bf16")
    return [convert(b - ((a + b) - a), "f32")]


@_regression("crash", _XLA + "48719")
def _compiler_aborts(g: Graph) -> list[Value]:
    """A one-element window with negative padding only crops two rows, yet the compiler kills the process."""
    x = g.given(np.arange(15).reshape(5, 3), "f32")
    return [reduce_window("add", x, Window((1, 1), padding=((-2, 0), (0, 0))))]


@_regression("reassociation")
def _constants_reassociated(g: Graph) -> list[Value]:
    """Adding and removing 1e8 rounds x to a multiple of 8; combining the two constants first returns x
    unchanged."""
    return [g.given([1, 0.3, -7.25, 40], "f32") + 1e8 + -1e8]


@_regression("reciprocal")
def _divide_by_constant(g: Graph) -> list[Value]:
    """x / 10 is computed as x times a rounded tenth, which is off by one unit in the last place for some
    x."""
    return [g.given([5, 9, 13, 18, 41, 20], "f32").apply("divide", 10)]


@_regression("implementation-defined", _IREE + "24591")
def _float_to_int_out_of_range(g: Graph) -> list[Value]:
    """f32 to i32 beyond the range. The spec leaves this open: the expected values follow the saturating
    convention (NaN gives 0), so a mismatch is a disagreement, not a bug."""
    x = g.given([3e9, -3e9, nan, inf, -7.9, 100.5], "f32")
    saturated = np.clip(np.trunc(np.nan_to_num(x.wide)), *whole_range("i32"))
    return [g.pretty(f"convert {x.name}", [x], g.store(saturated, "i32"))]


@_regression("fma", _XLA + "41579")
def _fused_multiply_add(g: Graph) -> list[Value]:
    """c is minus the rounded product, so a*b + c is zero; a fused multiply-add returns the rounding error."""
    a, b = g.given([4097, 0.1, 1 + 2**-12, 3], "f32"), g.given([4099, 0.7, 1 + 2**-12, 5], "f32")
    return [a * b + g.given(-a.wide * b.wide, "f32")]


@_regression("nan-handling", _XLA + "2438", allow=("nan-payload",))
def _mask_times_nan(g: Graph) -> list[Value]:
    """A false mask times NaN or infinity is NaN (sign and payload are not specified); turning the product
    into a select gives 0."""
    return [convert(g.given([0, 1, 0, 0], "i1"), "f32") * g.given([nan, 2.5, inf, 7], "f32")]


@_regression("miscompile")
def _max_of_clamp(g: Graph) -> list[Value]:
    """maximum(lo, clamp(lo, x, hi)) is reduced to the clamp alone, which is wrong wherever lo > hi. No
    public report is known."""
    low, x = g.given([1, 1, 5, 6, 0, 9], "i32"), g.given([-9, 0, 3, 5, 50, 2], "i32")
    return [low.apply("maximum", clamp(low, x, g.given([4, 4, 2, 3, 8, 7], "i32")))]


@_regression("miscompile", _JAX + "40849")
def _nested_dynamic_slice_clamp(g: Graph) -> list[Value]:
    """A slice of a slice whose first start needs clamping; the merged slice clamps with the wrong size."""
    window = dynamic_slice(g.given(np.arange(100, 112), "i32"), [g.given(11, "i32")], (5,))
    return [dynamic_slice(window, [g.given(1, "i32")], (2,))]


@_regression("miscompile", _IREE + "19996")
def _power_negative_base(g: Graph) -> list[Value]:
    """A negative base to a whole-number power has an exact real result."""
    return [g.given([-2, -3, -1, -0.5], "f32").apply("power", g.given([3, 2, 5, -1], "f32"))]


@_regression("crash", _JAX + "40412")
def _rank_seven_reduce_crashes(g: Graph) -> list[Value]:
    """A rank-7 product summed over one axis, with another axis of length one, compiles but dies while
    running."""
    counts = np.arange(6144).reshape(2, 1, 3, 2, 8, 8, 8)
    a, b = convert(g.given(counts % 11, "i8"), "f32"), convert(g.given(counts % 7 + 1, "i8"), "f32")
    return [convert(reduce("add", a * b, (3,)), "i8")]


@_regression("miscompile", _XLA + "48714")
def _reduce_window_base_dilation(g: Graph) -> list[Value]:
    """Row pairs are summed while columns are spread apart by base dilation; on a large input the gaps are
    left out."""
    x = convert(g.given(np.arange(64 * 72).reshape(64, 72) * 37 % 101 + 1, "i8"), "f32")
    return [sliced(reduce_window("add", x, Window((2, 1), (2, 1), base_dilations=(1, 2))), (0, 2), (0, 16))]


@_regression("miscompile", _XLA + "48716")
def _scatter_empty_index_vector(g: Graph) -> list[Value]:
    """Four updates with zero-length indices all add to one element; only one of them arrives."""
    x, updates = g.given([100], "i32"), g.given([[3], [20], [500], [7]], "i32")
    dims = IndexMap(window=(1,), collapsed=(), indexed=())
    return [scatter(x, g.constant(np.zeros((4, 0)), "i32"), updates, dims, "add")]


@_regression("algebraic-identity", _XLA + "42732")
def _sqrt_of_square(g: Graph) -> list[Value]:
    """The square overflows or underflows, so its root is infinity or zero; rewriting the pair to abs returns
    |x|."""
    x = g.given([1e25, -3e30, 3, 1e-30], "f32")
    return [(x * x).apply("sqrt")]


@_regression("subnormal-flush", _JAX + "26658")
def _subnormal_add(g: Graph) -> list[Value]:
    """Adding zero or another subnormal to an f64 subnormal gives zero."""
    return [g.given([2.0**-1050, -(2.0**-1030), 5e-324, 1], "f64") + g.given([0, 0, 5e-324, 2], "f64")]


@_regression("subnormal-flush", _JAX + "16200")
def _subnormal_equals_zero(g: Graph) -> list[Value]:
    """An f32 subnormal compares equal to zero."""
    return [compare("EQ", g.given([2.0**-149, -(2.0**-130), 0, 1], "f32"), g.given([0, 0, 0, 0], "f32"))]


@_regression("miscompile", _XLA + "29362")
def _two_operand_scatter_set(g: Graph) -> list[Value]:
    """One scatter writes different updates into two arrays that both start from the same zeros; each result
    must get its own updates."""
    at, updates = g.given([[3], [1]], "i32"), [g.given([11, 12], "f32"), g.given([-3, -4], "f32")]
    blank = g.constant(np.zeros(5), "f32")
    return g.generic(
        "scatter",
        [blank, blank, at, *updates],
        [scattered(blank, at, update, ELEMENTS, "set") for update in updates],
        [g.region(lambda *old_and_new: old_and_new[2:], *[blank.data[0]] * 4)],
        scatter_dimension_numbers=ELEMENTS.attribute("scatter", at),
        unique_indices="true",
    )


@_regression("miscompile")
def _update_overwrites_operand(g: Graph) -> list[Value]:
    """A patched array is returned next to the untouched argument; the patch shows up in both. No public
    report was found."""
    x = g.given([1, 2, 3, 4, 5, 6], "i32")
    return [dynamic_update_slice(x, g.given([70, 80], "i32"), [g.given(2, "i32")]), x]


def cases() -> Iterator[Case]:
    return (make() for make in _BUILDERS)
