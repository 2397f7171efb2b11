"""Exact programs of a few ops, under a random mesh and random shardings.

The partitioner treats each op separately, and gets so many wrong that a long program would hardly ever pass.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from xladiff.base import element_named
from xladiff.fuzz.generator.builder import ProgramBuilder
from xladiff.fuzz.generator.op_weights import EXACT_CHOICES, EXACT_KINDS, OpChoice
from xladiff.fuzz.generator.sample import Sample, Steering
from xladiff.fuzz.generator.shard_map import COLLECTIVE_KINDS, add_shard_map
from xladiff.fuzz.generator.style import ProgramStyle, draw_style
from xladiff.ir import MANUAL, Block, Mesh, Op, Sharding, Value, constraint, on_mesh, rewritten, substituted
from xladiff.ops import Rejected, Rng, Sampler, definition

SHARDED_KINDS = EXACT_KINDS | COLLECTIVE_KINDS | {MANUAL}

_MESHES = ((2,), (3,), (4,), (4,), (8,), (2, 2), (2, 2), (2, 4), (2, 4), (2, 4), (4, 2), (2, 3), (2, 2, 2))
MOST_DEVICES = max(map(math.prod, _MESHES))
_ELEMENTS = ("i32",) * 10 + ("f32", "f32", "f32", "i8", "ui8", "ui32", "i64", "i1", "bf16")
_SHARE_WITH_SHARD_MAP = 0.08


def _rotate(b: Sampler, x: Value) -> Value:
    """`roll`, or padding that wraps around. The partitioner matches both."""
    shape, axis = x.type.shape, b.axis(x)
    if shape[axis] < 2:
        raise Rejected

    def part(start: int, limit: int) -> Value:
        return b.slice(x, *map(range, shape[:axis]), range(start, limit))

    cut, other = (b.rng.between(1, shape[axis] - 1) for _ in range(2))
    parts = [part(cut, shape[axis]), *([x, part(0, other)] if b.rng.chance(0.5) else [part(0, cut)])]
    return b.concatenate(parts, axis)


# The more an op moves data between shards, the more cases it has in the partitioner.
_WEIGHTS = {"convolution": 14, "scatter": 10, "gather": 10, "pad": 10, "reduce_window": 9, "slice": 9}
_WEIGHTS |= {"dynamic_update_slice": 9, "dynamic_slice": 7, "select_and_scatter": 7, "dot_general": 5}
_WEIGHTS |= {"concatenate": 5, "reshape": 5, "reverse": 4, "sort": 4, "reduce": 3, "while": 2}
_CHOICES = [
    *(replace(op, weight=_WEIGHTS.get(op.kind, op.weight / 6), family=op.kind) for op in EXACT_CHOICES),
    OpChoice("concatenate", "rotate", 3, pattern=_rotate),
]


def draft_sharded(rng: Rng, steering: Steering) -> Sample:
    mesh = draw_mesh(rng)
    wanted = steering.ops - EXACT_KINDS
    is_manual = bool(wanted) or rng.chance(_SHARE_WITH_SHARD_MAP)
    b = ProgramBuilder(rng, _style(rng, steering, mesh, is_even=is_manual or rng.chance(0.15)))
    made = list(add_shard_map(b, mesh, wanted)) if is_manual else []
    b.pool += made
    for _ in range(rng.choice((0, 0, 1) if is_manual else (1, 1, 1, 1, 2, 2, 3))):
        made += b.grow()
    if not is_manual and rng.chance(0.08):
        mesh = replace(mesh, device_ids=_other_order(rng, mesh.size))
    return with_shardings(rng, b.finish(b.unused(made)[-2:]), mesh)


def draw_mesh(rng: Rng) -> Mesh:
    return Mesh(tuple(zip("abc", rng.choice(_MESHES), strict=False)))


def _other_order(rng: Rng, count: int) -> tuple[int, ...]:
    order = tuple(rng.shuffled(range(count)))
    return order[::-1] if order == tuple(range(count)) else order


def _style(rng: Rng, steering: Steering, mesh: Mesh, is_even: bool) -> ProgramStyle:
    elements = steering.elements or frozenset([element_named(rng.choice(_ELEMENTS))])
    style = draw_style(rng, _CHOICES, replace(steering, elements=elements))
    sizes = (mesh.size, mesh.size, 2 * mesh.size, 4, 8) if is_even else (*range(1, 18), 2, 3, 4, 5, 8)
    shape = tuple(rng.choice(sizes) for _ in range(rng.choice((1, 1, 1, 2, 2, 2, 2, 3, 3, 4))))
    while math.prod(shape) > 1500:
        shape = shape[1:]
    return replace(
        style,
        elements=style.elements[:1],
        index_element=style.index_element if rng.chance(0.3) else element_named("i32"),
        shape=shape,
        sizes=(*shape, 1, 2, 3, rng.choice(sizes)),
        most_elements=max(4 * math.prod(shape), 600),
        constants=rng.choice((0, 0, 0.1, 0.3)),
        chaining=0.9,
        unusual=rng.choice((0.15, 0.35, 0.5)),
    )


def with_shardings(rng: Rng, sample: Sample, mesh: Mesh) -> Sample:
    """The same program, with a sharding for most of its values."""
    main, share = sample.graph.main, rng.choice((0.7, 1, 1, 1, 1))
    with_own_regions = [op for op in main.walk() if op.kind == MANUAL or definition(op).is_combining]
    untouched = {inner.results for op in with_own_regions for region in op.regions for inner in region.walk()}
    drawn: dict[Value, Sharding] = {}
    resized = _resized_dimensions(main)

    def draw_for(value: Value) -> Sharding:
        rank = len(value.type.shape)
        # Operands that are split alike take the partitioner's special paths.
        earlier = [sharding for other, sharding in drawn.items() if len(other.type.shape) == rank]
        if earlier and rng.chance(0.35):
            return earlier[-1]
        return _draw_sharding(rng, mesh, [3 if (value, at) in resized else 1 for at in range(rank)])

    def constraints(values: Sequence[Value]) -> dict[Value, Op]:
        for value in values:
            if value.type.shape and value.type.size and rng.chance(share):
                drawn[value] = draw_for(value)
        return {value: constraint(value, drawn[value]) for value in values if value in drawn}

    def constrain(op: Op) -> tuple[list[Op], list[Value]]:
        made = {} if op.results in untouched or op.literal is not None else constraints(op.results)
        return [op, *made.values()], [made[value].result if value in made else value for value in op.results]

    # An argument's sharding stands in the signature, if it is even, or else in a constraint at the top.
    on_arguments = constraints(main.arguments)
    in_signature = {x: drawn[x] for x in on_arguments if _is_even(x, drawn[x], mesh) and rng.chance(0.5)}
    at_top = {value: op for value, op in on_arguments.items() if value not in in_signature}
    body = substituted(rewritten(main, constrain), {value: op.result for value, op in at_top.items()})
    main = replace(body, ops=(*at_top.values(), *body.ops))
    return replace(sample, graph=on_mesh(replace(sample.graph, main=main), mesh, in_signature))


def _resized_dimensions(main: Block) -> set[tuple[Value, int]]:
    """The dimensions whose size an op changes, and along which it must move data between shards."""
    pairs = [(x, y) for op in main.walk() for x in op.operands[:1] for y in op.results]
    return {
        (value, at)
        for x, y in pairs
        for at, (before, after) in enumerate(zip(x.type.shape, y.type.shape, strict=False))
        for value in (x, y)
        if before != after
    }


def _draw_sharding(rng: Rng, mesh: Mesh, weights: Sequence[float]) -> Sharding:
    """`weights` has the odds of each dimension to be split."""
    axes, rank = [name for name, _ in mesh.axes], len(weights)
    if mesh.axes[-1][1] == 4 and rng.chance(0.1):
        axes[-1] += rng.choice((":(1)2", ":(2)2"))
    places = {axis: rng.weighted(range(rank), weights) for axis in rng.shuffled(axes) if rng.chance(0.88)}
    dimensions = tuple(tuple(axis for axis, at in places.items() if at == each) for each in range(rank))
    return Sharding(dimensions, open=tuple(rng.subset(range(rank), 0.03)))


def _is_even(value: Value, sharding: Sharding, mesh: Mesh) -> bool:
    return not sharding.open and all(
        size % mesh.count(axes) == 0 for size, axes in zip(value.type.shape, sharding.dimensions, strict=True)
    )
