"""Checks that the devices agree on a value that is declared replicated, but not known to be so."""

from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, element_named
from xladiff.ir import Op, Value
from xladiff.sharding.unsharding.stack_builder import StackBuilder

ALL_HOLD = np.iinfo(np.int32).max  # the code which means that no claim is broken


@dataclass(frozen=True, eq=False)
class Claim:
    """The program's statement that some devices hold equal copies of a result."""

    op: Op | None  # the end of a manual region, or None for main's return
    result: int
    peers: Array  # for each device, the first one that should hold the same

    def broken_by(self, device: int) -> str:
        """The message for a device whose copy differs."""
        line = f" at line {self.op.line}" if self.op and self.op.line else ""
        source = f" ({self.op.location})" if self.op and self.op.location else ""
        what = (
            f"result {self.result} of the manual region{line}{source}" if self.op else f"output {self.result}"
        )
        differs = f"device {device} holds other values than device {self.peers[device]}"
        return f"{what} is declared replicated, but {differs}"


def first_broken(build: StackBuilder, number: int, claim: Claim, value: Value, rows: Array) -> Value:
    """`number * devices + device` for the first device that differs from its peer, or else `ALL_HOLD`."""
    pairs, devices = np.unique(np.stack([rows, rows[claim.peers]], axis=1), axis=0, return_index=True)
    is_unproved = pairs[:, 0] != pairs[:, 1]
    codes = build.constant((number * len(rows) + devices[is_unproved]).astype(np.int32))
    bits = _bits(build, value)
    differs = build.compare("NE", *(build.take(bits, side) for side in pairs[is_unproved].T))
    anywhere = build.reduce("or", differs, 0, range(1, len(bits.type.shape)))
    holds = build.broadcast(build.index(ALL_HOLD), codes.type.shape, ())
    return build.reduce("minimum", build.select(anywhere, codes, holds), ALL_HOLD, [0])


def _bits(build: StackBuilder, value: Value) -> Value:
    element = value.type.element
    value = build.reshape(value, (value.type.shape[0], value.type.size // value.type.shape[0]))
    if element.kind == "complex":
        value = build.concatenate([build.emit(part, [value]) for part in ("real", "imag")], 1)
    if not element.is_inexact:
        return value
    width = max(32, element.part.bits)
    wide = build.convert(value, element_named(f"f{width}"))
    return build.emit("bitcast_convert", [wide], element=element_named(f"i{width}"))
