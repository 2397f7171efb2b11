"""`chlo.scan`. jax emits it for a cumulative sum on a GPU, whose terms may be grouped in any way."""

from collections.abc import Sequence

import numpy as np

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import Block, Op, Value, flag, instantiated, integer, with_sizes
from xladiff.ops.builder import Builder
from xladiff.ops.combining.accumulation import MONOIDS, TermGroups, combine
from xladiff.ops.combining.windows import prefixes
from xladiff.ops.op_def import ANY, OpDef, Role, expect
from xladiff.ops.precision import in_common_dtype
from xladiff.ops.step import Step


def _is_cumulative(op: Op) -> bool:
    """Whether the scan is the running total of one monoid, which needs no unrolling."""
    body = op.regions[0]
    return (
        flag(op, "is_associative")
        and (len(body.arguments), _count_inputs(op)) == (2, 1)
        and len(body.ops) == 1
        and body.ops[0].kind in MONOIDS
        and set(body.ops[0].operands) == set(body.arguments)
        and body.returns == body.ops[0].results * 2
    )


def _count_inputs(op: Op) -> int:
    """How many operands are scanned. The body takes a row of each of those, and the others whole."""
    pairs = zip(op.operands, op.regions[0].arguments, strict=True)
    return sum(value.type != argument.type for value, argument in pairs)


def _cumulative(step: Step, x: Array, initial: Array) -> list[Array]:
    axis, backwards = integer(step.op, "dimension"), flag(step.op, "is_reverse")
    terms = in_common_dtype([np.expand_dims(initial, axis), x])
    whole = prefixes(np.concatenate(terms[::-1] if backwards else terms, axis), axis, backwards)

    def part(places: slice | int) -> TermGroups:
        peak, chosen = whole.peak, (slice(None),) * axis + (places, ...)
        assert peak is not None
        return TermGroups(
            lambda ufunc, of: whole.totals(ufunc, of)[chosen],
            np.asarray(whole.count)[chosen],
            whole.samples,
            lambda: peak()[chosen],
        )

    places: list[slice | int] = [slice(-1), 0] if backwards else [slice(1, None), -1]
    kind, element = step.op.regions[0].ops[0].kind, step.op.results[0].type.element
    return [combine(step, kind, part(place), element, at) for at, place in enumerate(places)]


def _terms_at(step: Step, operands: Sequence[Array], result: int, places: Array) -> list[Array]:
    """The terms of some elements of a cumulative sum, or of its second result, which is the total."""
    (x, initial), axis, found = operands, integer(step.op, "dimension"), []
    for place in places:
        index = list(np.unravel_index(place, step.op.results[result].type.shape))
        last = index.pop(axis) if result == 0 else None
        row = np.moveaxis(x, axis, -1)[*index]
        if last is not None:
            row = row[last:] if flag(step.op, "is_reverse") else row[: last + 1]
        found.append(np.append(initial[*index], row))
    return found


def _unrolled(op: Op) -> Block | None:
    if _is_cumulative(op):
        return None
    body, axis = op.regions[0], integer(op, "dimension")
    count = _count_inputs(op)
    if not count or not op.operands[0].type.shape[axis]:
        raise Unsupported(f"the reference cannot evaluate a {op.name} over no elements")
    build, arguments = Builder(), [Value(value.type) for value in op.operands]

    def element(x: Value, at: int) -> Value:
        row = build.slice(x, *map(range, x.type.shape[:axis]), range(at, at + 1))
        return build.reshape(row, with_sizes(x.type.shape, axis))

    carried, rows = arguments[count:], {}
    indices = range(op.operands[0].type.shape[axis])
    for at in reversed(indices) if flag(op, "is_reverse") else indices:
        ops, returns = instantiated(body, [element(x, at) for x in arguments[:count]] + carried)
        build.ops += ops
        outputs = len(returns) - len(carried)
        rows[at] = [
            build.reshape(x, (*x.type.shape[:axis], 1, *x.type.shape[axis:])) for x in returns[:outputs]
        ]
        carried = returns[outputs:]
    columns = zip(*(rows[at] for at in sorted(rows)), strict=True)
    return build.block(arguments, [*(build.concatenate(parts, axis) for parts in columns), *carried])


def _types(op: Op) -> list[TensorType]:
    """The operands are the scanned inputs and then the initial carries. The results follow that order."""
    body, axis = op.regions[0], integer(op, "dimension")
    count = _count_inputs(op)
    inputs, carries = op.operands[:count], [value.type for value in op.operands[count:]]
    rows = [TensorType(with_sizes(value.type.shape, axis), value.type.element) for value in inputs]
    expect(op, [value.type for value in body.arguments] == rows + carries, "a body for its rows and carries")
    length, outputs = op.operands[0].type.shape[axis], body.returns[: len(body.returns) - len(carries)]
    shapes = [(*value.type.shape[:axis], length, *value.type.shape[axis:]) for value in outputs]
    return [*map(TensorType, shapes, (value.type.element for value in outputs)), *carries]


OPS = [
    OpDef(
        "chlo.scan", ANY, _cumulative, role=Role.OTHER, types=_types, expansion=_unrolled, terms_at=_terms_at
    )
]
