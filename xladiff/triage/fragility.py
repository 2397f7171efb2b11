"""Float ops that are exact as they are written, and yet round once a compiler has rewritten them.

82 / 41 is exact, but 82 * (1 / 41) is not. A difference behind such an op proves no miscompile.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.graph.ir import Op, Value
from xladiff.graph.ops import REARRANGING
from xladiff.reference import Liberty
from xladiff.reference.precision import format_of, widen
from xladiff.values.types import Array, Element


@dataclass(frozen=True)
class _Chain:
    """Sums, or else products and quotients, of which each feeds the next."""

    is_sum: bool
    ops: frozenset[Op]
    largest: float  # of the terms, in size
    finest: float  # the lowest bit that is set in any of them


class Fragility:
    """Is shown each op as it is evaluated."""

    def __init__(self) -> None:
        self.liberties: dict[Op, set[Liberty]] = {}
        self._chains: dict[Value, _Chain] = {}

    def see(self, op: Op, operands: Sequence[Array]) -> None:
        if len(op.results) != 1 or op.result.type.element.kind != "float":
            return
        if op.kind == "divide" and (np.abs(np.frexp(_sizes(operands[1]))[0]) != 0.5).any():
            self._take(Liberty.ROUNDING, [op])
        if op.kind in REARRANGING | {"negate"} and op.operands[0] in self._chains:
            self._chains[op.result] = self._chains[op.operands[0]]
        elif op.kind in ("add", "subtract", "multiply", "divide"):
            chain = self._chains[op.result] = self._extended(op, operands)
            if len(chain.ops) > 1 and _may_round(chain, op.result.type.element):
                self._take(Liberty.ORDER if chain.is_sum else Liberty.ROUNDING, list(chain.ops))

    def _extended(self, op: Op, operands: Sequence[Array]) -> _Chain:
        is_sum = op.kind in ("add", "subtract")
        parts = [
            chain if (chain := self._chains.get(value)) and chain.is_sum == is_sum else _term(is_sum, array)
            for value, array in zip(op.operands, operands, strict=True)
        ]
        # The last few ops stand for a long chain, whose every step would otherwise copy it.
        ops = frozenset([op]).union(*(part.ops for part in parts if len(part.ops) < 8))
        return _Chain(is_sum, ops, max(part.largest for part in parts), min(part.finest for part in parts))

    def _take(self, liberty: Liberty, ops: Sequence[Op]) -> None:
        for op in ops:
            self.liberties.setdefault(op, set()).add(liberty)


def _sizes(array: Array) -> Array:
    sizes = np.abs(widen(array)).reshape(-1)
    return sizes[np.isfinite(sizes) & (sizes > 0)]


def _term(is_sum: bool, array: Array) -> _Chain:
    sizes = _sizes(array)
    fractions, exponents = np.frexp(sizes)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    lowest_bits = np.ldexp((digits & -digits).astype(np.float64), exponents - 53)
    return _Chain(is_sum, frozenset(), float(sizes.max(initial=0)), float(lowest_bits.min(initial=np.inf)))


def _may_round(chain: _Chain, element: Element) -> bool:
    if chain.is_sum:
        return 2 * chain.largest > chain.finest * 2.0 ** (element.finfo.nmant + 1)
    limits = format_of(element)
    return chain.largest > limits.greatest**0.5 or chain.finest < limits.least_normal**0.5
