"""A `shard_map`: a body that each device runs on its own block, with collectives between its ops."""

from collections.abc import Sequence, Set

import numpy as np

from xladiff.base import TensorType
from xladiff.fuzz.generator.builder import ProgramBuilder
from xladiff.ir import Block, Graph, Mesh, Op, Sharding, Value, copied, manual_computation, on_mesh
from xladiff.ops import INTEGER, Rejected, free_values
from xladiff.sharding import unsharded

# The collectives that jax emits for a `shard_map`.
COLLECTIVE_KINDS = frozenset(
    {"all_gather", "all_reduce", "all_to_all", "collective_permute", "partition_id", "reduce_scatter"}
)


def add_shard_map(b: ProgramBuilder, mesh: Mesh, wanted: Set[str]) -> Sequence[Value]:
    """The body is grown on the first device's block. Only then is the whole evaluated, for all devices."""
    x, axes = b.main_operand(INTEGER, least_rank=1), [name for name, _ in mesh.axes]
    split = _even_sharding(b, mesh, x.type.shape, b.rng.subset(axes, 0.9))
    sizes = [size // mesh.count(on) for size, on in zip(x.type.shape, split.dimensions, strict=True)]
    inner = b.nested()
    latest = local = inner.argument(b.array(x)[tuple(map(slice, sizes))])
    inner.pool, inner.indices = [local], []
    for _ in range(b.rng.between(1, 3)):
        kind = b.rng.choice(sorted(wanted & COLLECTIVE_KINDS or COLLECTIVE_KINDS))
        groups = mesh.groups(b.rng.shuffled(axes)[: b.rng.between(1, len(axes))])
        inner.device_groups = groups.astype(np.int64)
        (latest,) = inner.sample(kind, latest)
        inner.pool.append(latest)
        if b.rng.chance(0.6):
            latest = (inner.grow(operand=latest) or [latest])[-1]
        if not latest.type.shape or not latest.type.size or not latest.type.element.is_integer:
            raise Rejected
    op = _manual_computation(b, mesh, inner.block([local], [latest]), x, split)
    graph = Graph(Block(op.operands, (op,), op.results), b.functions)
    return b.add_evaluated(op, b.outputs_of(unsharded(on_mesh(graph, mesh))))


def _even_sharding(b: ProgramBuilder, mesh: Mesh, shape: Sequence[int], axes: Sequence[str]) -> Sharding:
    """Each of these mesh axes goes to a random dimension that it divides, if there is one."""
    dimensions: list[tuple[str, ...]] = [()] * len(shape)
    for axis in b.rng.shuffled(axes):
        divisible = [at for at, size in enumerate(shape) if size % mesh.count((*dimensions[at], axis)) == 0]
        if divisible:
            dimensions[b.rng.choice(divisible)] += (axis,)
    return Sharding(tuple(dimensions))


def _manual_computation(b: ProgramBuilder, mesh: Mesh, body: Block, x: Value, split: Sharding) -> Op:
    """The body's other operands go in replicated. The blocks that come out are joined along every axis."""
    others, axes = free_values(body), [name for name, _ in mesh.axes]
    body = copied(Block((*body.arguments, *others), body.ops, body.returns))
    (returned,) = body.returns
    joined = _even_sharding(b, mesh, [0] * len(returned.type.shape), axes)  # every axis divides 0
    shape = (size * mesh.count(on) for size, on in zip(returned.type.shape, joined.dimensions, strict=True))
    return manual_computation(
        [x, *others],
        [Value(TensorType(tuple(shape), returned.type.element))],
        body,
        ([split, *(Sharding.whole(len(value.type.shape)) for value in others)], [joined]),
        axes,
    )
