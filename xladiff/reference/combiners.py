"""What can be proved of a region that combines two tuples of scalars into one."""

import itertools
from collections.abc import Sequence

import numpy as np

from xladiff.graph.ir import Block, Value
from xladiff.reference.conversions import convert
from xladiff.reference.precision import widen
from xladiff.reference.step import Step
from xladiff.values.types import Array, bits_of, element_of

_MONOIDS = frozenset({"add", "multiply", "maximum", "minimum", "and", "or", "xor"})
_LOGIC = frozenset({"and", "or", "xor", "not"})
_MOST_COLUMNS_TO_PROBE = 3


def same_bits(first: Sequence[Array], second: Sequence[Array]) -> bool:
    pairs = zip(first, second, strict=True)
    return not any(np.count_nonzero(bits_of(a) != bits_of(b)) for a, b in pairs)


def promoted(step: Step, body: Block, arrays: Sequence[Array]) -> list[Array]:
    """A body may compute in wider types than its op's operands have."""
    pairs = zip(arrays, body.returns, strict=True)
    return [convert(step, array, value.type.element) for array, value in pairs]


def monoids(body: Block) -> list[str] | None:
    """The op of each result, if each is one associative and commutative op on its own pair of arguments."""
    count = len(body.returns)
    makers = {op.results[0]: op for op in body.ops if op.kind in _MONOIDS}
    kinds = []
    for column, value in enumerate(body.returns):
        if value not in makers or set(makers[value].operands) != set(body.arguments[column::count]):
            return None
        kinds.append(makers[value].kind)
    return kinds


def keeps_second(body: Block) -> bool:
    return body.returns == body.arguments[len(body.returns) :]


def is_orderly_choice(step: Step, body: Block, columns: Sequence[Array]) -> bool:
    """Whether the body chooses by comparisons alone, as an argmax does, and in any order alike.

    Such a body sees only how its arguments are ordered. Associativity is a law of three variables, so
    three values for each column show every case.
    """
    if len(columns) > _MOST_COLUMNS_TO_PROBE or not _only_chooses(body) or any(map(_is_unordered, columns)):
        return False
    tuples = np.array(list(itertools.product(range(3), repeat=len(columns))))
    a, b, c = (
        [_three_values(column)[tuples[picks.reshape(-1), at]] for at, column in enumerate(columns)]
        for picks in np.indices((len(tuples),) * 3)
    )
    a_b, b_c = step.probe(body, a + b), step.probe(body, b + c)
    commutes = same_bits(a_b, step.probe(body, b + a))
    return commutes and same_bits(step.probe(body, a_b + c), step.probe(body, a + b_c))


def _three_values(column: Array) -> Array:
    start = {"int": -1, "float": 1}.get(element_of(column.dtype).kind, 0)
    return np.arange(start, start + 3).astype(column.dtype)


def _is_unordered(column: Array) -> bool:
    element = element_of(column.dtype)
    if element.kind != "float":
        return element.kind == "complex"
    wide = widen(column)
    return bool((np.isnan(wide) | ((wide == 0) & np.signbit(wide))).any())


def _only_chooses(body: Block) -> bool:
    """Whether values meet only values of their own column, and only in comparisons and choices."""
    count, truth = len(body.returns), -1
    columns: dict[Value, int] = {value: at % count for at, value in enumerate(body.arguments)}
    for op in body.ops:
        sources = [columns.get(operand) for operand in op.operands]
        if op.kind == "select" and sources.pop(0) != truth:
            return False
        if len(set(sources)) != 1 or sources[0] is None:
            return False
        if op.kind == "compare" or (op.kind in _LOGIC and sources[0] == truth):
            columns[op.result] = truth
        elif op.kind in ("select", "maximum", "minimum"):
            columns[op.result] = sources[0]
        else:
            return False
    return [columns.get(value) for value in body.returns] == list(range(count))
