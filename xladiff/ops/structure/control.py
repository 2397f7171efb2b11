"""Loops, branches and calls. They have no rule for their values, since the evaluation runs their regions."""

from collections.abc import Sequence

from xladiff.base import TensorType, element_named
from xladiff.ir import Block, Op, Value, copied, symbol
from xladiff.ops.op_def import ANY, OpDef, Role, expect
from xladiff.ops.sampling import data
from xladiff.ops.sampling.operands import fit, partner, predicate
from xladiff.ops.sampling.regions import free_values
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.structure.slicing import is_part_of, updated

_DEEPEST_NESTING = 2


def _operand_types(op: Op) -> list[TensorType]:
    return [value.type for value in op.operands]


def _loop_types(op: Op) -> list[TensorType]:
    state, (condition, body) = _operand_types(op), op.regions
    for values in (condition.arguments, body.arguments, body.returns):
        expect(op, [value.type for value in values] == state, "regions that take and give its state")
    expect(op, [value.type for value in condition.returns] == [TensorType.parse("i1")], "a boolean condition")
    return state


def _branch_types(op: Op) -> list[TensorType]:
    selector = TensorType.parse("i1" if op.kind == "if" else "i32")
    expect(op, _operand_types(op) == [selector], f"one {selector} to choose by")
    first, *others = ([value.type for value in region.returns] for region in op.regions)
    expect(op, all(types == first for types in others), "branches that return the same types")
    return first


def _with_other_values(s: Sampler, x: Value) -> list[Value]:
    """`x` and up to two more values, for an op that takes any number of operands."""
    count = s.rng.choice((0, 0, 1, 2))
    return [x, *(partner(s, x) if s.rng.chance(0.6) else s.rng.choice(s.pool or [x]) for _ in range(count))]


def _region_sampler(s: Sampler) -> Sampler:
    if s.depth >= _DEEPEST_NESTING or (s.depth and s.rng.chance(0.6)):
        raise Rejected
    return s.nested()


def _grow_body(inner: Sampler, seeds: Sequence[Value], tries: int) -> list[Value]:
    inner.pool += seeds
    return [value for _ in range(tries) for value in inner.grow()]


def _successors(inner: Sampler, olds: Sequence[Value], made: Sequence[Value]) -> list[Value]:
    """The values that a region returns: one of the type of each old value, preferably from `made`."""
    unused, news = list(made), []
    for old in olds:
        if not unused:
            news.append(inner.rng.choice([value for value in (*olds, *made) if value.type == old.type]))
            continue
        alike = [value for value in unused if value.type == old.type]
        new = alike[-1] if alike and inner.rng.chance(0.7) else unused[-1]
        unused.remove(new)
        news.append(updated(inner, old, new) if is_part_of(new.type, old.type) else fit(inner, new, old.type))
    return news


def _sample_loop(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    state, element = _with_other_values(s, x), s.style.index_element
    start, stride, direction, limit = _draw_counter(s)
    first, last = (
        (s.leaf if s.unusual() else s.constant)(data.scalar(number, element)) for number in (start, limit)
    )
    initial = [first, *state]

    test = _region_sampler(s)
    tested = [test.argument(s.array(value)) for value in initial]
    condition = test.block(tested, [test.compare(direction, tested[0], last)])

    body = s.nested()
    counter, *carried = (body.argument(s.array(value)) for value in initial)
    body.indices = [*body.indices[-1:], counter]
    body.pool = [counter, *body.pool[-2:]] if s.rng.chance(0.4) else body.pool[-2:]
    news = _successors(body, carried, _grow_body(body, carried[::-1], s.rng.between(1, 4)))
    step = body.constant(data.scalar(abs(stride), element))
    following = body.emit("add" if stride > 0 else "subtract", [counter, step])

    regions = condition, body.block([counter, *carried], [following, *news])
    results = s.emit_all(kind, initial, regions=regions)
    # Later ops prefer the last value, so the successor of `x` goes there, and the counter is mostly left out.
    return results[::-1] if s.rng.chance(0.3) else results[:0:-1]


def _draw_counter(s: Sampler) -> tuple[int, int, str, int]:
    """A loop counter's start and stride, and the comparison and limit that keep the loop going."""
    trips = s.rng.choice((0, 1, 1, 2, 2, 3, 3, 4, 5))
    if s.rng.chance(0.6):
        return 0, 1, "LT", trips
    stride, start = s.rng.between(1, 3), s.rng.between(0, 3)
    slack = s.rng.between(0, stride - 1)
    if s.rng.chance(0.3):
        direction, offset = s.rng.choice((("GT", slack), ("GE", slack + 1), ("NE", 0)))
        return start + (trips + 1) * stride, -stride, direction, start + stride + offset
    direction, offset = s.rng.choice((("LT", -slack), ("LE", -slack - 1), ("NE", 0)))
    return start, stride, direction, max(start + trips * stride + offset, 0)


def _sample_branch(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    state = _with_other_values(s, x)
    if kind == "if":
        count, selector = 2, predicate(s, ())
    else:
        count = s.rng.between(1, 3)
        selector = s.leaf(data.starts(s.rng, s.style, TensorType((), element_named("i32")), count - 1))
    regions = []
    for _ in range(count):
        inner = _region_sampler(s)
        made = _grow_body(inner, state[::-1], s.rng.between(0, 2))
        regions.append(inner.block((), _successors(inner, state, made)))
    return s.emit_all(kind, [selector], regions=regions)[::-1]


def _sample_call(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    """A new function, which is sometimes called a second time on its own results."""
    inner = _region_sampler(s)
    made = _grow_body(inner, [x], s.rng.between(1, 3)) or _with_other_values(s, x)
    body = inner.block((), made[-s.rng.between(1, 2) :])
    operands = free_values(body)[::-1]
    name = s.function_name()
    s.functions[name] = copied(Block(operands, body.ops, body.returns))
    attributes = {"callee": symbol(name)}
    if kind == "composite":
        attributes = {"name": f'"fuzz.{name}"', "decomposition": symbol(name)}
    types = [value.type for value in body.returns]
    results = s.emit_all(kind, operands, attributes, types=types)
    if not operands or not s.rng.chance(0.4):
        return results
    again = [s.rng.choice([new for new in results if new.type == old.type] or [old]) for old in operands]
    return results + s.emit_all(kind, again, attributes, types=types)


OPS = [
    OpDef("while", role=Role.CONTROL, is_loop=True, types=_loop_types, sample=_sample_loop),
    OpDef("if", role=Role.CONTROL, is_branch=True, types=_branch_types, sample=_sample_branch),
    OpDef("case", role=Role.CONTROL, is_branch=True, types=_branch_types, sample=_sample_branch),
    OpDef("func.call", role=Role.CONTROL, sample=_sample_call),
    OpDef("composite", role=Role.CONTROL, sample=_sample_call),
    OpDef(
        "optimization_barrier",
        ANY,
        lambda step, *operands: list(operands),
        role=Role.COPYING,
        types=_operand_types,
        sample=lambda s, kind, x: s.emit_all(kind, _with_other_values(s, x))[::-1],
        propagate_masks=lambda step, operands, masks: list(masks),
        rounds=False,
    ),
]
