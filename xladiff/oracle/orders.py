"""Float sums, added in the orders that compilers and partitioners use."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from xladiff.base import Array, Element
from xladiff.ir import Op, integers
from xladiff.ops import at_least_single, fused_multiply_add, grouped, matrices_of, monoids, narrow, widen
from xladiff.oracle.evaluation.op_evaluator import Compute

_MOST_TERMS = 1 << 22
_LANES = (1, 2, 4, 8, 16)  # of a vector register

AddTerm = Callable[[int, Array], Array]


@dataclass(frozen=True)
class SumOrder:
    """An intercept that evaluates each float `dot_general` and each plain float sum in this order."""

    lanes: int = 1  # the number of interleaved partial sums
    parts: int = 1  # the number of runs of terms that are summed separately, as on several devices

    def __str__(self) -> str:
        lanes = f", in {self.lanes} interleaved sums" if self.lanes > 1 else ""
        return f"{lanes}, split over {self.parts} devices" if self.parts > 1 else lanes

    def __call__(self, op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
        if not is_float_sum(op) or not op.result.type.size or not operands[0].size:
            return compute(operands)
        total = self._dot(op, *operands) if op.kind == "dot_general" else self._reduce(op, *operands)
        return compute(operands) if total is None else [total]

    def _dot(self, op: Op, lhs: Array, rhs: Array) -> Array | None:
        found, totals = matrices_of(op, lhs, rhs), []
        for a, b in found.pairs:
            if op.result.type.size * a.shape[2] > _MOST_TERMS:
                return None

            def add(term: int, total: Array, a: Array = a, b: Array = b) -> Array:
                return fused_multiply_add(a[:, :, None, term], b[:, None, :, term], total)

            zero = np.zeros((*a.shape[:2], b.shape[1]), at_least_single(op.result.type.element).dtype)
            totals.append(self._sum(add, a.shape[2], zero, op.result.type.element))
        return found.assemble(totals)

    def _reduce(self, op: Op, x: Array, initial: Array) -> Array | None:
        if x.size > _MOST_TERMS:
            return None
        element = op.result.type.element
        terms = grouped(x, (), integers(op, "dimensions"))[0].astype(at_least_single(element).dtype)
        zero = np.zeros(len(terms), terms.dtype)
        total = self._sum(lambda term, total: total + terms[:, term], terms.shape[1], zero, element)
        return np.asarray(total + initial).reshape(op.result.type.shape)

    def _sum(self, add: AddTerm, count: int, zero: Array, element: Element) -> Array:
        size, totals = -(-count // self.parts), []
        for start in range(0, count, size):
            sums = [zero] * self.lanes
            for term in range(min(size, count - start)):
                sums[term % self.lanes] = add(start + term, sums[term % self.lanes])
            while len(sums) > 1:
                sums = [one + other for one, other in zip(sums[::2], sums[1::2], strict=True)]
            totals.append(narrow(widen(sums[0]), element))
        return reduce(np.add, totals)


def is_float_sum(op: Op) -> bool:
    is_sum = op.kind == "dot_general" or (op.kind == "reduce" and monoids(op.regions[0]) == ["add"])
    return is_sum and all(value.type.element.kind == "float" for value in (*op.operands, *op.results))


def sum_orders(devices: int = 1) -> Iterator[SumOrder]:
    """A sum may be split along any axes of the mesh, so over any divisor of the devices."""
    for parts in (count for count in range(devices, 0, -1) if devices % count == 0):
        yield from (SumOrder(lanes, parts) for lanes in _LANES)
