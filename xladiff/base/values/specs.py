"""The spellings of a value, on a command line or in a case file."""

import os
import re
from pathlib import Path

import numpy as np

from xladiff.base.errors import BadInput, clip, counted
from xladiff.base.files import reading
from xladiff.base.values import npy, snapshots
from xladiff.base.values.given import Given, strip_sign_extension
from xladiff.base.values.numbers import format_number, parse_numbers
from xladiff.base.values.types import MAX_VALUE_BYTES, Array, TensorType, check_limits, from_bytes

_TYPED = re.compile(r"\s*([\w?<>]{1,1000})\s*=\s*(.*)", re.ASCII | re.DOTALL)
_ARCHIVE = re.compile(r"(.*?\.(npz|safetensors))(?::(.*))?", re.IGNORECASE | re.DOTALL)


def read_spec(spec: str, folder: Path, *, golden: bool) -> list[Given]:
    """The value or values that `spec` names. Paths are relative to `folder`."""
    typed = _split_typed(spec, folder)
    if typed is not None:
        type, body = typed
        if body.startswith("@"):
            return [Given(str(folder / body[1:]), _read_raw(folder / body[1:], type))]
        return [Given(clip(spec, 40), _parse_inline(body, type, spec))]
    name = spec.removeprefix("@")
    if archive := _ARCHIVE.fullmatch(name):
        from xladiff.base.values.archives import read_npz, read_safetensors  # zipfile is slow to import

        read = read_npz if archive[2].lower() == "npz" else read_safetensors
        return read(folder / archive[1], archive[3])
    if _is_snapshot(folder / name):
        return snapshots.read_snapshot(folder / name, golden)
    return [_read_plain(folder / name, golden)]


def _is_snapshot(path: Path) -> bool:
    return (
        path.suffix.lower() == ".pb" and path.is_file() and snapshots.is_hlo_proto(snapshots.start_of(path))
    )


def file_of(spec: str, folder: Path) -> Path | None:
    """The file that `spec` reads, if it is not inline."""
    typed = _split_typed(spec, folder)
    if typed is not None:
        return folder / typed[1][1:] if typed[1].startswith("@") else None
    name = spec.removeprefix("@")
    archive = _ARCHIVE.fullmatch(name)
    return folder / (archive[1] if archive else name)


def is_raw_int64(spec: str, folder: Path) -> bool:
    """Whether `spec` names a file without a type, which as a golden is read as int64 values."""
    path = file_of(spec, folder)
    named = path is not None and path.suffix.lower() not in (".npy", ".npz", ".safetensors", ".pb")
    return named and _split_typed(spec, folder) is None


def _split_typed(spec: str, folder: Path) -> tuple[TensorType, str] | None:
    match = _TYPED.fullmatch(spec)
    if match is None:
        return None
    try:
        type = TensorType.parse(match[1])
        if not type.is_static:
            raise BadInput("a value needs every dimension", "replace each ? by its size")
        check_limits(type.shape, type.element.dtype.itemsize)
    except BadInput as error:
        if os.path.exists(folder / spec) or _ARCHIVE.fullmatch(spec):  # a path such as lr=3/a.npy
            return None
        raise BadInput(f"{clip(spec)}: {error.message}", error.hint) from None
    return type, match[2]


def _read_plain(path: Path, golden: bool) -> Given:
    with reading(path, MAX_VALUE_BYTES) as (file, size):
        is_npy = path.suffix.lower() == ".npy" or file.read(len(npy.MAGIC)) == npy.MAGIC
        file.seek(0)
        if is_npy:
            return npy.read_npy(file, size, str(path))
        if not golden:
            raise BadInput(f"{path} is a raw file, which has no type", f"spell it as in 4x8xf32=@{path}")
        if size % 8:
            raise BadInput(
                f"{path} has {counted(size, 'byte')}, which is no whole number of int64 values",
                f"if it has another type, spell it as in 4x8xf32=@{path}",
            )
        return Given(str(path), npy.read_buffer(file, size).view("<i8"), "int64")


def _read_raw(path: Path, type: TensorType) -> Array:
    packed_size = (type.size + 1) // 2 if type.element.bits == 4 else type.nbytes
    with reading(path, MAX_VALUE_BYTES) as (file, size):
        if size not in (type.nbytes, packed_size):
            needed = f"{type.nbytes:,}"
            if packed_size != type.nbytes:
                needed += f", or {packed_size:,} packed"
            hint = "give a NumPy file by its path alone" if file.read(len(npy.MAGIC)) == npy.MAGIC else ""
            raise BadInput(f"{path} has {counted(size, 'byte')}, but {type} needs {needed}", hint)
        data = npy.read_buffer(file, size)
    if size != type.nbytes:
        data = np.stack([data & 0xF, data >> 4], axis=1).reshape(-1)[: type.size]
    return strip_sign_extension(from_bytes(data, type))


def _parse_inline(body: str, type: TensorType, spec: str) -> Array:
    words = re.findall(r"[^\s\[\](),]+", body)
    try:
        if type.element.kind == "complex":
            words = _complex_parts(words, type.size)
        flat = parse_numbers(words, type.element.part).view(type.element.dtype)
    except BadInput as error:
        hint = "a file is spelled TYPE=@FILE" if "." in body[-5:] else ""
        raise BadInput(f"{clip(spec)}: {error.message}", hint) from None
    if flat.size == type.size:
        return flat.reshape(type.shape)
    if flat.size == 1:
        return np.broadcast_to(flat[0, ...], type.shape)
    raise BadInput(
        f"{clip(spec)} has {counted(flat.size, 'value')}, but {type} needs {type.size:,} (or one for all)"
    )


def _complex_parts(words: list[str], count: int) -> list[str]:
    """Accept `1+2j`, real numbers, and pairs of real and imaginary parts."""
    if not any(word[-1] in "jJ" for word in words) and len(words) != count and len(words) in (2, 2 * count):
        return words
    parts = []
    for word in words:
        if word[-1] not in "jJ":
            parts += [word, "0"]
            continue
        signs = [sign.start() for sign in re.finditer(r"(?<=[^eEpP])[+-]", word)]
        parts += [word[: signs[-1]], word[signs[-1] : -1]] if signs else ["0", word[:-1]]
    return parts


def inline_spec(array: Array) -> str:
    """A spelling that reads back to the same bits."""
    type = TensorType.of(array)
    parts = np.ascontiguousarray(array).reshape(-1).view(type.element.part.dtype)
    return f"{type}={' '.join(_exact_word(parts[index, ...]) for index in range(parts.size))}"


def _exact_word(scalar: Array) -> str:
    word = format_number(scalar)
    if word == "nan":
        return hex(int(scalar.view(f"u{scalar.itemsize}")))
    return {"true": "1", "false": "0"}.get(word, word)
