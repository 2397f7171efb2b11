"""A program that also returns its intermediate values.

Loops stay loops and branches stay branches, since a fault may need them. A loop carries a counter and a
buffer for each value of its body, so a value inside n loops comes back with n more leading axes.
A manual region adds one too, for its devices.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from xladiff.auditing.exposing.long_chains import constants_of, deep_in_chains
from xladiff.auditing.exposing.packing import Packs, Traced, packed
from xladiff.base import Array, TensorType, element_named
from xladiff.ir import MANUAL, Block, Graph, Op, Value, counted_trips
from xladiff.model import Testcase
from xladiff.ops import Builder, canonical_op, definition
from xladiff.sharding import ManualRegion

_DEEPEST = 12  # a loop or a branch that is nested deeper is judged as a whole
_GUESSED_TRIPS = 16  # a wrong guess costs one more compile
_LARGEST_EXPOSED_CONSTANT = 1 << 12
_INDEX = TensorType((), element_named("i32"))


@dataclass
class Layout:
    """Which loops and branches are opened, and how many trips of each loop fit into one run."""

    graph: Graph
    budget: int  # bytes for the exposed values of one run
    implied: Collection[Value]  # the values that are never exposed
    trips: dict[Op, int] = field(default_factory=dict)  # the most that each loop was seen to make
    depths: dict[Op, int] = field(default_factory=dict)  # how deeply each opened op is nested

    def __post_init__(self) -> None:
        main = self.graph.main
        blocks = [main, *(region for op in main.walk() for region in op.regions)]
        self.used = {
            v for block in blocks for v in (*block.returns, *(x for op in block.ops for x in op.operands))
        }
        self.uncounted: set[Op] = set()  # the loops whose number of trips is a mere guess
        self.deep = deep_in_chains(main)
        self.deep_constants = constants_of(self.deep, main)
        constants = {op.result: op.literal for op in main.walk() if op.literal is not None}
        self.outermost: set[Op] = set()  # the loops that are in no other, which can be recorded in windows
        pending = [(op, 0, False) for op in main.ops]
        while pending:
            op, depth, is_repeated = pending.pop()
            if (definition(op).is_loop or definition(op).is_branch or op.kind == MANUAL) and depth < _DEEPEST:
                self.depths[op] = depth
                repeats = is_repeated or definition(op).is_loop
                opened = op.regions[1:] if definition(op).is_loop else op.regions
                pending += [(inner, depth + 1, repeats) for region in opened for inner in region.ops]
            if definition(op).is_loop and op in self.depths:
                counted = counted_trips(op, constants)
                self.trips[op] = counted or _GUESSED_TRIPS
                if not is_repeated:
                    self.outermost.add(op)
                if not counted:
                    self.uncounted.add(op)

    def capacity(self, loop: Op) -> int:
        return self._capacity(loop, self._bytes_for_a_trip(loop))

    def bytes_for(self, op: Op) -> int:
        own = sum(value.type.nbytes for value in changing_results(op) if value not in self.implied)
        if op in self.trips:
            size = self._bytes_for_a_trip(op)
            return own + size * (self._capacity(op, size) + 1)
        inner = (each for region in op.regions for each in region.ops) if op in self.depths else ()
        copies = ManualRegion.of(op, self.graph).count if op.name == MANUAL else 1
        return own + copies * sum(map(self.bytes_for, inner))

    def _capacity(self, loop: Op, size: int) -> int:
        room = self.budget >> min(self.depths[loop], 1)
        return max(1, min(self.trips[loop], room // max(size, 1 << 12)))

    def _bytes_for_a_trip(self, loop: Op) -> int:
        body = loop.regions[1]
        return sum(map(self.bytes_for, body.ops)) + sum(v.type.nbytes for v in changing_results(loop))


def _is_unknown_call(op: Op) -> bool:
    return op.kind == "custom_call" and not definition(canonical_op(op)).kind and len(op.results) > 1


def changing_results(op: Op) -> list[Value]:
    """The results worth exposing: not the weights that a loop only carries along, nor a large constant."""
    if not definition(op).is_loop:
        is_known = op.literal is not None and op.literal.nbytes > _LARGEST_EXPOSED_CONSTANT
        return [] if is_known else list(op.results)
    body = op.regions[1]
    return [v for v, old, new in zip(op.results, body.arguments, body.returns, strict=True) if old is not new]


@dataclass(frozen=True)
class Exposure:
    testcase: Testcase
    values: tuple[Value, ...]  # for each output, what it holds
    # The entry of `values` that holds each loop's number of trips, and the arm that each branch took.
    counters: Mapping[Op, Value]
    capacities: Mapping[Op, int]  # for each loop, how many trips are recorded
    packs: Packs
    is_windowed: bool  # whether it takes one more argument: the first trip of the outermost loops to record

    def trips(self, values: Mapping[Value, Array]) -> dict[Op, int]:
        """The most trips that each loop made, as far as a run recorded it."""
        return {loop: int(values[self.counters[loop]].max(initial=0)) for loop in self.capacities}


def exposed(testcase: Testcase, layout: Layout, hidden: Collection[Value]) -> Exposure:
    is_windowed = any(
        layout.trips[op] > layout.capacity(op) for op in testcase.main.walk() if op in layout.outermost
    )
    exposer, first = _Exposer(layout, hidden), [Value(_INDEX)] * is_windowed
    build, traced = exposer.block(testcase.main, *first)
    # The program's own outputs come first, in their order, as a compiler that aliases buffers expects.
    held = {value: value for value in testcase.main.returns} | dict(traced)
    main = Block((*testcase.main.arguments, *first), tuple(build.ops), tuple(held.values()))
    whole = Testcase(replace(testcase.graph, main=main), testcase.inputs)
    capacities = {loop: layout.capacity(loop) for loop in exposer.counters if loop in layout.trips}
    return Exposure(whole, tuple(held), exposer.counters, capacities, exposer.packs, is_windowed)


class _Exposer:
    def __init__(self, layout: Layout, hidden: Collection[Value]) -> None:
        self._layout, self._hidden = layout, hidden
        self.counters: dict[Op, Value] = {}
        self.packs: Packs = {}
        # Where ops are hidden in order to be fused, they also see their constants, as in the plain run.
        is_fusing = any(value not in layout.implied for value in hidden)
        self._behind_barriers = {op for op in layout.deep if op.result not in hidden}
        if not is_fusing:
            self._behind_barriers |= layout.deep_constants

    def _packed(self, build: Builder, traced: Traced) -> Traced:
        """A sharded program is not packed, since joining two values would move them between devices."""
        return packed(build, traced, self.packs) if self._layout.graph.devices == 1 else traced

    def block(self, block: Block, first: Value | None = None) -> tuple[Builder, Traced]:
        build = Builder()
        traced: Traced = []
        for op in block.ops:
            if op in self._layout.trips:
                traced += self._loop(op, first, build)
            elif op in self._layout.depths and op.name == MANUAL:
                traced += self._manual(ManualRegion.of(op, self._layout.graph), first, build)
            elif op in self._layout.depths:
                traced += self._branch(op, first, build)
            elif op in self._behind_barriers:
                made = build.add(replace(op, results=(Value(op.result.type),)))
                build.add(Op("stablehlo.optimization_barrier", made, op.results))
            else:
                build.add(op)
            # An unused result of a loop or an unknown call is a counter or a workspace, so it is not exposed.
            may_be_unread = op in self._layout.trips or _is_unknown_call(op)
            shown = (v for v in changing_results(op) if not may_be_unread or v in self._layout.used)
            traced += [(value, value) for value in shown if value not in self._hidden]
        return build, traced

    def _manual(self, region: ManualRegion, first: Value | None, build: Builder) -> Traced:
        arguments = region.body.arguments
        if first is not None:
            region = region.taking(first)
        inner, traced = self.block(region.body, *region.body.arguments[len(arguments) :])
        traced += [(value, value) for value in arguments]
        op, stacks = region.returning(inner.ops, [value for _, value in traced])
        build.add(op)
        return [(key, stack) for (key, _), stack in zip(traced, stacks, strict=True)]

    def _branch(self, op: Op, first: Value | None, build: Builder) -> Traced:
        arms = [self.block(region, first) for region in op.regions]
        arms = [(inner, self._packed(inner, traced)) for inner, traced in arms]
        taken = self.counters[op] = Value(_INDEX)
        every = [(taken, taken), *(pair for _, traced in arms for pair in traced)]
        regions: list[Block] = []
        for region, (inner, traced) in zip(op.regions, arms, strict=True):
            own = dict(traced) | {taken: inner.index(len(regions))}
            zeros = {
                type: _zeros(inner, type) for type in dict.fromkeys(v.type for k, v in every if k not in own)
            }
            returns = (own.get(key) or zeros[value.type] for key, value in every)
            regions.append(Block(region.arguments, tuple(inner.ops), (*region.returns, *returns)))
        results = [Value(value.type) for _, value in every]
        build.add(replace(op, results=(*op.results, *results), regions=tuple(regions)))
        return [(key, result) for (key, _), result in zip(every, results, strict=True)]

    def _loop(self, op: Op, first: Value | None, build: Builder) -> Traced:
        (condition, body), capacity = op.regions, self._layout.capacity(op)
        inner, traced = self.block(body)
        counter = Value(_INDEX)
        position = counter if first is None else inner.emit("subtract", [counter, first])
        # One state more than trips, so that what the last trip hands on is seen too.
        state = [(old, old) for old, new in zip(body.arguments, body.returns, strict=True) if old is not new]
        traced, state = self._packed(inner, traced), self._packed(inner, state)
        buffers, written = [counter], [inner.emit("add", [counter, inner.index(1)])]
        for pairs, size in ((traced, capacity), (state, capacity + 1)):
            slot, zero = _slot(inner, position, size), inner.index(0)
            for _, value in pairs:
                shape, element = value.type.shape, value.type.element
                row = inner.broadcast(value, (1, *shape), range(1, len(shape) + 1))
                buffers.append(Value(TensorType((size + 1, *shape), element)))
                operands = [buffers[-1], row, slot, *[zero] * len(shape)]
                written.append(inner.emit("dynamic_update_slice", operands))
        regions = (
            replace(condition, arguments=(*condition.arguments, *(Value(each.type) for each in buffers))),
            Block((*body.arguments, *buffers), tuple(inner.ops), (*body.returns, *written)),
        )
        initial = [_zeros(build, buffer.type) for buffer in buffers]
        results = [Value(buffer.type) for buffer in buffers]
        build.add(
            replace(op, operands=(*op.operands, *initial), results=(*op.results, *results), regions=regions)
        )
        self.counters[op] = Value(_INDEX)
        return list(zip([self.counters[op], *(key for key, _ in traced + state)], results, strict=True))


def _slot(build: Builder, position: Value, size: int) -> Value:
    """Trips outside the window all write to one more slot, at the end."""
    spare, is_early = build.index(size), build.compare("LT", position, build.index(0))
    return build.emit("select", [is_early, spare, build.emit("minimum", [position, spare])])


def _zeros(build: Builder, type: TensorType) -> Value:
    return build.constant(np.broadcast_to(np.zeros((), type.element.dtype), type.shape))
