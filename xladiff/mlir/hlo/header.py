"""The device counts, layouts and donation in the first line of an HLO module, which XLA's importer loses."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from xladiff.ir import ALIAS, DONOR, LAYOUT, PARTITIONS, REPLICAS
from xladiff.mlir import bindings, jaxlib
from xladiff.mlir.boundary import BufferAttributes, MlirAttributes
from xladiff.mlir.devices import set_count
from xladiff.mlir.jaxlib import ir

_COUNTS = {b"num_partitions": PARTITIONS, b"replica_count": REPLICAS}
_COUNT = re.compile(rb"\b(replica_count|num_partitions)\s*=\s*([0-9]{1,9})")
_BUFFERS = re.compile(rb"\b(?:input_output_alias|buffer_donor)\s*=\s*\{((?:[^{}]|\{[^{}]*\})*+)\}")
# An alias is `{output index}: (parameter, {index}, kind)`, and a donor `(parameter, {index})`.
_BUFFER = re.compile(rb"(?:\{([0-9, ]*)\}\s*:\s*)?\(\s*([0-9]+)\s*,\s*\{([0-9, ]*)\}")
_PARAMETER_LAYOUTS = "mhlo.xla_entry_computation_parameter_layouts"
_RESULT_LAYOUTS = "mhlo.xla_entry_computation_result_layout"


def restore_header(module: Any, text: str, code: bytes) -> None:
    """Put the header of the HLO `text` on the module. `code` is the text without strings and comments."""
    for name, count in _COUNT.findall(code):
        set_count(module, _COUNTS[name], int(count))
    entry = bindings.public_function(module)
    boundary = BufferAttributes.of(entry)
    _add_layouts(module, _PARAMETER_LAYOUTS, boundary.arguments)
    _add_layouts(module, _RESULT_LAYOUTS, boundary.results)
    if buffers := [found for listed in _BUFFERS.findall(code) for found in _BUFFER.finditer(listed)]:
        _add_donation(boundary, buffers, *jaxlib.hlo_signature(text))
    boundary.put_on(entry)


def _add_layouts(module: Any, name: str, values: Sequence[MlirAttributes]) -> None:
    layouts = list(module.operation.attributes[name]) if name in module.operation.attributes else []
    if len(layouts) != len(values):
        return
    for attributes, layout in zip(values, layouts, strict=True):
        axes = [int(axis) for axis in re.findall("[0-9]+", str(layout).partition(":")[0])]
        if axes != sorted(axes, reverse=True):
            attributes[LAYOUT] = ir.StringAttr.get(f"{{{','.join(map(str, axes))}}}")


def _add_donation(
    boundary: BufferAttributes, buffers: Sequence[re.Match[bytes]], parameters: Sequence[Any], result: Any
) -> None:
    """The importer has taken the tuples apart, so each leaf is an argument or a result."""
    arguments = [path for number, shape in enumerate(parameters) for path in _leaves(shape, (number,))]
    results = list(_leaves(result, ()))
    for output, number, index in (buffer.groups() for buffer in buffers):
        attributes = boundary.arguments[arguments.index((int(number), *_path(index)))]
        if output is None:
            attributes[DONOR] = ir.BoolAttr.get(True)
        else:
            attributes[ALIAS] = bindings.i32(results.index(_path(output)))


def _leaves(shape: Any, path: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if not shape.is_tuple():
        yield path
        return
    for index, member in enumerate(shape.tuple_shapes()):
        yield from _leaves(member, (*path, index))


def _path(index: bytes) -> tuple[int, ...]:
    return tuple(map(int, re.findall(rb"[0-9]+", index)))
