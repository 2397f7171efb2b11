"""Files that hold several values: `.npz` and `.safetensors`."""

import re
import zipfile
import zlib
from pathlib import Path

from xladiff.base.errors import BadInput, clip, require
from xladiff.base.files import read_bytes, reading
from xladiff.base.values.given import Given
from xladiff.base.values.npy import read_npy
from xladiff.base.values.types import MAX_VALUE_BYTES, TensorType, check_limits, element_named, from_bytes

# Deflate cannot compress more than this, so a member that states a larger size is corrupt.
_GREATEST_RATIO = 1100
_SAFETENSORS_TYPES = {
    "BOOL": "i1",
    "C64": "cf64",
    "F8_E4M3": "f8E4M3FN",
    "F8_E4M3FNUZ": "f8E4M3FNUZ",
    "F8_E5M2": "f8E5M2",
    "F8_E5M2FNUZ": "f8E5M2FNUZ",
    "F8_E8M0": "f8E8M0FNU",
}


def read_npz(path: Path, pick: str | None) -> list[Given]:
    """The member named `pick`, or all members in the order in which they were saved."""
    with reading(path, MAX_VALUE_BYTES) as (file, size):
        try:
            with zipfile.ZipFile(file) as archive:
                members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
                names = _picked(list(members), pick, path)
                return [_read_member(archive, members[name], size, f"{path}:{name}") for name in names]
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
            raise BadInput(f"{path} is truncated or not an .npz file: {error}") from None


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, archive_size: int, label: str) -> Given:
    if info.file_size > _GREATEST_RATIO * archive_size:
        raise BadInput(f"{label} claims {info.file_size:,} bytes, more than its archive can hold")
    with archive.open(info) as member:
        return read_npy(member, info.file_size, label)


def read_safetensors(path: Path, pick: str | None) -> list[Given]:
    """The tensor named `pick`, or all in the order of their names, since the format keeps no order."""
    safetensors = require("safetensors", f"reading {path}")
    try:
        tensors = dict(safetensors.deserialize(read_bytes(path, MAX_VALUE_BYTES)))
    except safetensors.SafetensorError as error:
        raise BadInput(f"{path} is truncated or not a safetensors file: {error}") from None
    givens = []
    for name in _picked(sorted(tensors, key=_natural_order), pick, path):
        tensor = tensors[name]
        try:
            element = element_named(_SAFETENSORS_TYPES.get(tensor["dtype"], tensor["dtype"]))
            check_limits(tuple(tensor["shape"]), element.dtype.itemsize)
        except BadInput as error:
            raise BadInput(f"{path}:{name}: {error.message}") from None
        array = from_bytes(tensor["data"], TensorType(tuple(tensor["shape"]), element))
        givens.append(Given(f"{path}:{name}", array))
    return givens


def _natural_order(name: str) -> str:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)


def _picked(names: list[str], pick: str | None, path: Path) -> list[str]:
    if pick is None:
        return names
    if pick not in names:
        raise BadInput(f"{path} holds no {clip(pick)!r}", f"it holds: {clip(', '.join(names), 400)}")
    return [pick]
