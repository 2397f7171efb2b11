"""Fewer ops of a partitioned program, simpler shardings and a smaller mesh."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from xladiff.auditing import Runner
from xladiff.base import XladiffError
from xladiff.ir import (
    GSPMD_KEY,
    KEY,
    PARTITIONS,
    Graph,
    Mesh,
    Op,
    Sharding,
    shardings_of,
    uses,
    whole_axis,
    with_op_replaced,
)
from xladiff.model import Testcase
from xladiff.ops import computing_ops, is_annotation, is_per_device, without_shardings
from xladiff.sharding import Placement, constrained, replicated, resharded, shardings_in, unsharded
from xladiff.triage.observations import Observation
from xladiff.triage.shrinking.search import Search, greedy
from xladiff.triage.shrinking.tilings import simpler_tilings


def placement_of(runner: Runner, graph: Graph) -> Placement:
    """The sharding that propagation gives each value of main. It is empty where that is not known."""
    if graph.partitions == 1:
        return {}
    values = [*graph.main.arguments, *(value for op in graph.main.ops for value in op.results)]
    try:
        return dict(zip(values, runner.session.reader(runner.backend).propagated(graph), strict=True))
    except XladiffError:
        return {}


def drop_partitioning(search: Search) -> None:
    """Try the program on one device, since the fault may have nothing to do with partitioning."""
    testcase = search.testcase
    if testcase.graph.devices > 1:
        search.attempt([Testcase(unsharded(testcase.graph), testcase.inputs)])


@greedy
def cut_sections(search: Search) -> Iterator[Testcase]:
    """Keep, or else leave out, ever shorter runs of ops. Values at the cuts keep their shardings."""
    if search.testcase.graph.partitions == 1:
        return
    seen, ops = search.best, computing_ops(search.testcase.graph)
    placement = placement_of(search.runner, seen.testcase.graph) if len(ops) > 1 else {}
    size = len(ops)
    while size > 1:
        size = (size + 1) // 2
        starts = range(0, len(ops), size)
        yield from (_section(seen, ops[at : at + size], placement) for at in reversed(starts))
        yield from (_section(seen, ops[:at] + ops[at + size :], placement) for at in starts)


def _section(seen: Observation, kept: Sequence[Op], placement: Placement) -> Testcase:
    """The kept ops as a testcase, whose arguments and results are sharded as they were in the whole."""
    graph, made = seen.testcase.graph, {value for op in kept for value in op.results}
    # An annotation stays with the op whose result it is on.
    for op in graph.main.ops:
        if is_annotation(op) and made.issuperset(op.operands):
            made.update(op.results)
    ops = [op for op in graph.main.ops if op.literal is not None or not made.isdisjoint(op.results)]
    inside = set(ops)
    read_outside = [value for op in graph.main.ops if op not in inside for value in uses(op)]
    returns = dict.fromkeys(value for value in (*read_outside, *graph.main.returns) if value in made)
    cut = seen.testcase.rebuilt(ops, list(returns), seen.known)
    annotated = {value for op in ops if is_annotation(op) for value in op.results}
    edges = [value for value in (*cut.main.arguments, *cut.main.returns) if value not in annotated]
    signature = cut.graph.signature
    plain = cut.graph.with_signature(
        list(map(without_shardings, signature.argument_attributes)),
        [replicated(graph, value) for value in cut.main.returns],
    )
    pins = {value: placement[value] for value in edges if value in placement and value.type.shape}
    return Testcase(constrained(plain, pins), cut.inputs)


def simplify_shardings(search: Search) -> None:
    for edit in (_without_annotations, _on_smaller_meshes, _with_fewer_axes, simpler_tilings):
        _apply(search, edit)


def move_shardings_to_the_signature(search: Search) -> None:
    """This pass comes last, since a sharding in the signature keeps its dimensions from shrinking."""
    _apply(search, _with_sharded_signature)


def _apply(search: Search, edit: Callable[[Graph], Iterator[Graph]]) -> None:
    while search.testcase.graph.partitions > 1:
        graph, inputs = search.testcase.graph, search.testcase.inputs
        if not search.attempt(Testcase(edited, inputs) for edited in edit(graph)):
            return


def _without(graph: Graph, annotation: Op) -> Graph:
    return with_op_replaced(graph, annotation, [], annotation.operands)


def _without_annotations(graph: Graph) -> Iterator[Graph]:
    is_manual = any(map(is_per_device, graph.walk()))  # there, GSPMD's annotations change the program
    ops = [op for op in graph.walk() if is_annotation(op) and op.results]
    yield from (_without(graph, op) for op in ops if not (is_manual and GSPMD_KEY in op.attributes))
    arguments, results = graph.signature.argument_attributes, graph.signature.result_attributes
    for at, given in enumerate(arguments):
        yield graph.with_signature(
            arguments=[*arguments[:at], without_shardings(given), *arguments[at + 1 :]]
        )
    for at, given in enumerate(results):
        yield graph.with_signature(results=[*results[:at], without_shardings(given), *results[at + 1 :]])


def _with_sharded_signature(graph: Graph) -> Iterator[Graph]:
    main, signature = graph.main, graph.signature
    for op in (op for op in main.ops if is_annotation(op) and len(op.results) == 1):
        given = {KEY: op.attributes.get("sharding", "")}
        arguments = zip(main.arguments, signature.argument_attributes, strict=True)
        results = zip(main.returns, signature.result_attributes, strict=True)
        if (op.operands[0] in main.arguments or op.result in main.returns) and _divides(graph, op):
            yield _without(graph, op).with_signature(
                [{**old, **given} if value is op.operands[0] else old for value, old in arguments],
                [{**old, **given} if value is op.result else old for value, old in results],
            )


def _divides(graph: Graph, constraint: Op) -> bool:
    """Whether the sharding divides the shape evenly, as jax requires of an argument or a result."""
    shape = constraint.result.type.shape
    return any(
        all(
            size % sharding.mesh_in(graph).count(axes) == 0
            for size, axes in zip(shape, sharding.dimensions, strict=True)
        )
        for sharding in shardings_of(constraint)
    )


def _without_axis(sharding: Sharding, axis: str) -> Sharding:
    def kept(axes: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(each for each in axes if whole_axis(each) != axis)

    return replace(
        sharding, dimensions=tuple(map(kept, sharding.dimensions)), replicated=kept(sharding.replicated)
    )


def _with_fewer_axes(graph: Graph) -> Iterator[Graph]:
    shardings = shardings_in(graph)
    axes = dict.fromkeys(whole_axis(axis) for each in shardings for axes in each.dimensions for axis in axes)

    def edited(chosen: int, axis: str) -> Graph:
        return resharded(graph, lambda number, old: _without_axis(old, axis) if number == chosen else old)

    return (edited(number, axis) for number in range(len(shardings)) for axis in axes)


def _on_smaller_meshes(graph: Graph) -> Iterator[Graph]:
    """A program with a manual region keeps its mesh, on which the region's shapes and groups depend."""
    if not graph.meshes or any(map(is_per_device, graph.walk())):
        return
    used = {each.mesh for each in shardings_in(graph)}
    yield replace(graph, meshes={name: mesh for name, mesh in graph.meshes.items() if name in used})
    if len(graph.meshes) > 1:
        return
    ((name, mesh),) = graph.meshes.items()

    def on(axes: Sequence[tuple[str, int]], gone: str | None = None) -> Graph:
        smaller = Mesh(tuple(axes))
        edited = graph if gone is None else resharded(graph, lambda _, old: _without_axis(old, gone))
        return replace(
            edited,
            meshes={name: smaller},
            attributes={**graph.attributes, PARTITIONS: f"{smaller.size} : i32"},
        )

    if len(mesh.axes) > 1:
        for axis, _ in mesh.axes:
            yield on([each for each in mesh.axes if each[0] != axis], axis)
    for axis, size in mesh.axes:
        for new in dict.fromkeys(each for each in (2, size // 2, size - 1) if 1 < each < size):
            yield on([(axis, new) if each[0] == axis else each for each in mesh.axes])
    if len(mesh.axes) > 1:
        yield _merged(on([(mesh.axes[0][0], mesh.size)]), mesh.axes[0][0])
    yield on(mesh.axes)  # with its devices in their plain order


def _merged(graph: Graph, axis: str) -> Graph:
    """Shard each value on the one remaining axis, along the dimension that had the most axes."""

    def change(_: int, old: Sharding) -> Sharding:
        widest = max(old.dimensions, key=len, default=())
        return replace(
            old,
            dimensions=tuple((axis,) if axes and axes == widest else () for axes in old.dimensions),
            replicated=(),
        )

    return resharded(graph, change)
