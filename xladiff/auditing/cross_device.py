"""Ops whose results depend on what other devices hold. They are judged for all devices at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from xladiff.auditing.findings import Finding, Nonfinite, Place
from xladiff.auditing.nonfinite import is_finite
from xladiff.auditing.op_findings import compared_as_a_whole, examine_as_a_whole
from xladiff.base import (
    ANY_NAN_OR_ZERO,
    Array,
    Mismatch,
    Rounding,
    Unsupported,
    agree,
    element_of,
    mismatch_mask,
)
from xladiff.ir import Graph, Op, Value
from xladiff.model import Testcase
from xladiff.ops import flushed, widen
from xladiff.oracle import (
    REORDERED,
    Cause,
    OpContext,
    computes,
    outputs_of,
    sampled_places,
    some_order_gives,
)
from xladiff.sharding import ManualRegion, on_stacks

_REDUCING = ("all_reduce", "reduce_scatter")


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


# One execution on all devices: for each group that got there, the values that it had and its results.
Held = dict[DeviceGroup, tuple[Mapping[Value, Array], Sequence[Array]]]


@dataclass(eq=False)
class Exchange:
    """Some ops that are judged together, for all devices."""

    op: Op  # the op that a finding names
    ops: Sequence[Op]
    returns: Sequence[Value]
    graph: Graph
    context: OpContext
    _translated: dict[tuple[Op, ...], tuple[Sequence[Value], Graph]] = field(default_factory=dict)

    def judge(self, held: Held) -> tuple[Finding, Nonfinite | None]:
        """A device that did not reach the op counts as holding zeros, and its results are ignored."""
        place, devices, model = Place.of(self.op), next(iter(held)), self.context.model
        try:
            whole = self._on_stacks(tuple(self.ops), held)
            right = outputs_of(whole.graph, whole.inputs)
        except Unsupported as error:
            return Finding(place, Rounding.UNKNOWN, evidence=error.message), None
        actual = _stacked({group.row: results for group, (_, results) in held.items()}, right)
        found = compared_as_a_whole(self.op, whole, actual, right, model)
        if self.op.kind in _REDUCING:
            if found.cause is Cause.UNKNOWN and _is_reordered(whole, actual, right):
                found = replace(found, cause=Cause.REASSOCIATION, evidence=REORDERED)
            elif found.rounding is not Rounding.WITHIN and model.flushes and _is_flushed(whole, actual):
                evidence = "it is right with subnormals taken as zero"
                found = Finding(place, Rounding.WITHIN, Cause.SUBNORMAL_FLUSH, evidence)
        if found.rounding is not Rounding.WITHIN and self._is_lawful_with_feeders(actual, held):
            evidence = "together with the ops that feed it, it is within rounding"
            found = Finding(place, Rounding.WITHIN, Cause.UNKNOWN, evidence, 1)
        born = _first_nonfinite(place, actual, right) if all(map(is_finite, whole.inputs)) else None
        return _on_its_device(found, devices), born and replace(born, op=_on_its_device(born.op, devices))

    def _is_lawful_with_feeders(self, actual: Sequence[Array], held: Held) -> bool:
        """A compiler may compute an operand anew, or skip its rounding."""
        ops = tuple(dict.fromkeys(each for op in self.ops for each in (*self.context.feeders(op, 1), op)))
        if not any(computes(op) for op in ops if op not in self.ops):
            return False
        found = examine_as_a_whole(self.op, self._on_stacks(ops, held), actual, self.context.model)
        return found.rounding is Rounding.WITHIN

    def _on_stacks(self, ops: tuple[Op, ...], held: Held) -> Testcase:
        """The ops for one device, with a stack of each value that they read."""
        if ops not in self._translated:
            main, devices = Testcase.of_ops(self.context.graph, ops, self.returns, {}).main, next(iter(held))
            part = replace(self.graph, main=main, signatures={})
            self._translated[ops] = main.arguments, on_stacks(part, devices.rows, devices.manual_axes)
        arguments, graph = self._translated[ops]
        zeros = [np.zeros(value.type.shape, value.type.element.dtype) for value in graph.main.arguments]
        operands = {group.row: [values[v] for v in arguments] for group, (values, _) in held.items()}
        return Testcase(graph, _stacked(operands, zeros))


def _stacked(by_row: Mapping[int, Sequence[Array]], otherwise: Sequence[Array]) -> tuple[Array, ...]:
    """The stacks `otherwise`, with these rows replaced."""
    return tuple(
        np.stack([by_row[row][at] if row in by_row else other for row, other in enumerate(stack)])
        for at, stack in enumerate(otherwise)
    )


def _on_its_device(found: Finding, devices: DeviceGroup) -> Finding:
    """Splits the finding's index, which points into a stack, into a device and an index."""
    if found.element is None:
        return found
    row, *index = found.element.index
    element = replace(found.element, index=tuple(index))
    return replace(found, element=element, device=replace(devices, row=row).device)


def _is_flushed(whole: Testcase, actual: Sequence[Array]) -> bool:
    """Where subnormals count as zero, a maximum may give any one of them."""

    def flush(arrays: Sequence[Array]) -> list[Array]:
        return [flushed(array, element_of(array.dtype)) for array in arrays]

    return agree(flush(actual), flush(outputs_of(whole.graph, flush(whole.inputs))), ANY_NAN_OR_ZERO)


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
