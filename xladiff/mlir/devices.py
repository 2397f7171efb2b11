"""How many devices a module is for, and with which partitioner's annotations."""

import math
import re
from collections.abc import Iterator
from typing import Any

from xladiff.base import BadInput
from xladiff.ir import GSPMD_KEY, PARTITIONS, REPLICAS
from xladiff.mlir import bindings
from xladiff.mlir.jaxlib import ir

DEVICE_COUNTS = (PARTITIONS, REPLICAS)

_TILES = re.compile(r"devices=\[([0-9,]{1,200})\]")
_AXIS_SIZE = re.compile(r'"\s*=\s*([0-9]{1,18})')


def device_counts(module: Any) -> tuple[int, int]:
    """The numbers of partitions and of replicas that the module states."""
    attributes = module.operation.attributes
    partitions, replicas = (attributes[name].value if name in attributes else 1 for name in DEVICE_COUNTS)
    return partitions, replicas


def set_count(module: Any, name: str, count: int) -> None:
    module.operation.attributes[name] = bindings.i32(count)


def infer_device_counts(module: Any, label: str) -> tuple[int, int]:
    """As `device_counts`, but checked. Unstated partitions are inferred from the shardings, and set."""
    attributes = module.operation.attributes
    for name in filter(attributes.__contains__, DEVICE_COUNTS):
        if not isinstance(attributes[name], ir.IntegerAttr) or attributes[name].value < 1:
            raise BadInput(f"{label} has {name} = {attributes[name]}, which is no number of devices")
    meshes = {size for size in _mesh_sizes(module) if size > 1}
    if PARTITIONS not in attributes and (most := max(meshes or _tile_counts(module), default=1)) > 1:
        set_count(module, PARTITIONS, min(most, 2**31 - 1))
    partitions, replicas = device_counts(module)
    if partitions > 1 and meshes - {partitions}:
        size = min(meshes - {partitions})
        raise BadInput(f"{label} is for {partitions:,} partitions, but has a mesh of {size:,} devices")
    return partitions, replicas


def uses_gspmd(module: Any) -> bool:
    return not _mesh_sizes(module) and any(True for _ in _gspmd_shardings(module))


def mesh_size(text: str) -> int:
    """The product of the sizes of all mesh axes in the text."""
    return math.prod(map(int, _AXIS_SIZE.findall(text)))


def _mesh_sizes(module: Any) -> list[int]:
    meshes = [str(op.attributes["mesh"]) for op in bindings.children(module) if op.name == "sdy.mesh"]
    return list(map(mesh_size, meshes))


def _tile_counts(module: Any) -> Iterator[int]:
    for text in _gspmd_shardings(module):
        yield from (math.prod(map(int, re.findall("[0-9]+", counts))) for counts in _TILES.findall(text))


def _gspmd_shardings(module: Any) -> Iterator[str]:
    for op in bindings.walk(module):
        attributes = op.attributes
        if GSPMD_KEY in attributes:
            yield str(attributes[GSPMD_KEY])
        for name in filter(attributes.__contains__, ("arg_attrs", "res_attrs")):
            yield from (str(given[GSPMD_KEY]) for given in attributes[name] if GSPMD_KEY in given)
