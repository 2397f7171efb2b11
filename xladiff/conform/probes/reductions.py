"""Probes of the ops that combine or order elements with a region."""

from collections.abc import Iterator

import numpy as np

from xladiff.base.values.types import TensorType
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import BOOL, I32, LONG, Maker, apply, generates, indices, sizes
from xladiff.ir.attributes import direction
from xladiff.ir.graph import Block, Op, Value


@generates("reduce")
def reduce(make: Maker) -> Iterator[Probe]:
    adding, zero = make.summing()
    yield make.probe(
        "sums of rows", [make.terms((5, LONG), LONG), zero], (5,), regions=[adding], dimensions=[1]
    )
    if make.element.kind != "complex":
        operands, region = [make.mixed(2, 67, 2), make.lowest()], make.region("maximum")
        yield make.probe("maxima over two axes", operands, (67,), regions=[region], dimensions=[0, 2])
    yield make.probe(
        "no elements", [make.mixed(0, 3), zero], (3,), regions=[make.summing()[0]], dimensions=[0]
    )


@generates("reduce_window")
def reduce_window(make: Maker) -> Iterator[Probe]:
    adding, zero = make.summing()
    yield make.probe(
        "sums, strided and padded",
        [make.terms((5, LONG), 6), zero],
        (4, 66),
        regions=[adding],
        window_dimensions=[2, 3],
        window_strides=[1, 2],
        padding=sizes([[0, 0], [1, 1]]),
    )
    if make.element.kind != "complex":
        yield make.probe(
            "maxima, dilated",
            [make.mixed(5, 7), make.lowest()],
            (8, 4),
            regions=[make.region("maximum")],
            window_dimensions=[2, 2],
            base_dilations=[2, 1],
            window_dilations=[1, 3],
        )
    yield make.probe(
        "no elements", [make.mixed(0), zero], (0,), regions=[make.summing()[0]], window_dimensions=[2]
    )


@generates("select_and_scatter")
def select_and_scatter(make: Maker) -> Iterator[Probe]:
    for label, shape, windows, strides, padding in (
        ("windows that overlap", (5, 67), (4, 33), [1, 2], [[0, 0], [0, 0]]),
        ("padding", (5, 7), (3, 3), [2, 3], [[1, 0], [1, 1]]),
    ):
        adding, zero = make.summing()
        yield make.probe(
            label,
            [make.numbers(*shape), make.terms(windows, 4), zero],
            shape,
            regions=[make.comparator("NE" if make.element.kind == "complex" else "GE"), adding],
            window_dimensions=[2, 3],
            window_strides=strides,
            padding=sizes(padding),
        )


@generates("map")
def map_(make: Maker) -> Iterator[Probe]:
    for label, shape in (("a sum", (3, LONG)), ("no elements", (0, 3))):
        operands = [make.terms(shape, 2), make.terms(shape, 2)]
        yield make.probe(label, operands, shape, regions=[make.summing()[0]], dimensions=[0, 1])


@generates("sort")
def sort(make: Maker) -> Iterator[Probe]:
    for label, shape, axis, order in (
        ("rows", (3, LONG), 1, "LT"),
        ("columns, descending", (7, 5), 0, "GT"),
        ("no elements", (0,), 0, "LT"),
    ):
        # The positions go along, and show whether the sort is stable.
        positions = indices(np.indices(shape)[axis])
        yield make.probe(
            label,
            [make.terms(shape, 1) if make.element.kind == "complex" else make.numbers(*shape), positions],
            shape,
            TensorType(shape, I32),
            regions=[_by_key(make, order)],
            dimension=axis,
            is_stable=True,
        )


def _by_key(make: Maker, order: str) -> Block:
    keys, others = make.scalars(2), [Value(TensorType((), I32)) for _ in range(2)]
    ops: list[Op] = [
        apply("real", [key], make.element.part) for key in keys if make.element.kind == "complex"
    ]
    compared = [op.result for op in ops] or keys
    ops.append(apply("compare", compared, BOOL, comparison_direction=direction(order)))
    return Block((*keys, *others), tuple(ops), ops[-1].results)


@generates("chlo.top_k")
def top_k(make: Maker) -> Iterator[Probe]:
    for label, shape, k in (("rows", (3, LONG), 5), ("all of a vector", (7,), 7), ("no elements", (0, 3), 2)):
        result = (*shape[:-1], k)
        yield make.probe(label, [make.numbers(*shape)], result, TensorType(result, I32), k=k)
