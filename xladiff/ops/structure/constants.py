"""The ops whose results depend on no operand's values."""

import re
from functools import partial

import numpy as np

from xladiff.base.values.types import Array, TensorType, element_named
from xladiff.ir.attributes import integer
from xladiff.ir.graph import Value
from xladiff.ir.literals import format_dense, parse_dense
from xladiff.ops.definition import ANY, NUMBER, OpDef, Role
from xladiff.ops.elementwise.conversions import convert
from xladiff.ops.sampling import data
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Step
from xladiff.ops.structure.layout import stated_shape


def _iota(step: Step, *stated: Array) -> Array:
    shape, dimension = stated_shape(step, stated), integer(step.op, "iota_dimension")
    counts = np.arange(shape[dimension]).reshape(-1, *[1] * (len(shape) - dimension - 1))
    converted = convert(step, counts, step.op.result.type.element)
    step.masks = {at: np.broadcast_to(mask, shape) for at, mask in step.masks.items()}
    return np.broadcast_to(converted, shape)


def _constant_like(step: Step, _: Array) -> Array:
    type, text = step.op.result.type, step.op.attributes["value"]
    parts = re.fullmatch(r"#complex\.number<:\w+ (.*?)>.*", text)
    scalar = f"({parts[1]})" if parts else text.partition(":")[0].strip()
    return np.broadcast_to(parse_dense(f"dense<{scalar}> : {TensorType((), type.element).mlir}"), type.shape)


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

OPS = [
    _constant("constant", ANY, lambda step: step.op.literal),
    _constant("chlo.constant", ANY, lambda step: parse_dense(step.op.attributes["value"])),
    _constant("chlo.constant_like", ANY, _constant_like, sample=_sample_constant_like),
    _creating("iota", NUMBER, _iota, sample=_sample_iota, least_rank=1),
    _creating("dynamic_iota", NUMBER, _iota, sample=_sample_iota, least_rank=1, static_form="iota"),
    _creating(
        "get_dimension_size",
        ANY,
        lambda step, x: np.int32(x.shape[integer(step.op, "dimension")]),
        types=lambda op: [TensorType((), element_named("i32"))],
        sample=_sample_dimension_size,
        least_rank=1,
    ),
]
