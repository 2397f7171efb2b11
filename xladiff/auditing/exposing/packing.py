"""Packing small values into one, so that a loop records them in few buffers. Each buffer costs kernels."""

from collections import defaultdict
from collections.abc import Mapping

from xladiff.base import Array, Element
from xladiff.ir import Value
from xladiff.ops import Builder

Traced = list[tuple[Value, Value]]  # an original value and its counterpart in the exposed program
Packs = dict[Value, Traced]  # the contents of each pack, by the value that stands for the pack

_LARGEST_PACKED = 1 << 12  # in elements
_LEAST_PACKED, _MOST_PACKED = 8, 32  # values


def packed(build: Builder, traced: Traced, packs: Packs) -> Traced:
    """Replaces small values of one type by packs of them, and records those in `packs`."""
    kept: Traced = []
    by_element = defaultdict[Element, Traced](list)
    for key, value in traced:
        is_small = 0 < value.type.size <= _LARGEST_PACKED and value.type.element.is_native
        (by_element[value.type.element] if is_small else kept).append((key, value))
    for pairs in by_element.values():
        if len(pairs) < _LEAST_PACKED:
            kept += pairs
            continue
        for start in range(0, len(pairs), _MOST_PACKED):
            part = pairs[start : start + _MOST_PACKED]
            pack = build.concatenate([build.reshape(value, [value.type.size]) for _, value in part])
            key = Value(pack.type)
            packs[key] = part
            kept.append((key, pack))
    return kept


def unpacked(arrays: Mapping[Value, Array], packs: Packs) -> dict[Value, Array]:
    """Replaces each pack by its values, which keep the leading axes that enclosing loops gave the pack."""
    found = dict(arrays)
    for key, parts in reversed(packs.items()):
        pack, start = found.pop(key), 0
        for inner, value in parts:
            piece = pack[..., start : start + value.type.size]
            found[inner] = piece.reshape((*pack.shape[:-1], *value.type.shape))
            start += value.type.size
    return found
