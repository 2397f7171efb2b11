"""Reading a module's bytes, and telling its form by its content. Neither needs jax."""

import codecs
import re
from pathlib import Path

from xladiff.base import decode_text, is_hlo_proto, read_bytes
from xladiff.model.program import MAX_MODULE_BYTES, Source

TEXT, HLO, BYTECODE, ARTIFACT, EXPORT = "text", "HLO text", "MLIR bytecode", "portable artifact", "jax.export"
HLO_PROTO = "HLO protobuf"  # a snapshot too
BYTECODE_MAGIC = b"ML\xefR"

_HLO_START = re.compile(rb"(?:\s|//[^\n]*+|/\*.*?\*/)*+(?:HloModule|ENTRY)\b", re.DOTALL)


def module_bytes(source: Source) -> bytes:
    """The source's bytes as stored. A part of a file is padded with blank lines, to keep line numbers."""
    content = source.content
    data = read_bytes(content, MAX_MODULE_BYTES, source.label) if isinstance(content, Path) else content
    if source.lines is None:
        return data
    first, last = source.lines
    return b"\n" * (first - 1) + b"\n".join(_as_utf8(data).split(b"\n", last)[first - 1 : last])


def read_source(source: Source) -> bytes:
    """The source's bytes, with text in UTF-8 and without a BOM."""
    return _as_utf8(module_bytes(source))


def _as_utf8(data: bytes) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return decode_text(data).encode()
    return data.removeprefix(codecs.BOM_UTF8)


def form_of(data: bytes) -> str:
    """Which of the forms above `data`, as `read_source` returns it, is in."""
    if data.startswith(BYTECODE_MAGIC):
        return ARTIFACT if b"StableHLO_v" in data[:32] else BYTECODE
    if is_hlo_proto(data):
        return HLO_PROTO
    if b"\0" in data[:4096]:
        return EXPORT
    return HLO if _HLO_START.match(data) else TEXT
