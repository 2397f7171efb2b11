"""Upgrading the plain MLIR bytecode of jaxlib 0.10, in which a capture of format 1 holds its large modules.

Bytecode stores an op's attributes ("properties") as a list without names, sorted by name. So when a release
adds an optional attribute to an op, it misreads that op in older files. The upgrade inserts an empty slot for
each such attribute, and changes nothing else. https://mlir.llvm.org/docs/BytecodeFormat describes the format.
"""

import importlib
from collections.abc import Sequence

from xladiff.model import BYTECODE_MAGIC

# The attributes that an op had in jaxlib 0.10, and those that it has gained since.
_OLD_AND_ADDED = {
    "chlo.top_k": ("k", "is_stable"),
    "sdy.all_reduce": ("out_sharding reduction_axes", "reduction_op"),
    "sdy.reduce_scatter": ("out_sharding reduce_scatter_axes", "reduction_op"),
    "stablehlo.collective_broadcast": ("channel_handle replica_groups", "has_dynamic_root"),
    "stablehlo.custom_call": (
        "api_version backend_config call_target_name called_computations has_side_effect operand_layouts "
        "output_operand_aliases result_layouts",
        "result_tilings",
    ),
    "stablehlo.dot_general": (
        "algorithm dot_dimension_numbers precision_config",
        "block_scaling_config sparsity_config",
    ),
}
_VERSION = 6  # of the bytecode format
_STRINGS, _DIALECTS, _IR, _PROPERTIES = 0, 1, 4, 8  # the ids of sections
_IS_ALIGNED, _PADDING = 0x80, b"\xcb"  # a bit in a section's id, and the byte that then precedes its content
# The bits of an op's mask, which say what the op has.
_ATTRIBUTES, _RESULTS, _OPERANDS, _SUCCESSORS, _REGIONS, _USE_ORDERS, _HAS_PROPERTIES = (
    1 << bit for bit in range(7)
)


def upgraded_bytecode(data: bytes) -> bytes | None:
    """Returns the module as this jaxlib would have written it, or None if it is not such bytecode."""
    try:
        return _upgraded(data)
    except (ValueError, LookupError, RecursionError):
        return None


def _upgraded(data: bytes) -> bytes:
    reader = _BytecodeReader(data)
    reader.take(len(BYTECODE_MAGIC))
    if reader.number() != _VERSION:
        raise ValueError("another version of the format")
    reader.take(data.index(b"\0", reader.offset) + 1 - reader.offset)  # the name of its producer
    upgraded, sections, alignments = bytearray(data[: reader.offset]), {}, {}
    while not reader.is_at_end:
        section_id, alignment, content = reader.section()
        sections[section_id], alignments[section_id] = content, alignment
    op_names = _op_names(sections[_DIALECTS], _strings(sections[_STRINGS]))
    upgrader = _PropertyUpgrader(op_names, sections[_PROPERTIES])
    sections[_IR] = upgrader.upgraded_ir(sections[_IR])
    sections[_PROPERTIES] = upgrader.properties_section()
    for section_id, content in sections.items():
        alignment = alignments[section_id]
        upgraded += bytes([section_id | _IS_ALIGNED if alignment else section_id]) + _varint(len(content))
        if alignment:
            upgraded += _varint(alignment)
            upgraded += _PADDING * (-len(upgraded) % alignment)
        upgraded += content
    return bytes(upgraded)


class _BytecodeReader:
    def __init__(self, data: bytes) -> None:
        self.data, self.offset = data, 0

    @property
    def is_at_end(self) -> bool:
        return self.offset == len(self.data)

    def take(self, size: int) -> bytes:
        if self.offset + size > len(self.data):
            raise ValueError("truncated")
        self.offset += size
        return self.data[self.offset - size : self.offset]

    def number(self) -> int:
        """Reads a varint. The lowest set bit of its first byte tells its length."""
        first = self.data[self.offset]
        if first == 0:
            return int.from_bytes(self.take(9)[1:], "little")
        size = (first & -first).bit_length()
        return int.from_bytes(self.take(size), "little") >> size

    def flagged_number(self) -> tuple[int, bool]:
        number = self.number()
        return number >> 1, bool(number & 1)

    def skip_numbers(self, count: int) -> None:
        for _ in range(count):
            self.number()

    def section(self) -> tuple[int, int, bytes]:
        """Returns a section's id, its alignment in the file or 0, and its content."""
        (first,), size = self.take(1), self.number()
        alignment = self.number() if first & _IS_ALIGNED else 0
        if alignment > len(self.data):
            raise ValueError("an alignment that no file needs")
        if alignment:
            self.take(-self.offset % alignment)
        return first & ~_IS_ALIGNED, alignment, self.take(size)


def _varint(number: int) -> bytes:
    size = max(1, -(-number.bit_length() // 7))
    return (number << size | 1 << size - 1).to_bytes(size, "little")


def _with_length(content: bytes) -> bytes:
    return _varint(len(content)) + content


def _strings(section: bytes) -> list[bytes]:
    reader = _BytecodeReader(section)
    sizes = [reader.number() for _ in range(reader.number())]
    return [reader.take(size)[:-1] for size in reversed(sizes)]


def _op_names(section: bytes, strings: Sequence[bytes]) -> list[str]:
    reader, dialects, names = _BytecodeReader(section), [], []
    for _ in range(reader.number()):
        string, has_version = reader.flagged_number()
        dialects.append(strings[string].decode())
        if has_version:
            reader.section()
    reader.number()  # the count of all op names
    while not reader.is_at_end:
        dialect = dialects[reader.number()]
        for _ in range(reader.number()):
            names.append(f"{dialect}.{strings[reader.flagged_number()[0]].decode()}")
    return names


def _with_added_slots(op_name: str, properties: bytes) -> bytes:
    """Returns the properties unchanged unless they have the old layout."""
    old, added = (names.split() for names in _OLD_AND_ADDED[op_name])
    reader, values = _BytecodeReader(properties), []
    while not reader.is_at_end:
        values.append(reader.number())
    if len(values) != len(old):
        return properties
    dialect, _, name = op_name.partition(".")
    classes = importlib.import_module(f"jaxlib.mlir.dialects.{dialect}")
    op_class = getattr(classes, name.title().replace("_", "") + "Op")
    slots = {attribute: 0 for attribute in added if hasattr(op_class, attribute)}
    slots |= zip(old, values, strict=True)
    return b"".join(_varint(slots[attribute]) for attribute in sorted(slots))


class _PropertyUpgrader:
    """Copies the IR section, and points each op of an old layout to a new entry of the properties section.

    The old entries stay, since ops of several kinds can share one.
    """

    def __init__(self, op_names: Sequence[str], section: bytes) -> None:
        self._op_names = op_names
        reader = _BytecodeReader(section)
        self._entries = [reader.take(reader.number()) for _ in range(reader.number())]
        self._reader, self._written, self._copied_to = reader, bytearray(), 0

    def properties_section(self) -> bytes:
        return _varint(len(self._entries)) + b"".join(map(_with_length, self._entries))

    def upgraded_ir(self, section: bytes, regions: int | None = None) -> bytes:
        """The top section holds one block. A nested section holds the `regions` of one op."""
        outer = self._reader, self._written, self._copied_to
        self._reader, self._written, self._copied_to = _BytecodeReader(section), bytearray(), 0
        if regions is None:
            self._block()
        else:
            self._regions(regions)
        if not self._reader.is_at_end:
            raise ValueError("a section is longer than its content")
        upgraded = bytes(self._written) + section[self._copied_to :]
        self._reader, self._written, self._copied_to = outer
        return upgraded

    def _replace_since(self, start: int, replacement: bytes) -> None:
        self._written += self._reader.data[self._copied_to : start] + replacement
        self._copied_to = self._reader.offset

    def _regions(self, count: int) -> None:
        for _ in range(count):
            if blocks := self._reader.number():
                self._reader.number()  # the count of its values
            for _ in range(blocks):
                self._block()

    def _block(self) -> None:
        reader = self._reader
        ops, has_arguments = reader.flagged_number()
        if has_arguments:
            arguments = reader.number()
            for _ in range(arguments):
                _, has_location = reader.flagged_number()
                reader.skip_numbers(has_location)
            if reader.take(1) != b"\0":
                self._skip_use_orders(arguments)
        for _ in range(ops):
            self._op()

    def _op(self) -> None:
        reader = self._reader
        name, (mask,) = self._op_names[reader.number()], reader.take(1)
        reader.skip_numbers(2 if mask & _ATTRIBUTES else 1)  # its location comes first
        if mask & _HAS_PROPERTIES:
            start, properties = reader.offset, self._entries[reader.number()]
            if name in _OLD_AND_ADDED:
                self._replace_since(start, _varint(len(self._entries)))
                self._entries.append(_with_added_slots(name, properties))
        results = reader.number() if mask & _RESULTS else 0
        reader.skip_numbers(results)
        for bit in (_OPERANDS, _SUCCESSORS):
            if mask & bit:
                reader.skip_numbers(reader.number())
        if mask & _USE_ORDERS:
            self._skip_use_orders(results)
        if mask & _REGIONS:
            regions, is_isolated = reader.flagged_number()
            if is_isolated:
                start, (*_, section) = reader.offset, reader.section()
                self._replace_since(start, bytes([_IR]) + _with_length(self.upgraded_ir(section, regions)))
            else:
                self._regions(regions)

    def _skip_use_orders(self, values: int) -> None:
        """Where there are several values, the orders are counted, and each starts with its value's index."""
        reader = self._reader
        for _ in range(reader.number() if values > 1 else 1):
            reader.skip_numbers(values > 1)
            reader.skip_numbers(reader.flagged_number()[0])
