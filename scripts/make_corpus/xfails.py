"""Expected failures: case name, then backend with an optional version range, then reason."""


class NotStrict(str):
    """The reason for a failure that depends on the machine, so that a pass is no error."""


_CONTRACTS = NotStrict("contracts the multiply and the add on CPUs with FMA")
_FLUSHES = "flushes subnormals to zero"
_MASK_AS_SELECT = "turns the product with a mask into a select"
_NAN_AT_ORIGIN = "gives NaN for atan2(0, 0)"
_NARROW_CONVOLUTION = "accumulates a convolution in the type of its operands"
_NO_INTEGER_CONVOLUTION = "cuDNN has no such integer convolution"
_INT8_PRODUCT = NotStrict("gets an int8 product wrong on sm_90")


def _xla(versions: str, reason: str) -> dict[str, str]:
    """The same mark on both of XLA's platforms, for a fault in the code that they share."""
    return {f"cpu{versions}": reason, f"cuda{versions}": reason}


_BY_CASE: dict[str, dict[str, str]] = {
    # ops
    "compare-total-order": {"interpreter": "ignores TOTALORDER"},
    "convolution-dilated": {"cuda": _NO_INTEGER_CONVOLUTION},
    "convolution-widening": {"cuda": _NO_INTEGER_CONVOLUTION, "interpreter<0.11": _NARROW_CONVOLUTION},
    "dot-general-17x33xi8": {"cuda": _INT8_PRODUCT},
    "dot-general-3x7xi4": {"cpu": "the upcast to i32 keeps a four-bit layout, which the verifier rejects"},
    "fft-complex-f32": {"interpreter": "rounds its twiddle factors, and aborts on jaxlib 0.10.2"},
    "ifft-complex-f64": {"interpreter": "rounds its twiddle factors"},
    "popcnt-17xi4": _xla("<0.12.1", "counts the bits of the sign-extended byte"),
    "sort-17xi4": {"cuda": NotStrict("gives its iota a four-bit layout, which the verifier rejects")},
    # dynamic
    "any-size-convolution": {"cuda": _NO_INTEGER_CONVOLUTION},
    # programs
    "int8-convolution-layer": {"cuda": _NO_INTEGER_CONVOLUTION, "interpreter<0.11": _NARROW_CONVOLUTION},
    "int8-transformer-block": {"cuda": _INT8_PRODUCT},
    "radix-sort": {"interpreter<0.11": "a scatter overwrites its operand, which is also its updates"},
    # regressions
    "atan2": {"iree": "approximates atan2 without its special cases"},
    "atan2-of-folded-zero": {"cpu<0.11": _NAN_AT_ORIGIN, "iree": _NAN_AT_ORIGIN},
    "bf16-sum-error-term": {"iree": NotStrict("keeps bf16 sums in f32 on CPUs without bf16 arithmetic")},
    "compiler-aborts": _xla("<0.12.1", "aborts while compiling the negative padding"),
    "constants-reassociated": _xla("<0.12", "adds the two constants first"),
    "divide-by-constant": _xla("", "multiplies by the rounded reciprocal"),
    "float-to-int-out-of-range": {"iree": NotStrict("does not saturate on x86-64")},
    "fused-multiply-add": {"cpu": _CONTRACTS, "iree": _CONTRACTS},
    "mask-times-nan": {"cpu": _MASK_AS_SELECT, "cuda": _MASK_AS_SELECT, "iree": _MASK_AS_SELECT},
    "max-of-clamp": _xla("<0.12.1", "drops the maximum"),
    "nested-dynamic-slice-clamp": _xla("<0.12", "merges the slices and clamps only once"),
    "power-negative-base": {"iree": "gets powers of a negative base wrong"},
    "rank-seven-reduce-crashes": {"cpu<0.12": NotStrict("segfaults on a CPU with AVX-512")},
    "reduce-window-base-dilation": {"cpu<0.12.1": "ignores the base dilation"},
    "scatter-empty-index-vector": {
        "cpu<0.12": "applies only the last update",
        "iree": "cannot compile an empty index vector",
    },
    "sqrt-of-square": {"cpu<0.11.1": "rewrites sqrt(x * x) to abs(x)"},
    "subnormal-add": {"cpu": _FLUSHES, "iree": _FLUSHES},
    "subnormal-equals-zero": {"cpu": _FLUSHES, "iree": _FLUSHES},
    "two-operand-scatter-set": {
        **_xla("", "both results get the same updates"),
        "interpreter<0.11": "both results get the same updates",
        "iree": "cannot compile a scatter of several operands",
    },
    "update-overwrites-operand": {"iree": "updates the argument in place"},
}

# IREE 3.14 fails many cases for each of a few reasons.
_ON_IREE = {
    "does not clamp the indices of a gather": """
        any-size-embedding gather-clamped-rows""",
    "cannot compile a tensor that ends inside a byte": """
        abs-15xi4 add-33xi4 concatenate-3xi4 convert-17xi4-to-f32 convert-17xui4-to-i32
        convert-33xui8-to-ui4 convert-65xi8-to-i4 divide-15xi4 dot-general-3x7xi4 dynamic-slice-17xi4
        dynamic-update-slice-17xi4 gather-elements maximum-17xi4 minimum-17xui4 not-17xi4 pad-7xi4
        reduce-maximum-9x3xi4 reshape-3x5xi4 reverse-33xi4 scatter-set-elements shift-left-17xui4
        shift-right-arithmetic-17xi4 sign-33xi4 slice-5x7xi4 sort-17xi4 subtract-9xui4 transpose-5x7xui4
        xor-19xi4 int4-weight-dense-layer""",
    "adds booleans modulo 2": """
        add-17xi1""",
    "cannot compile it": """
        batch-norm-grad cholesky ifft-complex-f64 is-finite-f8e5m2 reverse-3x4x5xui16
        scatter-add-overlapping-tiles select-and-scatter-overlapping triangular-solve radix-sort""",
    "approximates where the result is exact": """
        cbrt-fixed-points sine-fixed-points tan-fixed-points""",
    "extends unsigned factors as if they were signed": """
        dot-general-5x13xui8""",
    NotStrict("writes outside its buffer, and may die of it"): "scatter-add-rows-out-of-bounds",
}


# The first releases that were not tested. They may fix a known fault, and a pass there must fail nothing.
_UNTESTED = {"cpu": "0.12.2", "cuda": "0.12.2", "interpreter": "0.12.2", "iree": "3.15"}


def _all_marks() -> dict[str, dict[str, str]]:
    by_case = {name: dict(marks) for name, marks in _BY_CASE.items()}
    for reason, names in _ON_IREE.items():
        for name in names.split():
            by_case.setdefault(name, {})["iree"] = reason
    for marks in by_case.values():
        for backend, version in _UNTESTED.items():
            if backend in marks and not isinstance(marks[backend], NotStrict):
                marks[f"{backend}<{version}"] = reason = marks.pop(backend)
                marks[f"{backend}>={version}"] = NotStrict(reason)
    return by_case


XFAILS = _all_marks()
