"""Ops that are defined as a few others, so that orders, near ties and open elements need no rule twice."""

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import TensorType, element_named
from xladiff.ir.attributes import flag, i64, i64_array, integer, symbol, symbols
from xladiff.ir.editing import expanded
from xladiff.ir.graph import Block, Op, Value, computed_once
from xladiff.ops.annotations import call_target
from xladiff.ops.combining.scans import is_cumulative
from xladiff.ops.linalg.library_calls import setting


@computed_once
def expansion(op: Op) -> Block | None:
    """It takes the op's operands, and may use what the op's region captures."""
    if op.kind == "chlo.scan":
        return None if is_cumulative(op) else _scan(op)
    return _approximate_top(op) if op.kind == "custom_call" and call_target(op) == "ApproxTopK" else None


class _Builder:
    def __init__(self, op: Op) -> None:
        self.arguments = tuple(Value(value.type) for value in op.operands)
        self.ops: list[Op] = []

    def add(self, op: Op) -> tuple[Value, ...]:
        self.ops.append(op)
        return op.results

    def emit(self, kind: str, shape: tuple[int, ...], *operands: Value, **attributes: str) -> Value:
        result = Value(TensorType(shape, operands[0].type.element))
        return self.add(Op(f"stablehlo.{kind}", operands, (result,), attributes))[0]

    def slice(self, x: Value, axis: int, start: int, stop: int) -> Value:
        shape = x.type.shape
        return self.emit(
            "slice",
            _with(shape, axis, stop - start),
            x,
            start_indices=i64_array(_with((0,) * len(shape), axis, start)),
            limit_indices=i64_array(_with(shape, axis, stop)),
            strides=i64_array([1] * len(shape)),
        )

    def element(self, x: Value, axis: int, at: int) -> Value:
        return self.emit("reshape", _with(x.type.shape, axis), self.slice(x, axis, at, at + 1))

    def block(self, *returns: Value) -> Block:
        return Block(self.arguments, tuple(self.ops), returns)


def _with(shape: tuple[int, ...], axis: int, *sizes: int) -> tuple[int, ...]:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def _approximate_top(op: Op) -> Block:
    """Anywhere but on a TPU, it is the first elements of an unstable sort."""
    if setting(op, "is_fallback") != "true":
        raise Unsupported("the reference cannot evaluate ApproxTopK, whose result on a TPU is not defined")
    build, axis = _Builder(op), int(setting(op, "reduction_dim"))
    columns = build.arguments[: len(op.results)]
    pairs = tuple(Value(TensorType((), column.type.element)) for column in columns for _ in range(2))
    precedes = (Value(TensorType((), element_named("i1"))),)
    call = Op("func.call", pairs, precedes, {"callee": symbol(symbols(op, "called_computations")[0])})
    results, comparator = tuple(Value(column.type) for column in columns), Block(pairs, (call,), precedes)
    build.add(Op("stablehlo.sort", columns, results, {"dimension": i64(axis)}, (comparator,)))
    return build.block(*(build.slice(each, axis, 0, op.results[0].type.shape[axis]) for each in results))


def _scan(op: Op) -> Block:
    """Unrolled."""
    body, axis = op.regions[0], integer(op, "dimension")
    count = sum(value.type != inner.type for value, inner in zip(op.operands, body.arguments, strict=True))
    if not count or not op.operands[0].type.shape[axis]:
        raise Unsupported(f"the reference cannot evaluate a {op.name} over no elements")
    build, length = _Builder(op), op.operands[0].type.shape[axis]
    carried, rows = list(build.arguments[count:]), {}
    for at in range(length)[:: -1 if flag(op, "is_reverse") else 1]:
        ops, returns = expanded(body, [build.element(x, axis, at) for x in build.arguments[:count]] + carried)
        build.ops += ops
        outputs = len(returns) - len(carried)
        shaped = ((x, (*x.type.shape[:axis], 1, *x.type.shape[axis:])) for x in returns[:outputs])
        rows[at], carried = [build.emit("reshape", shape, x) for x, shape in shaped], returns[outputs:]
    columns = zip(op.results, zip(*(rows[at] for at in range(length)), strict=True), strict=False)
    stacked = [build.emit("concatenate", v.type.shape, *parts, dimension=i64(axis)) for v, parts in columns]
    return build.block(*stacked, *carried)
