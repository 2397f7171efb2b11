"""A `shard_map`: a body that each device runs on its own block, with collectives between its ops."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from xladiff.base.values.types import Array, TensorType, element_named
from xladiff.fuzz.generator.builder import ProgramBuilder, free_values
from xladiff.ir.attributes import Attribute
from xladiff.ir.editing import copied
from xladiff.ir.graph import Block, Graph, Op, Value
from xladiff.ir.meshes import Mesh
from xladiff.ir.shardings import Sharding, manual_computation, on_mesh
from xladiff.ops.builder import make_op
from xladiff.ops.definition import INTEGER
from xladiff.ops.sampling.operands import fit
from xladiff.ops.sampling.regions import combiner
from xladiff.ops.sampling.sampler import Rejected
from xladiff.sharding.unsharding import unsharded

COLLECTIVE_KINDS = frozenset(
    {"all_gather", "all_reduce", "all_to_all", "collective_permute", "partition_id", "reduce_scatter"}
)


def shard_map(b: ProgramBuilder, mesh: Mesh, wanted: Set[str]) -> Sequence[Value]:
    """The body is grown on the first device's block. Only then is the whole evaluated, for all devices."""
    x, axes = b.pick(INTEGER, least_rank=1), [name for name, _ in mesh.axes]
    split = _split(b, mesh, x.type.shape, b.rng.subset(axes, 0.9))
    block = tuple(
        slice(size // mesh.count(on)) for size, on in zip(x.type.shape, split.dimensions, strict=True)
    )
    inner = ProgramBuilder(b.draft, b.depth + 1)
    latest = local = inner.argument(b.array(x)[block])
    inner.pool.append(local)
    for _ in range(b.rng.between(1, 3)):
        kind = b.rng.choice(sorted(wanted & COLLECTIVE_KINDS or COLLECTIVE_KINDS))
        groups = mesh.groups(b.rng.shuffled(axes)[: b.rng.between(1, len(axes))])
        inner.pool.append(latest := _CollectiveSampler(inner, groups).make(kind, latest))
        if b.rng.chance(0.6):
            latest = (inner.grow(operand=latest) or [latest])[-1]
        if not latest.type.shape or not latest.type.size or not latest.type.element.is_integer:
            raise Rejected
    op = _manual(b, mesh, inner.block([local], [latest]), x, split)
    graph = Graph(Block(op.operands, (op,), op.results), b.draft.functions)
    return b.assume(op, b.evaluated(unsharded(on_mesh(graph, mesh))))


def _split(b: ProgramBuilder, mesh: Mesh, shape: Sequence[int], axes: Sequence[str]) -> Sharding:
    dimensions: list[tuple[str, ...]] = [()] * len(shape)
    for axis in b.rng.shuffled(axes):
        roomy = [at for at, size in enumerate(shape) if size % mesh.count((*dimensions[at], axis)) == 0]
        if roomy:
            dimensions[b.rng.choice(roomy)] += (axis,)
    return Sharding(tuple(dimensions))


def _manual(b: ProgramBuilder, mesh: Mesh, body: Block, x: Value, split: Sharding) -> Op:
    """What else the body uses goes in whole. The blocks that come out are joined along every axis."""
    others, axes = free_values(body), [name for name, _ in mesh.axes]
    body = copied(Block((*body.arguments, *others), body.ops, body.returns))
    (returned,) = body.returns
    joined = _split(b, mesh, [0] * len(returned.type.shape), axes)
    shape = (size * mesh.count(on) for size, on in zip(returned.type.shape, joined.dimensions, strict=True))
    return manual_computation(
        [x, *others],
        [Value(TensorType(tuple(shape), returned.type.element))],
        body,
        ([split, *(Sharding.whole(len(value.type.shape)) for value in others)], [joined]),
        axes,
    )


@dataclass(frozen=True)
class _CollectiveSampler:
    b: ProgramBuilder
    groups: Array

    def make(self, kind: str, x: Value) -> Value:
        rng, shape, count = self.b.rng, list(x.type.shape), self.groups.shape[1]
        axis, other = (rng.between(0, len(shape) - 1) for _ in range(2))
        if kind == "partition_id":
            place = self._add(kind, [], TensorType((), element_named("ui32")), {})
            return self.b.emit(rng.choice(("add", "xor")), [x, fit(self.b, place, x.type)])
        if kind == "collective_permute":
            return self._add(kind, [x], x.type, {"source_target_pairs": self._pairs()})
        if kind in ("all_to_all", "reduce_scatter"):
            if shape[axis] % count:
                x, shape[axis] = self.b.concatenate([x] * count, axis), shape[axis] * count
            shape[axis] //= count
        if kind in ("all_to_all", "all_gather"):
            shape[other] *= count
        by_kind: dict[str, dict[str, Attribute]] = {
            "all_gather": {"all_gather_dim": other},
            "all_to_all": {"split_dimension": axis, "concat_dimension": other, "split_count": count},
            "reduce_scatter": {"scatter_dimension": axis},
        }
        attributes = by_kind.get(kind, {}) | {"replica_groups": self.groups.astype(np.int64)}
        if kind != "all_to_all":
            attributes["use_global_device_ids"] = "unit"
        return self._add(kind, [x], TensorType(tuple(shape), x.type.element), attributes)

    def _pairs(self) -> Array:
        """A rotation within each group. A device that nothing is sent to gets zeros."""
        shift, is_partial = self.b.rng.between(1, self.groups.shape[1] - 1), self.b.rng.chance(0.3)
        pairs = np.stack([self.groups, np.roll(self.groups, shift, axis=1)], axis=-1)
        return pairs[:, int(is_partial) :].reshape(-1, 2).astype(np.int64)

    def _add(
        self, kind: str, operands: Sequence[Value], type: TensorType, attributes: dict[str, Attribute]
    ) -> Value:
        b, monoid = self.b, self.b.rng.choice(("add", "add", "maximum", "minimum"))
        regions = (combiner(b, [monoid], [type.element]),) if "reduce" in kind else ()
        if operands:
            attributes["channel_handle"] = f"#stablehlo.channel_handle<handle = {len(b.ops) + 1}, type = 1>"
        op = make_op(kind, operands, attributes, regions, [type])
        # The ops that follow need only values of the right kind to be chosen by.
        like = b.array(operands[0]) if operands else np.zeros((), type.element.dtype)
        return b.assume(op, [np.resize(like, type.shape)])[0]
