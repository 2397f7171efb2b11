"""Every op that programs are made of. To add one, add its row, and a rule for it to the oracle."""

from xladiff.fuzz.generator.makers import contractions, control, elementwise, indexing, movement, reductions
from xladiff.fuzz.generator.style import Row

FLOAT = ("float",)
INTEGER = ("int", "uint")
SIGNED = ("int", "float")
INEXACT = ("float", "complex")
BITS = ("bool", *INTEGER)
REAL = (*INTEGER, "float")
NUMBER = (*REAL, "complex")
ORDERED = ("bool", *REAL)
ANY = ("bool", *NUMBER)

TABLE = (
    Row("add", elementwise.binary, ANY, "arithmetic", 4),
    Row("subtract", elementwise.subtract, NUMBER, "arithmetic", 2),
    Row("multiply", elementwise.binary, ANY, "arithmetic", 3),
    Row("divide", elementwise.divide, REAL, "arithmetic", 1.5, cost=2),
    Row("remainder", elementwise.divide, REAL, "arithmetic", 1.5, cost=2),
    Row("power", elementwise.power, INTEGER, "arithmetic", 0.4),
    Row("negate", elementwise.unary, NUMBER, "arithmetic"),
    Row("abs", elementwise.unary, SIGNED, "arithmetic"),
    Row("sign", elementwise.unary, SIGNED, "arithmetic", 0.5),
    Row("sqrt", elementwise.square_root, FLOAT, "arithmetic", 0.2),
    Row("maximum", elementwise.binary, ORDERED, "order", 2.5),
    Row("minimum", elementwise.binary, ORDERED, "order", 2.5),
    Row("clamp", elementwise.clamp, ORDERED, "order", 2.5),
    Row("compare", elementwise.compare, ANY, "order", 2),
    Row("select", elementwise.select, ANY, "order", 2.5),
    Row("and", elementwise.binary, BITS, "bits", 1.5),
    Row("or", elementwise.binary, BITS, "bits"),
    Row("xor", elementwise.binary, BITS, "bits"),
    Row("not", elementwise.unary, BITS, "bits"),
    Row("shift_left", elementwise.shift, INTEGER, "bits"),
    Row("shift_right_arithmetic", elementwise.shift, INTEGER, "bits"),
    Row("shift_right_logical", elementwise.shift, INTEGER, "bits"),
    Row("popcnt", elementwise.unary, INTEGER, "bits", 0.4),
    Row("count_leading_zeros", elementwise.unary, INTEGER, "bits", 0.4),
    Row("convert", elementwise.convert, ANY, "conversion", 4),
    Row("bitcast_convert", elementwise.bitcast, REAL, "conversion"),
    Row("reduce_precision", elementwise.reduce_precision, FLOAT, "conversion", 0.3),
    Row("floor", elementwise.unary, FLOAT, "conversion", 0.3),
    Row("ceil", elementwise.unary, FLOAT, "conversion", 0.3),
    Row("round_nearest_afz", elementwise.unary, FLOAT, "conversion", 0.3),
    Row("round_nearest_even", elementwise.unary, FLOAT, "conversion", 0.3),
    Row("is_finite", elementwise.is_finite, FLOAT, "conversion", 0.2),
    Row("complex", elementwise.make_complex, FLOAT, "conversion", 0.2),
    Row("real", elementwise.take_part, INEXACT, "conversion", 0.2),
    Row("imag", elementwise.take_part, INEXACT, "conversion", 0.2),
    Row("slice", movement.slice_, ANY, "slicing", 4, least_rank=1),
    Row("dynamic_slice", movement.dynamic_slice, ANY, "slicing", 2.5, least_rank=1),
    Row("dynamic_update_slice", movement.dynamic_update_slice, ANY, "slicing", 4, least_rank=1, cost=3),
    Row("pad", movement.pad, ANY, "slicing", 4, least_rank=1, cost=2),
    Row("concatenate", movement.concatenate, ANY, "slicing", 3, least_rank=1, cost=3),
    Row("reverse", movement.reverse, ANY, "slicing", 2.5, least_rank=1),
    Row("real_dynamic_slice", movement.slice_, ANY, "slicing", 0.1, least_rank=1),
    Row("dynamic_pad", movement.pad, ANY, "slicing", 0.1, least_rank=1),
    Row("reshape", movement.reshape, ANY, "layout", 3),
    Row("transpose", movement.transpose, ANY, "layout", 3, least_rank=2),
    Row("broadcast_in_dim", movement.broadcast_in_dim, ANY, "layout", 3),
    Row("iota", movement.iota, REAL, "layout", 1.5, least_rank=1),
    Row("broadcast", movement.broadcast, ANY, "layout", 0.1),
    Row("dynamic_reshape", movement.reshape, ANY, "layout", 0.1),
    Row("dynamic_broadcast_in_dim", movement.broadcast_in_dim, ANY, "layout", 0.1),
    Row("dynamic_iota", movement.iota, REAL, "layout", 0.1, least_rank=1),
    Row("get_dimension_size", movement.get_dimension_size, ANY, "layout", 0.1, least_rank=1),
    Row("gather", indexing.gather, ANY, "indexing", 3, least_rank=1, cost=2),
    Row("scatter", indexing.scatter, ANY, "indexing", 3, least_rank=1, cost=8),
    Row("dynamic_gather", indexing.gather, ANY, "indexing", 0.1, least_rank=1),
    Row("torch_index_select", indexing.index_select, ANY, "indexing", 0.1, least_rank=1),
    Row("sort", reductions.sort, ORDERED, "indexing", least_rank=1, cost=4),
    Row("reduce", reductions.reduce, ANY, "reduction", 3.5, least_rank=1, cost=3),
    Row("reduce_window", reductions.reduce_window, ANY, "reduction", 2.5, least_rank=1, cost=4),
    Row("select_and_scatter", reductions.select_and_scatter, REAL, "reduction", 0.3, least_rank=1, cost=20),
    Row("dot_general", contractions.dot_general, NUMBER, "reduction", 3, cost=6),
    Row("dot", contractions.dot, NUMBER, "reduction", 0.2, least_rank=1, cost=6),
    Row("convolution", contractions.convolution, REAL, "reduction", 2, least_rank=1, cost=10),
    Row("while", control.while_, ANY, "control", 2, cost=6),
    Row("if", control.branch, ANY, "control", 0.7, cost=4),
    Row("case", control.branch, ANY, "control", 0.5, cost=4),
    Row("func.call", control.call, ANY, "control", 0.5),
    Row("composite", control.call, ANY, "control", 0.2),
    Row("optimization_barrier", control.barrier, ANY, "control", 0.3),
    Row("map", reductions.map_, ANY, "control", 0.3, least_rank=1),
    Row("constant", elementwise.constant, ANY, "arithmetic", 0.1, cost=0.2),
)

OP_KINDS = frozenset(row.kind for row in TABLE)
