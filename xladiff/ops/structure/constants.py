"""The ops whose results depend on no operand's values."""

from functools import partial

import numpy as np

from xladiff.base import Array, TensorType, element_named
from xladiff.ir import Op, Value, dense, format_dense, integer, scalar
from xladiff.ops.elementwise.conversions import convert
from xladiff.ops.op_def import ANY, NUMBER, OpDef, Role, expect, expect_axes, expect_integers
from xladiff.ops.registry import definition
from xladiff.ops.sampling import data
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Step
from xladiff.ops.structure.layout import stated_shape


def _iota(step: Step, *dynamic: Array) -> Array:
    shape, dimension = stated_shape(step, dynamic), integer(step.op, "iota_dimension")
    counts = np.arange(shape[dimension]).reshape(-1, *[1] * (len(shape) - dimension - 1))
    converted = convert(step, counts, step.op.result.type.element)
    step.masks = {at: np.broadcast_to(mask, shape) for at, mask in step.masks.items()}
    return np.broadcast_to(converted, shape)


def _constant_like(step: Step, _: Array) -> Array:
    type = step.op.result.type
    return np.broadcast_to(scalar(step.op, "value", type.element), type.shape)


def _iota_types(op: Op) -> list[TensorType]:
    type = op.result.type
    expect(op, definition(op).accepts(type.element), "a result of numbers")
    expect_axes(op, [integer(op, "iota_dimension")], len(type.shape))
    expect_integers(op, op.operands, [len(type.shape)])
    return [type]


def _dimension_size_types(op: Op) -> list[TensorType]:
    expect_axes(op, [integer(op, "dimension")], len(op.operands[0].type.shape))
    return [TensorType((), element_named("i32"))]


def _literal(op: Op) -> Array:
    return dense(op, "value") if op.literal is None else op.literal


def _sample_iota(s: Sampler, kind: str, x: Value) -> Value:
    return s.emit_sized(kind, [], {}, {"iota_dimension": s.axis(x)}, x.type)


def _sample_constant(s: Sampler, kind: str, x: Value) -> Value:
    array = s.varied(x.type)
    return (
        s.constant(array) if kind == "constant" else s.emit_all(kind, [], {"value": array}, types=[x.type])[0]
    )


def _sample_constant_like(s: Sampler, kind: str, x: Value) -> Value:
    element = x.type.element
    if element.kind == "complex":
        return s.emit(kind, [x], {"value": f"#complex.number<:{element.part} 1.0, -2.0> : {element}"})
    one = format_dense(data.scalar(1, element)).removeprefix("dense<").partition(">")[0]
    return s.emit(kind, [x], {"value": one if element.kind == "bool" else f"{one} : {element}"})


def _sample_dimension_size(s: Sampler, kind: str, x: Value) -> Value:
    size = s.emit(kind, [x], {"dimension": s.axis(x)})
    s.indices.append(s.convert(size, s.style.index_element))
    return size


_creating = partial(OpDef, role=Role.CREATING, operands=0)
_constant = partial(_creating, sample=_sample_constant, rounds=False)
_tensor_constant = partial(
    _constant, value=lambda step: _literal(step.op), types=lambda op: [TensorType.of(_literal(op))]
)
_counting = partial(_creating, types=_iota_types, sample=_sample_iota, least_rank=1)

OPS = [
    _tensor_constant("constant"),
    _tensor_constant("chlo.constant"),
    _constant(
        "chlo.constant_like",
        ANY,
        _constant_like,
        types=lambda op: [TensorType(op.operands[0].type.shape, op.result.type.element)],
        sample=_sample_constant_like,
    ),
    _counting("iota", NUMBER, _iota),
    _counting("dynamic_iota", NUMBER, _iota, static_form="iota"),
    _creating(
        "get_dimension_size",
        ANY,
        lambda step, x: np.int32(x.shape[integer(step.op, "dimension")]),
        types=_dimension_size_types,
        sample=_sample_dimension_size,
        least_rank=1,
    ),
]
