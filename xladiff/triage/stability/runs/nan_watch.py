"""Notes where NaNs flow into integers and booleans, which a trail back along floats alone would miss."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from xladiff.auditing import is_finite
from xladiff.base import Array
from xladiff.ir import Op
from xladiff.ops import definition
from xladiff.triage.stability.runs.digits import Origin, Pair, Position


@dataclass
class NanWatch:
    nonfinite_ops: set[Op] = field(default_factory=set)  # the ops that give a NaN or an infinity
    swallowed: tuple[Op, Position] | None = None  # the first NaN that became an integer, and by which op
    # For each integer or boolean value that was computed from NaNs: the first of them, and a mask of all,
    # as long as only elementwise ops lie between.
    _behind: dict[Origin, tuple[Position, Array | None]] = field(default_factory=dict)

    def note(self, owner: Op, operands: Sequence[Pair], results: Sequence[Pair], only_copies: bool) -> None:
        if not only_copies and not all(is_finite(each.rounded) for each in results):
            self.nonfinite_ops.add(owner)
        discrete = [each for each in results if not each.element.is_inexact]
        if not discrete:
            return
        mask: Array | None
        for operand in operands:
            if operand.element.is_inexact and (is_nan := np.isnan(operand.rounded)).any():
                first, mask = (operand.origin, int(is_nan.argmax())), is_nan
                # A bitcast keeps the NaN, and a comparison is how a program looks for one.
                if any(each.element.is_integer for each in discrete) and owner.kind != "bitcast_convert":
                    self.swallowed = self.swallowed or (owner, first)
            elif operand.origin in self._behind:
                first, mask = self._behind[operand.origin]
            else:
                continue
            is_aligned = (
                definition(owner).is_elementwise and operand.rounded.shape == discrete[0].rounded.shape
            )
            self._behind |= {each.origin: (first, mask if is_aligned else None) for each in discrete}
            return

    def nan_behind(self, value: Pair, index: int) -> Position | None:
        """A NaN that went into this element of an integer or boolean value."""
        first, mask = self._behind.get(value.origin, (None, None))
        if first is None or mask is None:
            return first
        return (first[0], index) if mask.flat[index] else None
