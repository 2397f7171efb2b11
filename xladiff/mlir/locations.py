"""Where an op stands in the user's file, and in the source that the file was made from.

MLIR keeps one location for an op: the one written after it if there is one, else its place in the text.
"""

import re
from typing import Any

from xladiff.mlir import bindings
from xladiff.mlir.jaxlib import ir
from xladiff.mlir.parser import ParsedModule
from xladiff.model import HLO, TEXT

_LINE = re.compile(r'loc\((?:fused\[)?"-":([1-9][0-9]*):')
_NAME_OR_FILE = re.compile(r'"((?:[^"\\]|\\.)*)"(:[0-9]+(?::[0-9]+)?)?')
_TOKENS = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"|//[^\n]*+|(?:#[\w.$-]+\s*=\s*)?(?<![\w.$%@])loc\(|[()]')
_JAX_SCOPE = re.compile(r"p?jit\(.*\)|\w+\(\)|while|body|cond|branch_[0-9]+_fun|closed_call|checkpoint")
_HLO_INSTRUCTION = re.compile(rb"\s*(?:ROOT\s+)?%?([\w.-]+)\s*=")


def mark_lines(parsed: ParsedModule, data: bytes) -> None:
    """Put each op's line in `data` in front of whatever location it has."""
    if parsed.form == TEXT and b"loc(" in data:
        plain = ir.Module.parse(_without_locations(data))
        for op, twin in zip(bindings.walk(parsed.module), bindings.walk(plain), strict=True):
            op.location = ir.Location.fused([twin.location, op.location])
    elif parsed.form == HLO:
        named = (_HLO_INSTRUCTION.match(line) for line in data.split(b"\n"))
        lines = {match[1].decode(): number for number, match in enumerate(named, 1) if match}
        for op in bindings.walk(parsed.module):
            known = [lines[name] for name, _ in _NAME_OR_FILE.findall(str(op.location)) if name in lines]
            if known:
                op.location = ir.Location.fused([ir.Location.file("-", known[0], 1), op.location])


def line_and_location(op: Any) -> tuple[int | None, str | None, str | None]:
    """The op's line in the module, its place in the source that made the module, and its named scope."""
    text = str(op.location)
    line = _LINE.match(text)
    parts = [part for part in _NAME_OR_FILE.findall(text) if part[0] != "-"]
    sources = [name + place for name, place in parts if place] or [name for name, _ in parts]
    scope = _scope_in(parts[0][0]) if parts and not parts[0][1] else None
    return int(line[1]) if line else None, sources[0] if sources else None, scope


def _scope_in(name: str) -> str | None:
    """The user's scopes in a name that jax gives an op, as in `jit(f)/layer3/while/body/dot_general`."""
    *steps, last = name.split("/")
    # A call's name ends with the function, as in `transpose(jvp(jit(cumsum)))`. Only that marks a gradient.
    if last.startswith("transpose("):
        steps.append(last)
    return "/".join(step for step in steps if not _JAX_SCOPE.fullmatch(step)) or None


def _without_locations(data: bytes) -> bytes:
    """The text without its `loc(...)` parts, with everything else on the same line as before."""
    pieces, kept_from, depth = [], 0, 0
    for token in _TOKENS.finditer(data):
        if token[0].endswith(b"loc(") and not token[0].startswith(b"//") and not depth:
            pieces.append(data[kept_from : token.start()])
            kept_from, depth = token.start(), 1
        elif depth and token[0][-1:] in b"()" and not token[0].startswith(b"//"):
            depth += -1 if token[0] == b")" else 1
            if not depth:
                pieces.append(b"\n" * data.count(b"\n", kept_from, token.end()))
                kept_from = token.end()
    return b"".join([*pieces, data[kept_from:]])
