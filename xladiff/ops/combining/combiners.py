"""What can be proved of a region that combines two tuples of scalars into one."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, TensorType, bits_of
from xladiff.ir import Block, Op, Value, computed_once
from xladiff.ops.combining.accumulation import MONOIDS
from xladiff.ops.elementwise.conversions import convert
from xladiff.ops.op_def import expect
from xladiff.ops.precision import format_of, in_common_dtype, is_long_double, widen
from xladiff.ops.registry import definition
from xladiff.ops.step import Step

_LOGIC = frozenset({"and", "or", "xor", "not"})
_MOST_TUPLES_TO_PROBE = 64
# These stand in for a column's index, to mark a comparison's result and a constant.
_TRUTH, _CONSTANT = -1, -2


@dataclass(frozen=True)
class CombinerLaws:
    associative: bool
    commutative: bool


def differing(first: Sequence[Array], second: Sequence[Array]) -> Array:
    """Where two tuples of arrays of one shape do not have the same bits."""
    found = np.zeros(first[0].shape, np.bool_)
    for a, b in map(in_common_dtype, zip(first, second, strict=True)):
        if is_long_double(a):  # its padding bytes are arbitrary
            found |= (a != b) & ((a == a) | (b == b))
        else:
            unequal = bits_of(a) != bits_of(b)
            found |= unequal.any(axis=-1) if a.dtype.kind == "c" else unequal
    return found


def combined_types(op: Op, shape: Sequence[int]) -> list[TensorType]:
    """The type rule of an op whose last region combines two tuples of scalars, for results of that shape."""
    body = op.regions[-1]
    returned = [value.type for value in body.returns]
    expect(op, [value.type for value in body.arguments] == returned * 2, "a region that combines two tuples")
    expect_one_shape(op, op.operands[: len(returned)])
    return [TensorType(tuple(shape), type.element) for type in returned]


def expect_one_shape(op: Op, values: Sequence[Value]) -> None:
    expect(op, len({value.type.shape for value in values}) == 1, "inputs of one shape")


def promoted(step: Step, body: Block, arrays: Sequence[Array]) -> list[Array]:
    """The arrays in the types of the body, which may be wider than those of the op's operands."""
    pairs = zip(arrays, body.returns, strict=True)
    return [convert(step, array, value.type.element) for array, value in pairs]


@computed_once
def monoids(body: Block) -> list[str] | None:
    """The kind of op that gives each result, if each is a monoid on its own pair of arguments; else None."""
    count = len(body.returns)
    producers = {op.results[0]: op for op in body.ops if op.kind in MONOIDS}
    kinds = []
    for column, value in enumerate(body.returns):
        if value not in producers or set(producers[value].operands) != set(body.arguments[column::count]):
            return None
        kinds.append(producers[value].kind)
    return kinds


def keeps_second(body: Block) -> bool:
    """Whether the body returns its second tuple, as the body of an overwriting scatter does."""
    return body.returns == body.arguments[len(body.returns) :]


@computed_once
def region_may_round(body: Block) -> bool:
    return any(map(may_round, body.walk()))


@computed_once
def may_round(op: Op) -> bool:
    """Whether a float result of the op may be rounded."""
    if not any(value.type.element.is_inexact for value in op.results):
        return False
    source = op.operands[0].type.element if op.operands else None
    target = op.results[0].type.element
    if op.kind == "convert" and source and source.is_inexact:
        old, new = format_of(source), format_of(target)
        return old.digits > new.digits or old.greatest > new.greatest
    found = definition(op)
    if found.is_combining and found.rounds:
        return region_may_round(op.regions[-1])
    return found.rounds or (source is not None and source.kind == "complex" and op.kind in ("abs", "sign"))


def laws_of_choice(step: Step, body: Block, columns: Sequence[Array]) -> CombinerLaws | None:
    """The laws that a body obeys if it chooses by comparisons alone, as an argmax does; else None.

    Such a body sees only how its arguments and constants are ordered. Associativity is a law of three
    variables, so three values from each interval between constants cover every case.
    """
    constants = _constants_of_choice(step, body)
    if constants is None:
        return None
    values = [_representatives(column, constants) for column in columns]
    if np.prod([len(column) for column in values]) > _MOST_TUPLES_TO_PROBE:
        return None
    tuples = np.array(list(itertools.product(*(range(len(column)) for column in values))))
    a, b, c = (
        [column[tuples[picks.reshape(-1), at]] for at, column in enumerate(values)]
        for picks in np.indices((len(tuples),) * 3)
    )
    a_b, b_c = step.probe_region(body, a + b), step.probe_region(body, b + c)
    regrouped = differing(step.probe_region(body, a_b + c), step.probe_region(body, a + b_c))
    return CombinerLaws(not regrouped.any(), not differing(a_b, step.probe_region(body, b + a)).any())


def _representatives(column: Array, constants: Sequence[Array]) -> Array:
    """Up to three distinct values from each interval between constants, and the column's NaN and -0."""
    flat = column.reshape(-1)
    if flat.dtype.kind in "biu":
        keys, classes = flat, np.zeros(flat.shape, np.int8)
    else:
        keys = widen(flat)
        classes = np.isnan(keys) * np.int8(64) + ((keys == 0) & np.signbit(keys)) * np.int8(32)
    for constant in constants:
        bound = constant if constant.dtype.kind in "biu" else widen(constant)
        classes = classes + (keys > bound) + (keys >= bound)
    places = []
    for label in np.flatnonzero(np.bincount(classes)):
        members = classes == label
        for _ in range(3):
            if members.any():
                places.append(members.argmax())
                members = members & (keys != keys[places[-1]]) & (keys == keys)
    if flat.dtype.kind not in "biu" and (zeros := keys == 0).any() and (classes >= 32).any():
        places.append((zeros & ~np.signbit(keys)).argmax())  # +0 compares equal to -0, but has other bits
    return np.asarray(flat[np.unique(places)])


def _constants_of_choice(step: Step, body: Block) -> list[Array] | None:
    """The body's constants, if it only compares and selects, within columns or with constants; else None."""
    count = len(body.returns)
    columns: dict[Value, int] = {value: at % count for at, value in enumerate(body.arguments)}
    known = dict(step.outer) | {op.result: op.literal for op in body.ops if op.literal is not None}
    if any(value.type.element.kind == "complex" for value in body.returns) or len(known) > 8:
        return None
    for op in (op for op in body.ops if op.literal is None):
        sources = [columns.get(operand, _CONSTANT) for operand in op.operands]
        if op.kind == "select" and sources.pop(0) != _TRUTH:
            return None
        variables = set(sources) - {_CONSTANT} if op.kind == "compare" else set(sources)
        if len(variables) != 1 or _CONSTANT in variables:
            return None
        if op.kind == "compare" or (op.kind in _LOGIC and variables == {_TRUTH}):
            columns[op.result] = _TRUTH
        elif op.kind in ("select", "maximum", "minimum"):
            columns[op.result] = sources[0]
        else:
            return None
    is_choice = [columns.get(value) for value in body.returns] == list(range(count))
    return list(known.values()) if is_choice else None
