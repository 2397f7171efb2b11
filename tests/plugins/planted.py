"""XLA, with one fault planted in the module that it is given: `planted+fault=NAME`.

The fault goes into each op that has the attribute `test.planted`, or with `+op=KIND`, into each op of that
kind. So it is found again in a segment or a reduced case. `+on=cuda` names the device.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from xladiff.backends import open_backend
from xladiff.base import TensorType, element_named
from xladiff.ir import Op, Value, attributes, constant, format_dense, inlined, rewritten_graph, to_text
from xladiff.mlir import as_graph, load
from xladiff.model import BackendSpec, Source

MARK = "test.planted"
TRIP = 3
FAULTS = {}  # by name: the kinds of op that it goes into, its cause, and the edit
UNLISTED = {}


class Planted:
    arithmetic = "cpu"

    def __init__(self):
        self._backends = {}

    def compile(self, module, options):
        spec = BackendSpec.parse(options.get("on", "cpu"))
        if spec not in self._backends:
            self._backends[spec] = open_backend(spec, 0)
        graph = inlined(as_graph(load(Source.of_text(module), spec.name)))

        def plant(op):
            if not (op.kind == options["op"] if "op" in options else MARK in op.attributes):
                return None
            edit = Edit(graph, replace(op, attributes={k: v for k, v in op.attributes.items() if k != MARK}))
            result = (FAULTS | UNLISTED)[options["fault"]][2](edit, edit.op)
            return edit.ops, result if isinstance(result, tuple) else [result]

        text = to_text(rewritten_graph(graph, plant))
        return self._backends[spec].compile(load(Source.of_text(text), spec.name), spec).run


class Undeclared(Planted):
    arithmetic = ""


class Edit:
    def __init__(self, graph, op):
        self.graph, self.op, self.ops = graph, op, []

    def make(self, kind, *operands, type=None, **given):
        self.ops.append(Op(f"stablehlo.{kind}", operands, (Value(type or operands[-1].type),), given))
        return self.ops[-1].result

    def literal(self, array, like):
        self.ops.append(constant(np.broadcast_to(np.asarray(array, like.element.dtype), like.shape)))
        return self.ops[-1].result

    def again(self, *operands, type=None, **changed):
        """The op itself, with other leading operands or other attributes."""
        op = self.op
        results = (Value(type),) if type else tuple(Value(value.type) for value in op.results)
        operands = (*operands, *op.operands[len(operands) :])
        self.ops.append(replace(op, operands=operands, results=results, attributes=op.attributes | changed))
        return results[0] if len(results) == 1 else results

    def times(self, value, factor):
        return self.make("multiply", value, self.literal(factor, value.type))

    def slightly_off(self, value):
        """By 0.02% in f32, and by a few ULP in a narrower type."""
        return self.times(value, 1.0002 if value.type.element.bits >= 32 else 1.04)

    def where(self, value, index, other):
        mask = np.zeros(value.type.shape, bool)
        mask[index] = True
        return self.make("select", self.literal(mask, TensorType.of(mask)), other, value)

    def without_last(self, value, axis):
        return self.where(value, (*[slice(None)] * axis, -1), self.literal(0, value.type))

    def reversed(self, value):
        return self.make("reverse", value, dimensions=attributes.i64_array([np.argmax(value.type.shape)]))

    def feeder(self):
        made = {value: op for op in self.graph.walk() for value in op.results}
        return next((made[v] for v in self.op.operands if v in made and made[v].kind in FEEDERS), None)


def fault(kinds, cause="miscompile"):
    def register(edit):
        FAULTS[edit.__name__.replace("_", "-")] = kinds.split(), cause, edit

    return register


FEEDERS = ("dot_general", "multiply")
FUNCTIONS = "exponential tanh rsqrt log"


@fault("dot_general")
def dropped_term(edit, op):
    axis = attributes.struct_fields(op, "dot_dimension_numbers")["lhs_contracting_dimensions"][0]
    return edit.again(edit.without_last(op.operands[0], axis))


@fault("convolution")
def dropped_tap(edit, op):
    return edit.again(
        op.operands[0], edit.where(op.operands[1], (0, 0, -1), edit.literal(0, op.operands[1].type))
    )


@fault("reduce")
def dropped_summand(edit, op):
    return edit.again(edit.without_last(op.operands[0], attributes.integers(op, "dimensions")[-1]))


@fault(FUNCTIONS)
def function_off(edit, op):
    return edit.slightly_off(edit.again())


@fault("dot_general")
def product_off(edit, op):
    return edit.slightly_off(edit.again())


@fault("convolution reduce_window")
def shifted_padding(edit, op):
    padding = np.reshape(attributes.integers(op, "padding"), (-1, 2))
    padding[padding.sum(1).argmax()] += (1, -1)
    return edit.again(padding=format_dense(padding))


@fault("add multiply")
def edge_element(edit, op):
    right = edit.again()
    return edit.where(
        right, (-1,) * len(right.type.shape), edit.make("add", right, edit.literal(0.25, right.type))
    )


@fault("multiply")
def negated_row(edit, op):
    right = edit.again()
    return edit.where(right, -1, edit.make("negate", right))


@fault("divide")
def stray_nan(edit, op):
    right = edit.again()
    return edit.where(right, (0,) * len(right.type.shape), edit.literal(np.nan, right.type))


@fault("subtract divide")
def swapped_operands(edit, op):
    return edit.again(*reversed(op.operands))


@fault("maximum")
def minimum_for_maximum(edit, op):
    return edit.make("minimum", *op.operands)


@fault("compare")
def strict_comparison(edit, op):
    other = {"GE": "GT", "GT": "GE", "LE": "LT", "LT": "LE", "EQ": "GE", "NE": "GT"}
    return edit.again(
        comparison_direction=attributes.direction(other[attributes.enum(op, "comparison_direction")])
    )


@fault("slice")
def shifted_slice(edit, op):
    start, limit = (np.array(attributes.integers(op, key)) for key in ("start_indices", "limit_indices"))
    shift = np.where(start > 0, -1, limit < op.operands[0].type.shape)
    return edit.again(
        start_indices=attributes.i64_array(start + shift), limit_indices=attributes.i64_array(limit + shift)
    )


@fault("transpose concatenate")
def reversed_axis(edit, op):
    return edit.reversed(edit.again())


@fault("gather")
def neighbouring_index(edit, op):
    indices = op.operands[1]
    return edit.again(op.operands[0], edit.make("xor", indices, edit.literal(1, indices.type)))


@fault("tanh")
def one_trip(edit, op):
    loops = [each for each in edit.graph.walk() if each.kind == "while"]
    loop = next(
        (each for each in loops if any(op.results == x.results for x in each.regions[1].walk())), None
    )
    right = edit.again()
    if loop is None:
        return right
    condition, body = loop.regions
    counter = body.arguments[condition.arguments.index(condition.ops[-1].operands[0])]
    flag, equal = TensorType((), element_named("i1")), attributes.direction("EQ")
    is_due = edit.make(
        "compare", counter, edit.literal(TRIP, counter.type), type=flag, comparison_direction=equal
    )
    return edit.make("select", is_due, edit.slightly_off(right), right)


@fault("while")
def missing_trip(edit, op):
    condition = op.regions[0]
    start = op.operands[at := condition.arguments.index(condition.ops[-1].operands[0])]
    return edit.again(*op.operands[:at], edit.make("add", start, edit.literal(1, start.type)))


@fault("add")
def beside_its_feeder(edit, op):
    """Only where the op that feeds it is in the same module."""
    return edit.slightly_off(edit.again()) if edit.feeder() else edit.again()


@fault("add")
def fused_pair(edit, op):
    """Only where nothing else reads the op that feeds it."""
    readers = Counter(value for each in edit.graph.walk() for value in set(each.operands))
    readers.update(edit.graph.main.returns)
    feeder = edit.feeder()
    return edit.slightly_off(edit.again()) if feeder and readers[feeder.result] == 1 else edit.again()


def unlisted(edit):
    """For a fault that only tests ask for by name."""
    UNLISTED[edit.__name__.replace("_", "-")] = [], "unknown", edit


@unlisted
def zeros_unless_exposed(edit, op):
    right = edit.again()
    if len(edit.graph.main.returns) > 1:
        return right
    return tuple(edit.literal(0, value.type) for value in op.results)


@unlisted
def alternate_lanes(edit, op):
    """2^-12 off in every other lane, and only where a subtract feeds it."""
    made = {value: each.kind for each in edit.graph.walk() for value in each.results}
    right = edit.again()
    off = edit.where(right, (..., slice(None, None, 2)), edit.times(right, 1 + 2.0**-12))
    return off if made.get(op.operands[0]) == "subtract" else right


@unlisted
def truncating(edit, op):
    words = replace(op.operands[0].type, element=element_named("ui32"))
    if op.operands[0].type.element.name != "f32":
        return edit.again()
    bits = edit.make("bitcast_convert", op.operands[0], type=words)
    cut = edit.make("and", bits, edit.literal(0xFFFF0000, words))
    return edit.again(edit.make("bitcast_convert", cut, type=op.operands[0].type))


@fault("dot_general", "reduced-precision")
def narrow_factors(edit, op):
    """TF32 for f32, and three digits fewer for a narrower type."""
    digits = f"{10 if op.result.type.element.bits == 32 else 4} : i32"
    return edit.again(
        *(
            edit.make("reduce_precision", x, exponent_bits="8 : i32", mantissa_bits=digits)
            for x in op.operands
        )
    )


@fault("dot_general", "reduced-precision")
def narrow_accumulator(edit, op):
    """Rounds the sum to bf16 after each term."""
    numbers, total = attributes.struct_fields(op, "dot_dimension_numbers"), None
    axes = numbers["lhs_contracting_dimensions"][0], numbers["rhs_contracting_dimensions"][0]
    single = replace(op.result.type, element=element_named("f32"))

    def term(value, axis, at):
        shape = value.type.shape
        start, limit = (np.where(np.arange(len(shape)) == axis, *pair) for pair in ((at, 0), (at + 1, shape)))
        given = {"start_indices": start, "limit_indices": limit, "strides": [1] * len(shape)}
        type = replace(value.type, shape=tuple(map(int, limit - start)))
        return edit.make("slice", value, type=type, **{k: attributes.i64_array(v) for k, v in given.items()})

    for at in range(op.operands[0].type.shape[axes[0]]):
        product = edit.again(*map(term, op.operands, axes, (at, at)), type=single)
        total = edit.make("add", total, product) if total else product
        total = edit.make("reduce_precision", total, exponent_bits="8 : i32", mantissa_bits="7 : i32")
    return edit.make("convert", total, type=op.result.type)
