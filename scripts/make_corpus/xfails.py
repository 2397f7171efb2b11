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
    """For a fault in the part of XLA that its platforms share."""
    return {f"cpu{versions}": reason, f"cuda{versions}": reason}


XFAILS: dict[str, dict[str, str]] = {
    # ops
    "compare-total-order": {"interpreter": "ignores TOTALORDER"},
    "convolution-dilated": {"cuda": _NO_INTEGER_CONVOLUTION},
    "convolution-widening": {"cuda": _NO_INTEGER_CONVOLUTION, "interpreter<0.12": _NARROW_CONVOLUTION},
    "dot-general-17x33xi8": {"cuda": _INT8_PRODUCT},
    "dot-general-3x7xi4": {"cpu": "the upcast to i32 keeps a four-bit layout, which the verifier rejects"},
    "fft-complex-f32": {"interpreter": "rounds its twiddle factors, and aborts on jaxlib 0.10.2"},
    "ifft-complex-f64": {"interpreter": "rounds its twiddle factors"},
    "popcnt-17xi4": _xla("<0.12", "counts the bits of the sign-extended byte"),
    "sort-17xi4": {"cuda": NotStrict("gives its iota a four-bit layout, which the verifier rejects")},
    # dynamic
    "any-size-convolution": {"cuda": _NO_INTEGER_CONVOLUTION},
    # programs
    "int8-convolution-layer": {"cuda": _NO_INTEGER_CONVOLUTION, "interpreter<0.12": _NARROW_CONVOLUTION},
    "int8-transformer-block": {"cuda": _INT8_PRODUCT},
    "radix-sort": {"interpreter<0.12": "a scatter overwrites its operand, which is also its updates"},
    # regressions
    "atan2": {"iree": "approximates atan2 without its special cases"},
    "atan2-of-folded-zero": {"cpu<0.12": _NAN_AT_ORIGIN, "iree": _NAN_AT_ORIGIN},
    "bf16-sum-error-term": {"iree": NotStrict("keeps bf16 sums in f32 on CPUs without bf16 arithmetic")},
    "compiler-aborts": _xla("<0.12", "aborts while compiling the negative padding"),
    "constants-reassociated": _xla("<0.12", "adds the two constants first"),
    "divide-by-constant": _xla("", "multiplies by the rounded reciprocal"),
    "float-to-int-out-of-range": {"iree": NotStrict("does not saturate on x86-64")},
    "fused-multiply-add": {"cpu": _CONTRACTS, "iree": _CONTRACTS},
    "mask-times-nan": {"cpu": _MASK_AS_SELECT, "cuda": _MASK_AS_SELECT, "iree": _MASK_AS_SELECT},
    "max-of-clamp": _xla("<0.12", "drops the maximum"),
    "nested-dynamic-slice-clamp": _xla("<0.12", "merges the slices and clamps only once"),
    "power-negative-base": {"iree": "gets powers of a negative base wrong"},
    "rank-seven-reduce-crashes": {"cpu<0.12": NotStrict("segfaults on a CPU with AVX-512")},
    "reduce-window-base-dilation": {"cpu<0.12": "ignores the base dilation"},
    "scatter-empty-index-vector": {
        "cpu<0.12": "applies only the last update",
        "iree": "cannot compile an empty index vector",
    },
    "sqrt-of-square": {"cpu<0.12": "rewrites sqrt(x * x) to abs(x)"},
    "subnormal-add": {"cpu": _FLUSHES, "iree": _FLUSHES},
    "subnormal-equals-zero": {"cpu": _FLUSHES, "iree": _FLUSHES},
    "two-operand-scatter-set": {
        **_xla("", "both results get the same updates"),
        "interpreter<0.12": "both results get the same updates",
        "iree": "cannot compile a scatter of several operands",
    },
    "update-overwrites-operand": {"iree": "updates the argument in place"},
}
