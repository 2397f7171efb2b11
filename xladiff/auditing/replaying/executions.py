"""All executions of a block at once: the trips of its loops, on each of its devices."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from xladiff.auditing.cross_device import DeviceGroup
from xladiff.base import Array, bits_of
from xladiff.ir import Value

_BYTES_AT_A_TIME = 1 << 24


@dataclass(frozen=True)
class Column:
    """One value in each execution: in the n-th it is `array[index[0][n], index[1][n], ...]`."""

    array: Array
    index: tuple[Array, ...] = ()

    @staticmethod
    def of_rows(rows: Array) -> "Column":
        return Column(rows, (np.arange(len(rows)),))

    @property
    def is_invariant(self) -> bool:
        return not self.index

    def at(self, execution: int) -> Array:
        return np.asarray(self.array[(*(axis[execution] for axis in self.index), ...)])

    def rows(self, executions: Array) -> Array:
        if self.is_invariant:
            return np.broadcast_to(self.array, (len(executions), *self.array.shape))
        return self.array[tuple(axis[executions] for axis in self.index)]

    def select(self, executions: Array) -> "Column":
        return Column(self.array, tuple(axis[executions] for axis in self.index))


class LazyValues(Mapping[Value, Array]):
    """Looks a value up when it is first asked for."""

    def __init__(self, look_up: Callable[[Value], Array]) -> None:
        self._look_up, self._known = look_up, dict[Value, Array]()

    def __getitem__(self, value: Value) -> Array:
        if value not in self._known:
            self._known[value] = self._look_up(value)
        return self._known[value]

    def __iter__(self) -> Iterator[Value]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


@dataclass(eq=False)
class Executions:
    """The executions of one block, in the order in which they ran. Each array has an entry for each."""

    devices: Array  # the `DeviceGroup` of each execution
    slots: tuple[Array, ...] = ()  # where the exposed arrays hold their values
    trips: tuple[Array, ...] = ()  # the trip number of each enclosing loop, the outermost first
    loops: tuple[int, ...] = ()  # the numbers of those loops
    # The executions of the enclosing block, and the index among them of each execution here.
    outer: "tuple[Executions, Array] | None" = None
    columns: dict[Value, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.devices)

    def inner(self, origins: Array) -> "Executions":
        """The executions of a region that runs once in each of the executions `origins`."""
        slots, trips = (tuple(axis[origins] for axis in axes) for axes in (self.slots, self.trips))
        return Executions(self.devices[origins], slots, trips, self.loops, (self, origins))

    def column(self, value: Value) -> Column:
        if value not in self.columns:
            if self.outer is None:
                raise KeyError(value)
            self.columns[value] = self.outer[0].column(value).select(self.outer[1])
        return self.columns[value]

    def are_invariant(self, values: Iterable[Value]) -> bool:
        return all(self.column(value).is_invariant for value in values)

    def values_at(self, execution: int) -> Mapping[Value, Array]:
        return LazyValues(lambda value: self.column(value).at(execution))

    def device_at(self, execution: int) -> DeviceGroup:
        return self.devices[execution]

    def trips_at(self, execution: int) -> tuple[int, ...]:
        return tuple(int(axis[execution]) for axis in self.trips)

    def order_of(self, number: int, execution: int) -> tuple[int, ...]:
        """A key that sorts the executions of all ops in the order in which they ran."""
        return (*(x for pair in zip(self.loops, self.trips_at(execution), strict=True) for x in pair), number)

    def differing(self, one: Column, other: Column) -> Array:
        """The executions in which the two columns differ in any bit."""
        found = [np.zeros(0, int)]
        for part in self.in_parts(_BYTES_AT_A_TIME // max(one.at(0).nbytes, 1) if len(self) else 1):
            unequal = bits_of(one.rows(part)) != bits_of(other.rows(part))
            found.append(part[unequal.any(axis=tuple(range(1, unequal.ndim)))])
        return np.concatenate(found)

    def in_parts(self, size: int) -> list[Array]:
        size = max(size, 1)
        return [np.arange(start, min(start + size, len(self))) for start in range(0, len(self), size)]
