"""Probes of the ops that make a tensor, or put its elements in other places."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array, TensorType
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import I32, LONG, Attribute, Maker, generates, sizes
from xladiff.conform.samples import Shape
from xladiff.ir.literals import format_dense


def sized(
    make: Maker,
    label: str,
    data: list[Array],
    result: Shape,
    given: dict[str, list[int]],
    **others: Attribute,
) -> Probe:
    """A dynamic op takes as constant operands what its static twin has as attributes, or in its type."""
    if "dynamic" not in make.traits.kind:
        named = {name: values for name, values in given.items() if name != "shape"}
        return make.probe(label, data, result, **named, **others)  # type: ignore[arg-type]
    operands = [*data, *map(sizes, given.values())]
    return make.probe(label, operands, result, constants=range(len(data), len(operands)), **others)  # type: ignore[arg-type]


@generates("constant chlo.constant")
def constant(make: Maker) -> Iterator[Probe]:
    splat = np.broadcast_to(make.ordinary(), (3, 5))
    for label, value in (
        ("edge values", make.mixed(3, LONG)),
        ("a splat", splat),
        ("no elements", splat[:0]),
    ):
        if make.traits.kind == "constant":
            probe = make.probe(label, [], value.shape)
            yield replace(probe, op=replace(probe.op, literal=value))
        else:
            yield make.probe(label, [], value.shape, value=value)


@generates("chlo.constant_like")
def constant_like(make: Maker) -> Iterator[Probe]:
    element = make.element
    one = format_dense(make.given(1)).removeprefix("dense<").partition(">")[0]
    if element.kind == "complex":
        value = f"#complex.number<:{element.part} 1.0, -2.0> : {element}"
    else:
        value = one if element.kind == "bool" else f"{one} : {element}"
    for label, shape in (("an odd shape", (3, LONG)), ("no elements", (0,))):
        yield make.probe(label, [make.mixed(*shape)], shape, value=value)


@generates("iota dynamic_iota")
def iota(make: Maker) -> Iterator[Probe]:
    element = make.element
    # Only as far as the type counts.
    most = min(2**element.finfo.nmant * 2, element.finfo.max) if element.is_inexact else element.limits[1]
    length = min(LONG, int(most) + 1)
    for label, shape, axis in (
        ("the last axis", (3, length), 1),
        ("the first axis", (length, 3, 5), 0),
        ("no elements", (0, 3), 0),
    ):
        yield sized(make, label, [], shape, {"shape": list(shape)}, iota_dimension=axis)


@generates("get_dimension_size")
def get_dimension_size(make: Maker) -> Iterator[Probe]:
    for label, axis in (("an odd size", 1), ("a size of zero", 0)):
        yield make.probe(label, [make.mixed(axis, 7)], TensorType((), I32), dimension=axis)


@generates("broadcast")
def broadcast(make: Maker) -> Iterator[Probe]:
    for label, shape, added in (
        ("a vector", (LONG,), [3]),
        ("a scalar", (), [3, 5]),
        ("no elements", (3,), [0]),
    ):
        yield make.probe(label, [make.mixed(*shape)], (*added, *shape), broadcast_sizes=added)


@generates("broadcast_in_dim dynamic_broadcast_in_dim")
def broadcast_in_dim(make: Maker) -> Iterator[Probe]:
    for label, shape, result, axes in (
        ("a new axis", (LONG,), (LONG, 3), [0]),
        ("axes that grow and change places", (5, 1, 3), (3, 2, 5, 7), [2, 1, 0]),
        ("no elements", (1,), (0, 3), [0]),
    ):
        yield sized(
            make, label, [make.mixed(*shape)], result, {"shape": list(result)}, broadcast_dimensions=axes
        )


@generates("reshape dynamic_reshape")
def reshape(make: Maker) -> Iterator[Probe]:
    for label, shape, result in (
        ("odd sizes", (3, 5, LONG), (LONG, 15)),
        ("to a scalar", (1, 1), ()),
        ("no elements", (0, 3), (5, 0)),
    ):
        yield sized(make, label, [make.mixed(*shape)], result, {"shape": list(result)})


@generates("transpose")
def transpose(make: Maker) -> Iterator[Probe]:
    for label, shape, order in (
        ("a matrix", (17, LONG), [1, 0]),
        ("three axes", (3, 5, 7), [1, 2, 0]),
        ("no elements", (0, 3), [1, 0]),
    ):
        yield make.probe(label, [make.mixed(*shape)], tuple(shape[axis] for axis in order), permutation=order)


@generates("reverse")
def reverse(make: Maker) -> Iterator[Probe]:
    for label, shape, axes in (
        ("a vector", (LONG,), [0]),
        ("two axes", (3, 5, 7), [0, 2]),
        ("no elements", (0,), [0]),
    ):
        yield make.probe(label, [make.mixed(*shape)], shape, dimensions=axes)


@generates("slice real_dynamic_slice")
def slice_(make: Maker) -> Iterator[Probe]:
    for label, result, start, limit, strides in (
        ("an odd start", (4, LONG - 3), [1, 1], [5, LONG - 2], [1, 1]),
        ("strides", (3, 43), [0, 2], [5, LONG], [2, 3]),
        ("no elements", (0, 3), [2, 0], [2, 3], [1, 1]),
    ):
        given = {"start_indices": start, "limit_indices": limit, "strides": strides}
        yield sized(make, label, [make.mixed(5, LONG)], result, given)


@generates("pad dynamic_pad")
def pad(make: Maker) -> Iterator[Probe]:
    for label, shape, result, low, high, interior in (
        ("at both ends", (3, LONG), (4, LONG + 5), [1, 3], [0, 2], [0, 0]),
        ("interior and negative", (5, 7), (9, 16), [-1, 1], [1, -4], [1, 2]),
        ("no elements", (0,), (3,), [1], [2], [1]),
    ):
        given = {"edge_padding_low": low, "edge_padding_high": high, "interior_padding": interior}
        yield sized(make, label, [make.mixed(*shape), make.given(1)], result, given)


@generates("concatenate")
def concatenate(make: Maker) -> Iterator[Probe]:
    yield make.probe(
        "the last axis", [make.mixed(3, size) for size in (LONG, 1, 5)], (3, LONG + 6), dimension=1
    )
    yield make.probe("an empty part", [make.mixed(size, 7) for size in (3, 0, 1)], (4, 7), dimension=0)


@generates("optimization_barrier")
def optimization_barrier(make: Maker) -> Iterator[Probe]:
    shapes = [(3, LONG), (), (0,)]
    yield make.probe("three shapes", [make.mixed(*shape) for shape in shapes], *shapes)
