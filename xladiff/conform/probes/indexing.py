"""Probes of the ops that read or write at places which are known only when they run."""

from collections.abc import Iterator

import numpy as np

from xladiff.base.values.types import Array
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import LONG, Maker, generates, indices, sizes, structure
from xladiff.conform.samples import Shape
from xladiff.ir.graph import Block

_STARTS = {"inside": (1, 3), "clamped": (-2, 1000)}


@generates("dynamic_slice")
def dynamic_slice(make: Maker) -> Iterator[Probe]:
    for label, starts in _STARTS.items():
        yield make.probe(label, [make.mixed(5, LONG), *map(indices, starts)], (3, 67), slice_sizes=[3, 67])
    yield make.probe("no elements", [make.mixed(5), indices(1)], (0,), slice_sizes=[0])


@generates("dynamic_update_slice")
def dynamic_update_slice(make: Maker) -> Iterator[Probe]:
    for label, starts in _STARTS.items():
        yield make.probe(label, [make.mixed(5, LONG), make.mixed(3, 67), *map(indices, starts)], (5, LONG))
    yield make.probe("no elements", [make.mixed(5), make.mixed(0), indices(1)], (5,))


@generates("gather dynamic_gather")
def gather(make: Maker) -> Iterator[Probe]:
    def probe(
        label: str, shape: Shape, starts: Array, result: Shape, slices: list[int], **fields: list[int]
    ) -> Probe:
        numbers = structure("stablehlo.gather", **fields, index_vector_dim=starts.ndim - 1)
        operands = [make.mixed(*shape), starts]
        if make.traits.kind == "gather":
            return make.probe(label, operands, result, dimension_numbers=numbers, slice_sizes=slices)
        return make.probe(label, [*operands, sizes(slices)], result, constants=[2], dimension_numbers=numbers)

    rows = {"offset_dims": [1], "collapsed_slice_dims": [0], "start_index_map": [0]}
    yield probe(
        "rows, some clamped", (5, LONG), indices([[4], [0], [-1], [9], [2]]), (5, LONG), [1, LONG], **rows
    )
    yield probe(
        "batched windows",
        (3, 5, 7),
        sizes([[1, 3], [6, 0], [2, 1]]),
        (2, 3, 3),
        [1, 2, 3],
        offset_dims=[0, 2],
        operand_batching_dims=[0],
        start_indices_batching_dims=[0],
        start_index_map=[2, 1],
    )
    yield probe("no indices", (5, 3), indices(np.zeros((0, 1))), (0, 3), [1, 3], **rows)


@generates("torch_index_select")
def torch_index_select(make: Maker) -> Iterator[Probe]:
    yield make.probe("rows", [make.mixed(5, LONG), indices([4, 0, 4])], (3, LONG), dim=0, batch_dims=0)
    yield make.probe(
        "batched", [make.mixed(3, 7), indices([[6, 0], [1, 1], [2, 5]])], (3, 2), dim=1, batch_dims=1
    )


@generates("scatter")
def scatter(make: Maker) -> Iterator[Probe]:
    def probe(label: str, operands: list[Array], region: Block, unique: bool, **fields: list[int]) -> Probe:
        numbers = structure("stablehlo.scatter", **fields, index_vector_dim=1)
        shape = operands[0].shape
        return make.probe(
            label, operands, shape, regions=[region], scatter_dimension_numbers=numbers, unique_indices=unique
        )

    old, new = make.scalars(2)
    rows = {"update_window_dims": [1], "inserted_window_dims": [0], "scatter_dims_to_operand_dims": [0]}
    operands = [make.mixed(5, LONG), indices([[3], [-1], [0], [5]]), make.mixed(4, LONG)]
    yield probe("setting rows, some outside", operands, Block((old, new), (), (new,)), True, **rows)
    operands = [make.terms((5, 7), 4), sizes([[0, 0], [1, 2], [0, 0]]), make.terms((3, 2, 3), 4)]
    windows = {"update_window_dims": [1, 2], "scatter_dims_to_operand_dims": [0, 1]}
    yield probe("adding windows that overlap", operands, make.summing()[0], False, **windows)
    operands = [make.mixed(5, 3), indices(np.zeros((0, 1))), make.mixed(0, 3)]
    yield probe("no indices", operands, make.summing()[0], False, **rows)
