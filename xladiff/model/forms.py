"""Reading a module's bytes, and telling its form by its content. Neither needs jax."""

import codecs
import re
from pathlib import Path

from xladiff.files import decode_text, read_bytes
from xladiff.model.program import MAX_MODULE_BYTES, Source

TEXT, HLO, BYTECODE, ARTIFACT, EXPORT = "text", "HLO text", "MLIR bytecode", "portable artifact", "jax.export"
BYTECODE_MAGIC = b"ML\xefR"

_HLO_START = re.compile(rb"(?:\s|//[^\n]*+|/\*.*?\*/)*+(?:HloModule|ENTRY)\b", re.DOTALL)


def module_bytes(source: Source) -> bytes:
    """As they are stored."""
    content = source.content
    return read_bytes(content, MAX_MODULE_BYTES, source.label) if isinstance(content, Path) else content


def read_source(source: Source) -> bytes:
    """Text comes without a BOM, and UTF-16 as UTF-8."""
    data = module_bytes(source)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return decode_text(data).encode()
    return data.removeprefix(codecs.BOM_UTF8)


def form_of(data: bytes) -> str:
    """`data` is what `read_source` gives."""
    if data.startswith(BYTECODE_MAGIC):
        return ARTIFACT if b"StableHLO_v" in data[:32] else BYTECODE
    if b"\0" in data[:4096]:
        return EXPORT
    return HLO if _HLO_START.match(data) else TEXT
