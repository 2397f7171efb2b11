"""Which devices take part in a collective together. A device is `replica * partitions + partition`."""

import re

import numpy as np

from xladiff.base import Array, BadInput, Unsupported, clip
from xladiff.ir import NAME, Graph, Mesh, Op, attributes, parse_dense

# With a channel, these ops go across partitions, and the other collectives across replicas and partitions.
_CROSS_PARTITION = ("all_to_all", "collective_broadcast", "collective_permute")


def process_groups(op: Op, graph: Graph) -> list[Array]:
    """The devices of each group. For a `collective_permute`, a group is a source and its target."""
    devices = np.arange(graph.devices).reshape(graph.replicas, graph.partitions)
    (handle,) = attributes.struct_fields(op, "channel_handle").get("handle", (0,))
    if max(handle, attributes.integer(op, "channel_id")) <= 0:
        return [line[group] for group in _listed(op, graph, graph.replicas) for line in devices.T]
    if op.kind in _CROSS_PARTITION:
        return [line[group] for group in _listed(op, graph, graph.partitions) for line in devices]
    if attributes.flag(op, "use_global_device_ids"):
        return _listed(op, graph, graph.devices)
    return [devices[group].T.reshape(-1) for group in _listed(op, graph, graph.replicas)]


def _listed(op: Op, graph: Graph, count: int) -> list[Array]:
    """The groups as the op lists them, checked against the `count` of the ids that they may name."""
    text = op.attributes.get("source_target_pairs") or op.attributes["replica_groups"]
    table = parse_dense(text) if text.startswith("dense<") else _along_axes(text, graph)
    if op.kind != "collective_permute" and not table.size:
        table = np.arange(count)[None]
    groups = [group[group >= 0] for group in table if (group >= 0).any()]
    named = np.unique(table[table >= 0])
    must_cover = op.kind not in ("collective_permute", "collective_broadcast")
    if (named >= count).any() or (must_cover and len(named) < count):
        raise BadInput(
            f"the groups of {op.name} are {clip(str(table.tolist()))}, but its ids go from 0 to {count - 1}"
        )
    return groups


def _along_axes(text: str, graph: Graph) -> Array:
    """Read `#stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [#stablehlo.axis_ref<name = "a">]>`."""
    spelled, found, axes = text.rpartition("axes = [")
    if not found:
        raise Unsupported(f"the groups {clip(text)} are of a kind that xladiff cannot read")
    references = re.findall(rf"axis_ref<name = {NAME}(?:, sub_axis_info = \D*(\d+)\D+(\d+))?", axes)
    return _mesh(spelled, graph).groups(
        [f"{name}:({pre}){size}" if size else name for name, pre, size in references]
    )


def _mesh(text: str, graph: Graph) -> Mesh:
    if named := re.search(rf"mesh = @({NAME}|[\w.$-]+)", text):
        return graph.meshes[attributes.unquote(named[1])]
    ids = re.search(r"dense<[^>]*> : tensor<[^>]*>", text)
    return Mesh(
        tuple((name, int(size)) for name, size in re.findall(rf"name = {NAME}, size = (\d+)", text)),
        tuple(parse_dense(ids[0]).reshape(-1).tolist()) if ids else (),
    )
