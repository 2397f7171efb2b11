"""Loops, branches and calls, whose bodies are grown from the program's own rows."""

from collections.abc import Sequence

from xladiff.base.values.types import TensorType, element_named
from xladiff.fuzz.generator.builder import ProgramBuilder, free_values
from xladiff.ir.attributes import symbol
from xladiff.ir.editing import copied
from xladiff.ir.graph import Block, Value
from xladiff.ops.sampling import data
from xladiff.ops.sampling.operands import fit, predicate
from xladiff.ops.sampling.sampler import Rejected
from xladiff.ops.structure.control import carried_along
from xladiff.ops.structure.slicing import is_part_of, updated

_DEEPEST = 2


def _enter(b: ProgramBuilder) -> ProgramBuilder:
    if b.depth >= _DEEPEST or (b.depth and b.rng.chance(0.6)):
        raise Rejected
    return b.inner()


def _grow(inner: ProgramBuilder, seeds: Sequence[Value], tries: int) -> list[Value]:
    inner.pool += seeds
    return [value for _ in range(tries) for value in inner.grow()]


def _successors(inner: ProgramBuilder, olds: Sequence[Value], made: Sequence[Value]) -> list[Value]:
    """For each old value a new one of its type, taken from the latest that were made."""
    unused, news = list(made), []
    for old in olds:
        alike = [value for value in unused if value.type == old.type]
        if not unused:
            news.append(inner.rng.choice([value for value in (*olds, *made) if value.type == old.type]))
            continue
        new = alike[-1] if alike and inner.rng.chance(0.7) else unused[-1]
        unused.remove(new)
        news.append(updated(inner, old, new) if is_part_of(new.type, old.type) else fit(inner, new, old.type))
    return news


def while_(b: ProgramBuilder, kind: str, x: Value) -> Sequence[Value]:
    state = carried_along(b, x)
    start, stride, way, limit = _schedule(b)
    element = b.style.index_element
    first, last = (
        b.leaf(data.scalar(n, element)) if b.unusual() else b.constant(data.scalar(n, element))
        for n in (start, limit)
    )
    initial = [first, *state]

    test = _enter(b)
    tested = [test.argument(b.array(value)) for value in initial]
    condition = test.block(tested, [test.compare(way, tested[0], last)])

    body = b.inner()
    counter, *carried = (body.argument(b.array(value)) for value in initial)
    body.indices = [*body.indices[-1:], counter]
    body.pool = [counter, *body.pool[-2:]] if b.rng.chance(0.4) else body.pool[-2:]
    news = _successors(body, carried, _grow(body, carried[::-1], b.rng.between(1, 4)))
    step = body.constant(data.scalar(abs(stride), element))
    following = body.emit("add" if stride > 0 else "subtract", [counter, step])

    regions = condition, body.block([counter, *carried], [following, *news])
    results = b.emit_all(kind, initial, regions=regions)
    return results[::-1] if b.rng.chance(0.3) else results[:0:-1]


def _schedule(b: ProgramBuilder) -> tuple[int, int, str, int]:
    """The counter's start and stride, and the comparison and limit that keep the loop going."""
    trips, stride, start = b.rng.choice((0, 1, 1, 2, 2, 3, 3, 4, 5)), 1, 0
    if b.rng.chance(0.6):
        return start, stride, "LT", trips
    stride, start = b.rng.between(1, 3), b.rng.between(0, 3)
    slack = b.rng.between(0, stride - 1)
    if b.rng.chance(0.3):
        top = start + (trips + 1) * stride
        way, limit = b.rng.choice((("GT", slack), ("GE", slack + 1), ("NE", 0)))
        return top, -stride, way, start + stride + limit
    way, limit = b.rng.choice((("LT", -slack), ("LE", -slack - 1), ("NE", 0)))
    return start, stride, way, max(start + trips * stride + limit, 0)


def branch(b: ProgramBuilder, kind: str, x: Value) -> Sequence[Value]:
    state, count = carried_along(b, x), 2 if kind == "if" else b.rng.between(1, 3)
    if kind == "if":
        selector = predicate(b, ())
    else:
        selector = b.leaf(data.starts(b.rng, b.style, TensorType((), element_named("i32")), count - 1))
    regions = []
    for _ in range(count):
        inner = _enter(b)
        made = _grow(inner, state[::-1], b.rng.between(0, 2))
        regions.append(inner.block((), _successors(inner, state, made)))
    return b.emit_all(kind, [selector], regions=regions)[::-1]


def call(b: ProgramBuilder, kind: str, x: Value) -> Sequence[Value]:
    inner = _enter(b)
    made = _grow(inner, [x], b.rng.between(1, 3)) or [x]
    body = inner.block((), made[-b.rng.between(1, 2) :])
    operands, functions = free_values(body), b.draft.functions
    name = next(name for number in range(len(functions) + 1) if (name := f"f{number}") not in functions)
    functions[name] = copied(Block(operands, body.ops, body.returns))
    attributes = {"callee": symbol(name)}
    if kind == "composite":
        attributes = {"name": f'"fuzz.{name}"', "decomposition": symbol(name)}
    types = [value.type for value in body.returns]
    results = b.emit_all(kind, operands, attributes, types=types)
    if operands and b.rng.chance(0.4):
        return results + b.emit_all(
            kind, [_stand_in(b, value, results) for value in operands], attributes, types=types
        )
    return results


def _stand_in(b: ProgramBuilder, value: Value, options: Sequence[Value]) -> Value:
    return b.rng.choice([option for option in options if option.type == value.type] or [value])
