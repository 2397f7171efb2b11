"""Ops whose results depend on what other devices hold. They are judged for all devices at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from xladiff.auditing.findings import Finding, Nonfinite, Place
from xladiff.auditing.nonfinite import is_finite
from xladiff.base import (
    ANY_NAN,
    ANY_NAN_OR_ZERO,
    Array,
    Mismatch,
    Rounding,
    Tolerance,
    Unsupported,
    element_of,
    identical,
    mismatch_mask,
)
from xladiff.ir import Block, Graph, Op
from xladiff.model import Testcase
from xladiff.ops import FloatModel, widen
from xladiff.oracle import REORDERED, Cause, Envelope, outputs_of, sampled_places, some_order_gives
from xladiff.sharding import ManualRegion, on_stacks


@dataclass(frozen=True, eq=False)
class DeviceGroup:
    """Devices that hold the same values: one replica, and one shard of each manual region around the op.

    A stack is an array with a row for each such group.
    """

    rows: Array  # for each device, the row of its group
    row: int = 0  # the row of this group
    manual_axes: tuple[str, ...] = ()

    @staticmethod
    def of_replicas(graph: Graph) -> list["DeviceGroup"]:
        rows = np.arange(graph.devices) // graph.partitions
        return [DeviceGroup(rows, replica) for replica in range(graph.replicas)]

    def within(self, region: ManualRegion, graph: Graph) -> list["DeviceGroup"]:
        rows, axes = self.rows * region.count + region.rows(graph), (*self.manual_axes, *region.axes)
        return [DeviceGroup(rows, self.row * region.count + row, axes) for row in range(region.count)]

    @cached_property
    def device(self) -> int | None:
        """The first device of the group, or None if there is no other group."""
        return int((self.rows == self.row).argmax()) if self.rows.any() else None


@dataclass
class Exchange:
    """One execution of some ops, with the operands and the results that each device had."""

    op: Op  # the op that a finding names
    block: Block
    devices: DeviceGroup
    operands: dict[int, Sequence[Array]] = field(default_factory=dict)  # by the row of each group
    results: dict[int, Sequence[Array]] = field(default_factory=dict)

    def judge(self, graph: Graph, model: FloatModel) -> tuple[Finding, Nonfinite | None]:
        """A device that did not reach the op counts as holding zeros, and its results are ignored."""
        place, devices = Place.of(self.op), self.devices
        zeros = [np.zeros(value.type.shape, value.type.element.dtype) for value in self.block.arguments]
        inputs = self._stacked(self.operands, [zeros] * (int(devices.rows.max()) + 1))
        try:
            whole = on_stacks(
                replace(graph, main=self.block, signatures={}), devices.rows, devices.manual_axes
            )
            right = outputs_of(whole, inputs)
        except Unsupported as error:
            return Finding(place, Rounding.UNKNOWN, evidence=error.message), None
        actual = self._stacked(self.results, list(zip(*right, strict=True)))
        found = _compared(self.op, Testcase(whole, inputs), actual, right, model)
        born = _first_nonfinite(place, actual, right) if all(map(is_finite, inputs)) else None
        return self._on_its_device(found), born and replace(born, op=self._on_its_device(born.op))

    def _on_its_device(self, found: Finding) -> Finding:
        """Splits the finding's index, which points into a stack, into a device and an index."""
        if found.element is None:
            return found
        row, *index = found.element.index
        element = replace(found.element, index=tuple(index))
        return replace(found, element=element, device=replace(self.devices, row=row).device)

    @staticmethod
    def _stacked(held: Mapping[int, Sequence[Array]], others: Sequence[Sequence[Array]]) -> tuple[Array, ...]:
        rows = (held.get(row, other) for row, other in enumerate(others))
        return tuple(map(np.stack, zip(*rows, strict=True)))


def _compared(
    op: Op, whole: Testcase, actual: Sequence[Array], right: Sequence[Array], model: FloatModel
) -> Finding:
    def differ(tolerance: Tolerance) -> bool:
        return any(mismatch_mask(x, y, tolerance).any() for x, y in zip(actual, right, strict=True))

    place = Place.of(op)
    if identical(actual, right):
        return Finding(place, Rounding.WITHIN)
    if not differ(ANY_NAN):
        return Finding(place, Rounding.WITHIN, Cause.NAN_HANDLING, "only the bits of a NaN differ")
    if not differ(ANY_NAN_OR_ZERO):
        return Finding(place, Rounding.WITHIN, Cause.SIGNED_ZERO, "only the sign of a zero differs")
    found = Envelope(whole.graph, whole.inputs).judge(actual, model)
    if found.rounding is Rounding.UNKNOWN:
        return Finding(place, Rounding.UNKNOWN, evidence=found.reason)
    if found.rounding is Rounding.WITHIN:
        if op.kind in ("all_reduce", "reduce_scatter") and _is_reordered(whole, actual, right):
            cause, evidence = Cause.REASSOCIATION, REORDERED
        else:
            cause, evidence = Cause.UNKNOWN, "as a whole, it is within rounding"
        return Finding(place, Rounding.WITHIN, cause, evidence, found.ratio)
    at = found.output
    element = Mismatch.at(int(found.beyond[at].argmax()), actual[at], right[at])
    cause = Cause.MISCOMPILE if found.misses_exact or op.kind != "func.call" else Cause.UNKNOWN
    evidence = (
        "the spec gives another result for the operands that the devices had, and no rounding explains it"
    )
    return Finding(place, Rounding.BEYOND, cause, evidence, found.ratio, np.inf, element=element)


def _is_reordered(whole: Testcase, actual: Sequence[Array], right: Sequence[Array]) -> bool:
    """Whether adding the devices' terms in some order gives these bits.

    A device's term is the result when all other devices hold zeros.
    """
    devices = len(whole.inputs[0])
    alone = [outputs_of(whole.graph, [_only_row(x, row) for x in whole.inputs]) for row in range(devices)]
    for at, (found, wanted) in enumerate(zip(actual, right, strict=True)):
        for place in sampled_places(found, mismatch_mask(found, wanted, ANY_NAN_OR_ZERO)):
            terms = widen(np.array([outputs[at].flat[place] for outputs in alone]))
            if not some_order_gives(found.flat[place], terms, np.add, element_of(found.dtype)):
                return False
    return True


def _only_row(stack: Array, row: int) -> Array:
    zeroed = np.zeros_like(stack)
    zeroed[row] = stack[row]
    return zeroed


def _first_nonfinite(place: Place, actual: Sequence[Array], right: Sequence[Array]) -> Nonfinite | None:
    for got, wanted in zip(actual, right, strict=True):
        if is_finite(got):
            continue
        kind, made = ("nan", np.isnan) if np.isnan(got).any() else ("inf", np.isinf)
        found = Finding(place, Rounding.WITHIN, element=Mismatch.at(int(made(got).argmax()), got, wanted))
        return Nonfinite(found, kind, "program" if made(wanted[made(got)]).all() else "compiler")
    return None
