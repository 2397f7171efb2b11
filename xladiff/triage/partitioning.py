"""Whether a fault needs partitioning, under which shardings, and how to avoid it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from xladiff.auditing import Place, Runner
from xladiff.base import XladiffError, counted, identical
from xladiff.checking import Prepared, judge
from xladiff.ir import GSPMD_KEY, KEY, Graph, Op, Sharding, Value, rewritten_graph, unquote
from xladiff.model import Testcase
from xladiff.ops import computing_ops, definition
from xladiff.sharding import Placement, pinned, replicated, unsharded
from xladiff.triage.observations import Observation, observe
from xladiff.triage.shrinking.shardings import placement_of

_MOST_OPS_TRIED = 4
_MOST_VALUES_TRIED = 4


@dataclass(frozen=True)
class Replication:
    """The operands and results of one op that make the whole case pass if they are replicated."""

    op: Place
    operands: tuple[int, ...]
    results: tuple[int, ...]


@dataclass(frozen=True)
class Partitioning:
    devices: int
    meshes: tuple[str, ...]
    is_needed: bool  # whether the fault goes away on one device
    op: Place | None = None
    operands: tuple[str, ...] = ()  # each with its type and sharding
    results: tuple[str, ...] = ()
    workaround: Replication | None = None

    @property
    def summary(self) -> str:
        devices = counted(self.devices, "device") + "".join(f", mesh {mesh}" for mesh in self.meshes[:1])
        if self.is_needed:
            return f"the fault needs partitioning ({devices}): it goes away on one device"
        return f"the fault does not need partitioning ({devices}): it shows on one device too"


def examine_partitioning(
    runner: Runner, prepared: Prepared, graph: Graph, small: Observation
) -> Iterator[Partitioning]:
    """Yield ever fuller answers. `graph` is the whole program, and `small` a part that shows its fault."""
    meshes = tuple(dict.fromkeys(str(mesh)[1:-1] for mesh in graph.meshes.values() if mesh.axes))
    found = Partitioning(graph.devices, meshes, _needs_partitioning(runner, small))
    yield found
    # The last ops are the likeliest, and those that move data between shards more so than elementwise ones.
    latest_first = computing_ops(small.testcase.graph)[::-1]
    suspects = sorted(latest_first, key=lambda op: definition(op).is_elementwise)
    if not found.is_needed or not suspects:
        return
    placement, first = placement_of(runner, small.testcase.graph), suspects[0]
    operands = tuple(_described(value, placement) for value in first.operands)
    results = tuple(_described(value, placement) for value in first.results)
    found = replace(found, op=Place.of(first), operands=operands, results=results)
    yield found
    if not prepared.expected:
        return
    for op in suspects[:_MOST_OPS_TRIED]:
        for replication in _replications(op):
            if _passes(runner, prepared, _replicating(graph, op, replication)):
                yield replace(found, workaround=replication)
                return


def _needs_partitioning(runner: Runner, small: Observation) -> bool:
    testcase = small.testcase
    if testcase.graph.devices == 1:
        return False
    whole = observe(runner, Testcase(unsharded(testcase.graph), testcase.inputs))
    if whole is None:
        return True
    has_same_bits = bool(whole.actual) and identical(whole.actual, small.actual)
    return not has_same_bits and not whole.symptom.continues(small.symptom)


def _described(value: Value, placement: Placement) -> str:
    given = placement.get(value, {})
    if not value.type.shape:
        return str(value.type)
    if KEY in given:
        (sharding,) = Sharding.parse_all(given[KEY])
        layout = replace(sharding, open=()).layout if any(sharding.dimensions) else "replicated"
        return f"{value.type} {layout}"
    return f"{value.type} {unquote(given[GSPMD_KEY]) if GSPMD_KEY in given else '(left to the compiler)'}"


def _replications(op: Op) -> Iterator[Replication]:
    """The replications to try: one operand, then all results, then all operands, then both."""
    operands = tuple(at for at, value in enumerate(op.operands) if value.type.shape)
    results = tuple(at for at, value in enumerate(op.results) if value.type.shape)
    singles = [((at,), ()) for at in operands[:_MOST_VALUES_TRIED]]
    choices = dict.fromkeys([*singles, ((), results), (operands, ()), (operands, results)])
    return (Replication(Place.of(op), *choice) for choice in choices if any(choice))


def _replicating(graph: Graph, like: Op, replication: Replication) -> Graph:
    """The graph with the replication applied. `like` is the search's copy of the op that it is for."""

    def identity(op: Op) -> tuple[object, ...]:
        return op.name, op.line, op.location, [value.type for value in (*op.operands, *op.results)]

    def whole(values: Sequence[Value], chosen: Sequence[int]) -> Placement:
        return {values[at]: replicated(graph, values[at]) for at in chosen}

    def rewrite(op: Op) -> tuple[list[Op], list[Value]] | None:
        if identity(op) != identity(like):
            return None
        before, operands = pinned(op.operands, whole(op.operands, replication.operands))
        after, results = pinned(op.results, whole(op.results, replication.results))
        return [*before, replace(op, operands=tuple(operands)), *after], results

    return rewritten_graph(graph, rewrite)


def _passes(runner: Runner, prepared: Prepared, graph: Graph) -> bool:
    try:
        run = runner.run(Testcase(graph, prepared.inputs), repeat=2)
    except XladiffError:
        return False
    return judge(prepared, runner.backend, run).passed
