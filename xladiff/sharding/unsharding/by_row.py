"""Any computation on each row of its operands in turn."""

from collections.abc import Callable, Sequence

from xladiff.base.values.types import Array, TensorType
from xladiff.ir.attributes import i64_array
from xladiff.ir.graph import Value
from xladiff.sharding.unsharding.building import Builder
from xladiff.sharding.unsharding.stacks import Stack, aligned, height

# More rows go through a loop, which keeps the program small.
_MOST_UNROLLED = 16

Computation = Callable[[Sequence[Value]], Sequence[Value]]


def by_row(
    build: Builder, compute: Computation, operands: Sequence[Stack], types: Sequence[TensorType], rows: Array
) -> Sequence[Value]:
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
    build: Builder,
    results_of: Callable[[Callable[[Value], Value]], Sequence[Value]],
    types: Sequence[TensorType],
    count: int,
) -> Sequence[Value]:
    initial = [build.index(0), *(build.zeros((count, *type.shape), type.element) for type in types)]
    tested, (index, *carried), results = ([Value(value.type) for value in initial] for _ in range(3))

    def start(value: Value) -> list[Value]:
        return [index, *[build.index(0)] * (len(value.type.shape) - 1)]

    def row_of(value: Value) -> Value:
        shape = (1, *value.type.shape[1:])
        return build.like("dynamic_slice", [value, *start(value)], shape, slice_sizes=i64_array(shape))

    def step() -> list[Value]:
        updated = [
            build.like("dynamic_update_slice", [stack, row, *start(stack)], stack.type.shape)
            for stack, row in zip(carried, results_of(row_of), strict=True)
        ]
        return [build.like("add", [index, build.index(1)], ()), *updated]

    condition = build.block(tested, lambda: [build.compare("LT", tested[0], build.index(count))])
    return build.many("while", initial, results, regions=[condition, build.block([index, *carried], step)])[
        1:
    ]
