"""The ops by which devices exchange data. Unsharding replaces them before an evaluation."""

from functools import partial

import numpy as np

from xladiff.base import Element, TensorType
from xladiff.ir import Attribute, Block, Op, Value, dense, integer
from xladiff.ops.builder import make_op
from xladiff.ops.op_def import INTEGER, OpDef, Role, as_stated, expect, expect_axes
from xladiff.ops.sampling import data
from xladiff.ops.sampling.operands import fit
from xladiff.ops.sampling.regions import combiner
from xladiff.ops.sampling.sampler import Rejected, Sampler


def _group_size(op: Op) -> int | None:
    """How many devices are in a group, or None if only the module's mesh or device counts tell."""
    if not op.attributes["replica_groups"].startswith("dense<"):
        return None
    groups = dense(op, "replica_groups")
    return groups.shape[1] if groups.size else None


def _exchange_types(op: Op) -> list[TensorType]:
    """A collective may cut one axis into a part for each device, and may join the parts along one."""
    cut = [integer(op, name) for name in ("scatter_dimension", "split_dimension") if name in op.attributes]
    joined = [integer(op, name) for name in ("all_gather_dim", "concat_dimension") if name in op.attributes]
    devices = _group_size(op) if cut or joined else 1
    if devices is None:
        return as_stated(op)
    types = []
    for value in op.operands:
        shape = list(value.type.shape)
        expect_axes(op, list({*cut, *joined}), len(shape))
        for axis in cut:
            expect(op, shape[axis] % devices == 0, f"an axis that {devices} devices can share")
            shape[axis] //= devices
        for axis in joined:
            shape[axis] *= devices
        element = op.regions[0].returns[0].type.element if op.regions else value.type.element
        expect(op, element.is_inexact == value.type.element.is_inexact, "a reduction for its element type")
        types.append(TensorType(tuple(shape), element))
    return types


def _sample_exchange(s: Sampler, kind: str, x: Value) -> Value:
    """Any collective that has `replica_groups`."""
    if not x.type.size:
        raise Rejected
    shape, devices = list(x.type.shape), s.device_groups.shape[1]
    split_axis, joined_axis = s.axis(x), s.axis(x)
    if kind in ("all_to_all", "reduce_scatter"):
        if shape[split_axis] % devices:
            x = s.concatenate([x] * devices, split_axis)
        shape[split_axis] = x.type.shape[split_axis] // devices
    if kind in ("all_to_all", "all_gather"):
        shape[joined_axis] *= devices
    by_kind: dict[str, dict[str, Attribute]] = {
        "all_gather": {"all_gather_dim": joined_axis},
        "all_to_all": {
            "split_dimension": split_axis,
            "concat_dimension": joined_axis,
            "split_count": devices,
        },
        "reduce_scatter": {"scatter_dimension": split_axis},
    }
    attributes = by_kind.get(kind, {}) | {"replica_groups": s.device_groups}
    if devices > 1 and kind != "all_to_all":
        attributes["use_global_device_ids"] = "unit"
    regions = [_reduction(s, x.type.element)] if kind in ("all_reduce", "reduce_scatter") else []
    type = TensorType(tuple(shape), x.type.element)
    return s.add(make_op(kind, [x], attributes | _channel(s), regions, [type]))[0]


def _reduction(s: Sampler, element: Element) -> Block:
    """Communication libraries implement only a few reductions."""
    kinds = {"bool": ("or",), "complex": ("add",)}.get(element.kind, ("add", "add", "maximum", "minimum"))
    return combiner(s, [s.rng.choice(kinds) if data.has_zero(element) else "maximum"], [element])


def _channel(s: Sampler) -> dict[str, Attribute]:
    """Without a channel, a collective runs across replicas and not across partitions."""
    handle = f"#stablehlo.channel_handle<handle = {len(s.ops) + 1}, type = 1>"
    return {"channel_handle": handle} if s.device_groups.size > 1 else {}


def _sample_permute(s: Sampler, kind: str, x: Value) -> Value:
    """A rotation within each group. Sometimes one device is sent nothing, and gets zeros."""
    groups = s.device_groups
    pairs = np.stack([groups, np.roll(groups, s.rng.between(1, groups.shape[1] - 1), axis=1)], axis=-1)
    if groups.shape[1] > 1 and s.rng.chance(0.3):
        pairs = pairs[:, 1:]
    return s.emit(kind, [x], {"source_target_pairs": pairs.reshape(-1, 2), **_channel(s)})


def _sample_device_id(s: Sampler, kind: str, x: Value) -> Value:
    """The id is mixed into `x`, so that each device has other data."""
    (device,) = s.emit_all(kind, [], types=[TensorType.parse("ui32")])
    return s.emit(s.rng.choice(("add", "xor")), [x, fit(s, device, x.type)])


_collective = partial(
    OpDef, role=Role.COLLECTIVE, types=_exchange_types, sample=_sample_exchange, least_rank=1
)
_device_id = partial(
    OpDef,
    role=Role.COLLECTIVE,
    types=lambda op: [TensorType.parse("ui32")],
    sample=_sample_device_id,
    element_names=("ui32",),
)

OPS = [
    _collective("all_gather"),
    _collective("all_reduce"),
    _collective("all_to_all"),
    _collective("collective_broadcast"),
    _collective("collective_permute", sample=_sample_permute),
    _collective("cross-replica-sum"),
    _collective("reduce_scatter"),
    _device_id("partition_id", INTEGER, lambda step: np.uint32(0)),
    _device_id("replica_id", INTEGER, lambda step: np.uint32(0)),
]
