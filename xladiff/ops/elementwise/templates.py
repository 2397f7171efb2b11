"""The templates `unary`, `binary` and `ternary`, from which elementwise ops are defined."""

from collections.abc import Callable
from functools import partial
from typing import Any

from xladiff.base import Array, Element, TensorType, Unsupported
from xladiff.ir import Op, Value
from xladiff.ops.op_def import OpDef, Role, expect
from xladiff.ops.registry import definition, definitions
from xladiff.ops.sampling import data
from xladiff.ops.sampling.operands import partner
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Rule, Step


def same_types(op: Op) -> list[TensorType]:
    """The type rule of an op whose operands and result have one type."""
    type = op.operands[0].type
    expect(op, all(value.type == type for value in op.operands), "operands of one type")
    expect(op, len(op.operands) == definition(op).operands, "another number of operands")
    expect(op, definition(op).accepts(type.element), "another element type")
    return [type]


def with_result_element(element: Callable[[Element], Element]) -> Callable[[Op], list[TensorType]]:
    """Make the type rule of an op whose result has another element type than its operands."""
    return lambda op: [TensorType(type.shape, element(type.element)) for type in same_types(op)]


def by_element(*, integer: Rule | None = None, real: Rule | None = None, complex: Rule | None = None) -> Rule:
    """Combine a rule for each kind of element into one. Booleans count as integers."""
    rules = {"bool": integer, "int": integer, "uint": integer, "float": real, "complex": complex}

    def rule(step: Step, *operands: Array) -> Any:
        element = step.op.operands[0].type.element
        if (chosen := rules[element.kind]) is None:
            raise Unsupported(f"the reference cannot evaluate {step.op.kind} on {element.name}")
        return chosen(step, *operands)

    return rule


def sample_any(s: Sampler, kind: str, x: Value) -> Value:
    """Sample an op that has no attributes and accepts any operand values."""
    others = [partner(s, x) for _ in range((definitions()[kind].operands or 1) - 1)]
    return s.emit(kind, s.rng.shuffled([x, *others]) if others else [x])


def small_numbers(s: Sampler, like: Value, low: int, high: int) -> Value:
    if s.rng.chance(0.65):
        return s.splat(data.drawn(s.rng, TensorType((), like.type.element), low, high), like.type.shape)
    return s.between(like.type, low, high)


unary = partial(OpDef, role=Role.ELEMENTWISE, types=same_types, sample=sample_any, operands=1)
binary = partial(unary, operands=2)
ternary = partial(unary, operands=3)
