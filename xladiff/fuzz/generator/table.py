"""How often each op goes into an exact program."""

from collections.abc import Sequence

from xladiff.base.values.types import TensorType, element_named
from xladiff.fuzz.generator import control
from xladiff.fuzz.generator.builder import ProgramBuilder
from xladiff.fuzz.generator.style import Row
from xladiff.ir.graph import Value
from xladiff.ops.definition import OpDef
from xladiff.ops.registry import definitions
from xladiff.ops.sampling import data


def _perhaps_quantized(b: ProgramBuilder, kind: str, x: Value) -> Sequence[Value]:
    """Products of narrow integers have kernels of their own."""
    if x.type.element.is_integer and x.type.element.bits >= 32 and not b.rng.chance(0.7):
        element = element_named(b.rng.choice(("i8", "ui8", "i8", "ui8", "i16", "ui16")))
        b.pool.insert(0, x := b.argument(data.full_range(b.rng, TensorType(x.type.shape, element))))
    return b.sample(kind, x)


_TUNED = (
    Row("add", "arithmetic", 4),
    Row("subtract", "arithmetic", 2),
    Row("multiply", "arithmetic", 3),
    Row("divide", "arithmetic", 1.5, cost=2, avoids=("complex",)),
    Row("remainder", "arithmetic", 1.5, cost=2),
    Row("power", "arithmetic", 0.4, avoids=("float", "complex")),
    Row("negate", "arithmetic"),
    Row("abs", "arithmetic", avoids=("complex",)),
    Row("sign", "arithmetic", 0.5, avoids=("complex",)),
    Row("sqrt", "arithmetic", 0.2, avoids=("complex",)),
    Row("maximum", "order", 2.5),
    Row("minimum", "order", 2.5),
    Row("clamp", "order", 2.5),
    Row("compare", "order", 2),
    Row("select", "order", 2.5),
    Row("and", "bits", 1.5),
    Row("or", "bits"),
    Row("xor", "bits"),
    Row("not", "bits"),
    Row("shift_left", "bits"),
    Row("shift_right_arithmetic", "bits"),
    Row("shift_right_logical", "bits"),
    Row("popcnt", "bits", 0.4),
    Row("count_leading_zeros", "bits", 0.4),
    Row("convert", "conversion", 4),
    Row("bitcast_convert", "conversion", avoids=("bool", "complex")),
    Row("reduce_precision", "conversion", 0.3),
    Row("floor", "conversion", 0.3),
    Row("ceil", "conversion", 0.3),
    Row("round_nearest_afz", "conversion", 0.3),
    Row("round_nearest_even", "conversion", 0.3),
    Row("is_finite", "conversion", 0.2),
    Row("complex", "conversion", 0.2),
    Row("real", "conversion", 0.2),
    Row("imag", "conversion", 0.2),
    Row("slice", "slicing", 4),
    Row("dynamic_slice", "slicing", 2.5),
    Row("dynamic_update_slice", "slicing", 4, cost=3),
    Row("pad", "slicing", 4, cost=2),
    Row("concatenate", "slicing", 3, cost=3),
    Row("reverse", "slicing", 2.5),
    Row("real_dynamic_slice", "slicing", 0.1),
    Row("dynamic_pad", "slicing", 0.1),
    Row("reshape", "layout", 3),
    Row("transpose", "layout", 3),
    Row("broadcast_in_dim", "layout", 3),
    Row("iota", "layout", 1.5, avoids=("complex",)),
    Row("broadcast", "layout", 0.1),
    Row("dynamic_reshape", "layout", 0.1),
    Row("dynamic_broadcast_in_dim", "layout", 0.1),
    Row("dynamic_iota", "layout", 0.1, avoids=("complex",)),
    Row("get_dimension_size", "layout", 0.1),
    Row("gather", "indexing", 3, cost=2),
    Row("scatter", "indexing", 3, cost=8),
    Row("dynamic_gather", "indexing", 0.1),
    Row("torch_index_select", "indexing", 0.1),
    Row("sort", "indexing", cost=4, avoids=("complex",)),
    Row("reduce", "reduction", 3.5, cost=3),
    Row("reduce_window", "reduction", 2.5, cost=4),
    Row("select_and_scatter", "reduction", 0.3, cost=20, avoids=("bool", "complex")),
    Row("dot_general", "reduction", 3, cost=6, make=_perhaps_quantized),
    Row("dot", "reduction", 0.2, cost=6, make=_perhaps_quantized),
    Row("convolution", "reduction", 2, cost=10, avoids=("bool", "complex"), make=_perhaps_quantized),
    Row("while", "control", 2, cost=6, make=control.while_),
    Row("if", "control", 0.7, cost=4, make=control.branch),
    Row("case", "control", 0.5, cost=4, make=control.branch),
    Row("func.call", "control", 0.5, make=control.call),
    Row("composite", "control", 0.2, make=control.call),
    Row("optimization_barrier", "control", 0.3),
    Row("map", "control", 0.3),
    Row("constant", "arithmetic", 0.1, cost=0.2),
)

# Any other op that has a sampler is drawn only where a campaign is steered towards it.
ON_REQUEST = tuple(
    Row(each.kind, each.kind, weight=0)
    for each in definitions().values()
    if each.sample and not each.ulps and all(row.kind != each.kind for row in _TUNED)
)


def _can_be_exact(found: OpDef) -> bool:
    """On floats, only an op that computes nothing is known to be."""
    return "int" in found.element_kinds or not (found.rounds or found.is_discontinuous)


TABLE = _TUNED + tuple(row for row in ON_REQUEST if _can_be_exact(definitions()[row.kind]))
OP_KINDS = frozenset(row.kind for row in TABLE)
