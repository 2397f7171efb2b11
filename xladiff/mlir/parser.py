"""Parsing a module, in each of its forms."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from xladiff.base import (
    DYNAMIC,
    BadInput,
    TensorType,
    clip,
    decode_text,
    element_named,
    find_element,
    module_in,
    require,
)
from xladiff.mlir import jaxlib
from xladiff.mlir.bindings import first_diagnostic
from xladiff.mlir.hlo.header import restore_header
from xladiff.mlir.jaxlib import ir, stablehlo
from xladiff.model import ARTIFACT, BYTECODE, BYTECODE_MAGIC, EXPORT, HLO, HLO_PROTO, TEXT, form_of

MAX_NESTING = 500

_STRINGS_AND_COMMENTS = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"|//[^\n]*+')
_HLO_STRINGS_AND_COMMENTS = re.compile(_STRINGS_AND_COMMENTS.pattern + rb"|/\*.*?(?:\*/|\Z)", re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{<>}])"))
_FOREIGN = re.compile(r"[Dd]ialect [`'\"](\w+)|op '(\w+)\.\S+' is unknown|operation '(\w+)\.|^`[!#]\"?(\w+)")
_OTHER_RELEASE = (
    "if another jaxlib wrote it, install xladiff beside that one; there, xladiff rewrite MODULE FN prints it "
    "as text, which any release reads, and a case or capture runs as it is"
)
OWN_DIALECTS = ("builtin", "chlo", "func", "mhlo", "sdy", "stablehlo")


@dataclass(frozen=True)
class ExportedCall:
    """How the Python function behind a `jax.export` file maps onto its `main`."""

    platforms: tuple[str, ...]
    arguments: tuple[TensorType, ...]
    kept: tuple[int, ...]
    dimensions: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class ParsedModule:
    module: Any
    form: str
    exported: ExportedCall | None = None


def parse(data: bytes, label: str) -> ParsedModule:
    """Parse a module of any form, in the current context. Raises `BadInput`, which names it by `label`."""
    form = form_of(data)
    if form == EXPORT:
        return _parse_export(data, label)
    if form == HLO_PROTO:
        return ParsedModule(_parse_hlo_proto(module_in(data, label), label), form)
    reader = {TEXT: _parse_text, HLO: _parse_hlo, BYTECODE: _parse_bytecode, ARTIFACT: _parse_artifact}[form]
    return ParsedModule(reader(data, label), form)


def not_stablehlo(label: str, dialect: str) -> BadInput:
    return BadInput(
        f"{label} is not StableHLO: it uses the {dialect} dialect",
        "export the program as StableHLO, before it is lowered further",
    )


def _parse_text(data: bytes, label: str) -> Any:
    _refuse_deep_nesting(data, label)
    if b"!quant." in data:
        _load_quant_dialect()
    try:
        return ir.Module.parse(data)
    except ir.MLIRError as error:
        raise _parse_error(error, label, "does not parse as StableHLO") from None
    except UnicodeDecodeError:
        raise BadInput(f"{label} does not parse as StableHLO, and is not UTF-8 text") from None


def _parse_error(error: Any, label: str, problem: str) -> BadInput:
    place, words = first_diagnostic(error)
    foreign = _FOREIGN.search(words)
    dialect = foreign and next(group for group in foreign.groups() if group)
    if dialect and dialect not in OWN_DIALECTS:
        return not_stablehlo(label + place, dialect)
    return BadInput(f"{label}{place} {problem}: {words}")


def _refuse_deep_nesting(data: bytes, label: str) -> None:
    # Deep nesting overflows the stack of MLIR's parser. Strings are stripped only if the depth seems high.
    if _depth(data) > MAX_NESTING and _depth(_STRINGS_AND_COMMENTS.sub(b"", data)) > MAX_NESTING:
        raise BadInput(f"{label} nests brackets deeper than the limit of {MAX_NESTING}")


def _depth(data: bytes) -> int:
    brackets = np.frombuffer(data.replace(b"->", b"  ").translate(None, _NOT_BRACKETS), np.uint8)
    opens = (brackets == ord("(")) | (brackets == ord("[")) | (brackets == ord("{")) | (brackets == ord("<"))
    return int(np.cumsum(opens.view(np.int8) * 2 - 1, dtype=np.int32).max(initial=0))


def _load_quant_dialect() -> None:
    # jaxlib loads it only as a side effect of reading an artifact.
    empty = stablehlo.serialize_portable_artifact(ir.Module.create(), stablehlo.get_current_version())
    stablehlo.deserialize_portable_artifact(ir.Context.current, empty)


def _parse_hlo(data: bytes, label: str) -> Any:
    _refuse_deep_nesting(data, label)
    code = _HLO_STRINGS_AND_COMMENTS.sub(lambda found: b"\n" * found[0].count(b"\n"), data)
    _refuse_what_hlo_would_lose(code, label)
    try:
        text = decode_text(data)
        module = ir.Module.parse(jaxlib.hlo_to_bytecode(text))
        restore_header(module, text, code)
        return module
    except (RuntimeError, ValueError, ir.MLIRError) as error:
        raise BadInput(f"{label} does not parse as HLO: {_words(error)}") from None


def _parse_hlo_proto(proto: bytes, label: str) -> Any:
    try:
        module, text = ir.Module.parse(jaxlib.hlo_proto_to_bytecode(proto)), jaxlib.hlo_proto_to_text(proto)
        restore_header(module, text, _HLO_STRINGS_AND_COMMENTS.sub(b"", text.encode()))
        return module
    except (RuntimeError, ValueError, ir.MLIRError) as error:
        raise BadInput(f"{label} holds HLO that does not load: {_words(error)}") from None


def _words(error: Exception) -> str:
    return clip(" ".join(str(error).split()), 400)


def _refuse_what_hlo_would_lose(code: bytes, label: str) -> None:
    """XLA's importer makes up elided values, and drops the layouts of ops, with no warning."""
    if (elided := code.find(b"...")) >= 0:
        line = code.count(b"\n", 0, elided) + 1
        raise BadInput(
            f"{label}:{line} has an elided constant, constant({{...}}), so its values are not in the file",
            "print the HLO with large constants (--xla_dump_large_constants), or export StableHLO",
        )
    layouts = set(re.findall(rb"\]\{([0-9,]{3,99})", code)) if b"is_scheduled=true" in code else ()
    orders = [list(map(int, re.findall(rb"[0-9]+", layout))) for layout in layouts]
    is_permuted = any(order != sorted(order, reverse=True) for order in orders)
    if is_permuted or re.search(rb"\sbitcast\(", code):
        raise BadInput(
            f"{label} is optimized HLO, whose meaning depends on the layouts that one compiler chose",
            "use the dump named before_optimizations",
        )


def _parse_bytecode(data: bytes, label: str) -> Any:
    if b"quant\0" in data:
        _load_quant_dialect()
    try:
        return ir.Module.parse(data)
    except ir.MLIRError as error:
        problem = "is MLIR bytecode that is truncated, corrupt or from another release of jaxlib"
        failure = _parse_error(error, label, problem)
    except UnicodeDecodeError:
        failure = BadInput(f"{label} is MLIR bytecode that is truncated or corrupt")
    from xladiff.mlir.old_bytecode import upgraded_bytecode

    if upgraded := upgraded_bytecode(data):
        with contextlib.suppress(ir.MLIRError, UnicodeDecodeError):
            return ir.Module.parse(upgraded)
    raise BadInput(failure.message, failure.hint or _OTHER_RELEASE)


def _parse_artifact(data: bytes, label: str) -> Any:
    try:
        return stablehlo.deserialize_portable_artifact(ir.Context.current, data)
    except (ValueError, ir.MLIRError):
        written = re.search(rb"StableHLO_v([0-9]+\.[0-9]+\.[0-9]+)", data[:64])
        current = stablehlo.get_current_version()
        if written and _numbers(written[1].decode()) > _numbers(current):
            problem = f"is for StableHLO {written[1].decode()}, and this jaxlib reads up to {current}"
            raise BadInput(f"{label} {problem}", "upgrade jax, or serialize for an older target") from None
        raise BadInput(
            f"{label} is MLIR bytecode (a portable artifact) that is truncated or corrupt"
        ) from None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _parse_export(data: bytes, label: str) -> ParsedModule:
    if BYTECODE_MAGIC not in data:
        raise BadInput(f"{label} is truncated, or is a binary file that holds no StableHLO module")
    require("flatbuffers", f"reading the jax.export file {label}")
    try:
        artifact, call = _unpack_export(data)
    except Exception as error:  # the flatbuffer reader checks nothing, and fails in many ways
        raise BadInput(
            f"{label} is a jax.export file that is truncated or corrupt: {clip(str(error), 200)}"
        ) from None
    return ParsedModule(_parse_artifact(artifact, label), EXPORT, call)


def _unpack_export(data: bytes) -> tuple[bytes, ExportedCall]:
    exported = jaxlib.deserialize_export(data)
    values = list(map(jaxlib.as_stored, exported.in_avals))
    arguments = tuple(map(_argument_type, values))
    kept = tuple(map(int, exported.module_kept_var_idx))
    dimensions = tuple(tuple(map(str, value.shape)) for value in values)
    return exported.mlir_module_serialized, ExportedCall(
        tuple(exported.platforms), arguments, kept, dimensions
    )


def _argument_type(value: Any) -> TensorType:
    shape = tuple(size if isinstance(size, int) else DYNAMIC for size in value.shape)
    # The one type that StableHLO lacks is float0, which jax passes as booleans.
    return TensorType(shape, find_element(value.dtype.name) or element_named("i1"))
