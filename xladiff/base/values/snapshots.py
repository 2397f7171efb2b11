"""XLA's snapshots, which hold a module with the arguments of one call, and perhaps its result.

A snapshot of the optimized module is one protobuf. One of the unoptimized module is one protobuf too, or
else a length-delimited header that the arguments follow, each as a shape and its raw elements.
"""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from xladiff.base.errors import BadInput, require
from xladiff.base.files import reading
from xladiff.base.values import xla_messages
from xladiff.base.values.given import Given, strip_sign_extension
from xladiff.base.values.types import (
    MAX_VALUE_BYTES,
    Array,
    TensorType,
    check_limits,
    element_named,
    from_bytes,
)

_LENGTH = rb"[\x80-\xff]{0,4}[\x01-\x7f]"
# A module's message begins with the module's name, and each enclosing message begins with the inner one.
_START = re.compile(rb"(%s)??((?:\n%s){0,2})\n%s[!-~]{1,900}\x12" % (_LENGTH, _LENGTH, _LENGTH))
_START_BYTES = 1024
_TUPLE, _TOKEN = 13, 17


def is_hlo_proto(data: bytes) -> bool:
    """Whether the bytes start like a snapshot, or like a module that XLA dumped without values."""
    return _START.match(data[:_START_BYTES]) is not None


def start_of(path: Path) -> bytes:
    with reading(path, MAX_VALUE_BYTES) as (file, _):
        return file.read(_START_BYTES)


def is_of_optimized_module(start: bytes) -> bool:
    """Whether a snapshot with these first bytes is of the optimized module. Only that kind has a result."""
    return _depth(start) == 2


def _depth(start: bytes) -> int:
    """How many protobuf messages enclose the module's message."""
    found = _START.match(start[:_START_BYTES])
    return len(re.findall(rb"\n%s" % _LENGTH, found[2])) if found else 0


def module_in(data: bytes, label: str) -> bytes:
    """The HloModuleProto in a snapshot or a dump. Raises `BadInput` if it is already optimized."""
    with _decoding(label):
        module = data if _depth(data) == 0 else _header(io.BytesIO(data), label).hlo_module
        if is_of_optimized_module(data) or xla_messages.parse("Module", module).HasField("schedule"):
            raise BadInput(
                f"{label} holds only optimized HLO, whose meaning depends on one compiler's layouts",
                "use the module.mlir beside it, or dump with --xla_dump_hlo_unoptimized_snapshots",
            )
    return bytes(module)


def read_snapshot(path: Path, golden: bool) -> list[Given]:
    """The snapshot's result if `golden`, and else its arguments. A tuple gives its leaves."""
    with reading(path, MAX_VALUE_BYTES) as (file, _), _decoding(str(path)):
        snapshot = _header(file, str(path))
        arrays = list(_result(snapshot, path) if golden else _arguments(snapshot, file, path))
    return [Given(str(path), array) for array in arrays]


@contextmanager
def _decoding(label: str) -> Iterator[None]:
    message = require("google.protobuf.message", f"reading {label}", "protobuf")
    try:
        yield
    except (message.DecodeError, ValueError, RecursionError):
        raise BadInput(f"{label} is a snapshot of XLA that is truncated or corrupt") from None


def _header(file: BinaryIO, label: str) -> Any:
    start = file.read(_START_BYTES)
    file.seek(0)
    found = _START.match(start)
    if found is None or not found[2]:
        raise BadInput(f"{label} is not a snapshot of XLA")
    if is_of_optimized_module(start):
        return xla_messages.parse("Snapshot", file.read())
    kind = "UnoptimizedSnapshot"
    snapshot = xla_messages.parse_delimited(kind, file) if found[1] else xla_messages.parse(kind, file.read())
    if snapshot.version or any(
        descriptor.version for inputs in snapshot.partitions for descriptor in inputs.descriptors
    ):
        raise BadInput(f"{label} is a snapshot in a newer format than this xladiff reads", "upgrade xladiff")
    return snapshot


def _result(snapshot: Any, path: Path) -> Iterator[Array]:
    if not hasattr(snapshot, "result") or not snapshot.HasField("result"):
        raise BadInput(f"{path} holds no result", "dump with --xla_dump_hlo_snapshots")
    return _of_literal(snapshot.result)


def _arguments(snapshot: Any, file: BinaryIO, path: Path) -> Iterator[Array]:
    calls = snapshot.partitions if hasattr(snapshot, "partitions") else [snapshot]
    if len(calls) > 1:
        raise refuse_shards(str(path))
    for call in calls:
        for literal in call.arguments:
            yield from _of_literal(literal)
        for _ in getattr(call, "descriptors", ()):
            shape = xla_messages.parse("Shape", _take(file, int.from_bytes(_take(file, 8), "little")))
            yield from _of_stream(shape, file)


def refuse_shards(label: str) -> BadInput:
    return BadInput(
        f"{label} is from a program on several devices, and holds shards, not whole arrays",
        "record the program with xladiff capture",
    )


def _of_literal(literal: Any) -> Iterator[Array]:
    for part in literal.tuple_literals:
        yield from _of_literal(part)
    if literal.shape.element_type not in (_TUPLE, _TOKEN):
        element = _type(literal.shape).element
        data = getattr(literal, xla_messages.field_of(element.name))
        flat = data if isinstance(data, bytes) else np.array(data, element.dtype).tobytes()
        yield _array(literal.shape, np.frombuffer(flat, np.uint8))


def _of_stream(shape: Any, file: BinaryIO) -> Iterator[Array]:
    for part in shape.tuple_shapes:
        yield from _of_stream(part, file)
    if shape.element_type not in (_TUPLE, _TOKEN):
        type = _type(shape)
        bits = type.element.bits
        if bits in (1, 2, 4):  # several to a byte, the first one lowest
            packed = np.frombuffer(_take(file, math.ceil(type.size * bits / 8)), np.uint8)
            shifts = np.arange(0, 8, bits, dtype=np.uint8)
            yield _array(shape, (packed[:, None] >> shifts & (1 << bits) - 1).reshape(-1)[: type.size])
        else:
            yield _array(shape, np.frombuffer(_take(file, type.nbytes), np.uint8))


def _take(file: BinaryIO, count: int) -> bytes:
    here = file.tell()
    if file.seek(0, io.SEEK_END) - here < count:
        raise ValueError
    file.seek(here)
    return file.read(count)


def _type(shape: Any) -> TensorType:
    if shape.element_type not in xla_messages.ELEMENTS or any(shape.is_dynamic_dimension):
        raise BadInput("a snapshot holds a value of a dynamic size, or of a type that StableHLO lacks")
    if min(shape.dimensions, default=0) < 0:
        raise ValueError
    type = TensorType(tuple(shape.dimensions), element_named(xla_messages.ELEMENTS[shape.element_type][0]))
    check_limits(type.shape, type.element.dtype.itemsize)
    return type


def _array(shape: Any, data: Array) -> Array:
    """The array whose elements `data` holds in the order of the shape's layout."""
    type = _type(shape)
    order = list(shape.layout.minor_to_major)[::-1] or list(range(len(type.shape)))
    if sorted(order) != list(range(len(type.shape))) or data.size != type.nbytes:
        raise ValueError
    stored = from_bytes(data, TensorType(tuple(type.shape[axis] for axis in order), type.element))
    return strip_sign_extension(np.asarray(stored.transpose(np.argsort(order)), order="C"))
