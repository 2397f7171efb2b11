"""Running any computation on each row of its operands' stacks in turn."""

from collections.abc import Callable, Sequence

from xladiff.base import Array, TensorType
from xladiff.ir import Value
from xladiff.sharding.unsharding.stack_builder import StackBuilder
from xladiff.sharding.unsharding.stacks import Stack, aligned, height

# More rows go through a loop, which keeps the program small.
_MOST_UNROLLED = 16

Computation = Callable[[Sequence[Value]], Sequence[Value]]


def by_row(
    build: StackBuilder,
    compute: Computation,
    operands: Sequence[Stack],
    types: Sequence[TensorType],
    rows: Array,
) -> Sequence[Value]:
    """Stacks of what `compute` gives for each row. `types` are those of its results."""
    stacked = {stack: aligned(build, stack, rows) for stack in operands if stack.rows is not None}

    def results_of(row_of: Callable[[Value], Value]) -> list[Value]:
        own = {stack: build.reshape(row_of(value), stack.type.shape) for stack, value in stacked.items()}
        results = compute([own.get(stack, stack.value) for stack in operands])
        return [build.reshape(result, (1, *result.type.shape)) for result in results]

    if height(rows) > _MOST_UNROLLED:
        return _in_a_loop(build, results_of, types, height(rows))

    def row(index: int) -> list[Value]:
        return results_of(lambda value: build.slice(value, range(index, index + 1)))

    return [build.concatenate(column) for column in zip(*map(row, range(height(rows))), strict=True)]


def _in_a_loop(
    build: StackBuilder,
    results_of: Callable[[Callable[[Value], Value]], Sequence[Value]],
    types: Sequence[TensorType],
    count: int,
) -> Sequence[Value]:
    initial = [build.index(0), *(build.zeros((count, *type.shape), type.element) for type in types)]
    tested, (index, *carried) = ([Value(value.type) for value in initial] for _ in range(2))

    def start(value: Value) -> list[Value]:
        return [index, *[build.index(0)] * (len(value.type.shape) - 1)]

    def row_of(value: Value) -> Value:
        return build.emit(
            "dynamic_slice", [value, *start(value)], {"slice_sizes": (1, *value.type.shape[1:])}
        )

    def step() -> list[Value]:
        updated = [
            build.emit("dynamic_update_slice", [stack, row, *start(stack)])
            for stack, row in zip(carried, results_of(row_of), strict=True)
        ]
        return [build.emit("add", [index, build.index(1)]), *updated]

    condition = build.region(tested, lambda: [build.compare("LT", tested[0], build.index(count))])
    return build.emit_all("while", initial, regions=[condition, build.region([index, *carried], step)])[1:]
