"""Probes of the sums of products."""

from collections.abc import Iterator

from xladiff.base.values.types import Array, TensorType
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import F32, I32, LONG, Maker, generates, indices, sizes, structure
from xladiff.conform.samples import Shape

_HIGHEST = "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"


def _factors(make: Maker, left: Shape, right: Shape, count: int) -> list[Array]:
    return [make.terms(shape, count, 2) for shape in (left, right)]


@generates("dot")
def dot(make: Maker) -> Iterator[Probe]:
    yield make.probe("matrices", _factors(make, (5, 7), (7, 3), 7), (5, 3))
    yield make.probe("vectors", _factors(make, (LONG,), (LONG,), LONG), ())
    yield make.probe("no terms", _factors(make, (3, 0), (0,), 0), (3,))


@generates("dot_general")
def dot_general(make: Maker) -> Iterator[Probe]:
    def numbers(left: list[int], right: list[int], **batching: list[int]) -> str:
        contracting = {"lhs_contracting_dimensions": left, "rhs_contracting_dimensions": right}
        return structure("stablehlo.dot", **batching, **contracting)

    plain = numbers([1], [0])
    yield make.probe(
        "matrices", _factors(make, (17, 67), (67, 35), 67), (17, 35), dot_dimension_numbers=plain
    )
    yield make.probe(
        "batched, over two axes, at the highest precision",
        _factors(make, (3, 2, 5, 3), (3, 7, 2, 3), 9),
        (2, 5, 7),
        dot_dimension_numbers=numbers(
            [0, 3], [3, 0], lhs_batching_dimensions=[1], rhs_batching_dimensions=[2]
        ),
        precision_config=_HIGHEST,
    )
    yield make.probe("no terms", _factors(make, (3, 0), (0, 5), 0), (3, 5), dot_dimension_numbers=plain)
    if 1 < make.element.bits <= 16:
        wide = TensorType((5, 3), I32 if make.element.is_integer else F32)
        operands = _factors(make, (5, 33), (33, 3), 1) if make.element.bits == 16 else None
        operands = operands or [make.ordinary(5, 33), make.ordinary(33, 3)]
        yield make.probe(f"to {wide.element}", operands, wide, dot_dimension_numbers=plain)


@generates("einsum")
def einsum(make: Maker) -> Iterator[Probe]:
    yield make.probe("matrices", _factors(make, (5, 67), (67, 3), 67), (5, 3), einsum_config='"ab,bc->ac"')
    operands = _factors(make, (2, 5, 7), (2, 3, 7), 7)
    yield make.probe("batched and transposed", operands, (3, 2, 5), einsum_config='"nab,ncb->cna"')


@generates("chlo.ragged_dot")
def ragged_dot(make: Maker) -> Iterator[Probe]:
    numbers = structure(
        "chlo.ragged_dot",
        lhs_contracting_dimensions=[1],
        rhs_contracting_dimensions=[1],
        lhs_ragged_dimensions=[0],
        rhs_group_dimensions=[0],
    )
    operands = [*_factors(make, (11, 5), (3, 5, 7), 5), indices([4, 0, 7])]
    yield make.probe("groups of rows, one empty", operands, (11, 7), ragged_dot_dimension_numbers=numbers)


@generates("convolution dynamic_conv")
def convolution(make: Maker) -> Iterator[Probe]:
    def probe(
        label: str,
        operands: list[Array],
        result: Shape,
        layout: str,
        padding: Array,
        groups: int,
        **window: list[int],
    ) -> Probe:
        attributes = {"dimension_numbers": f"#stablehlo.conv<{layout}>", "batch_group_count": 1}
        attributes |= {"feature_group_count": groups, **window}
        if make.traits.kind == "convolution":
            return make.probe(label, operands, result, padding=padding, **attributes)  # type: ignore[arg-type]
        return make.probe(label, [*operands, padding], result, constants=[2], **attributes)  # type: ignore[arg-type]

    images, signals = "[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]", "[b, f, 0]x[o, i, 0]->[b, f, 0]"
    operands = _factors(make, (2, 5, 7, 3), (3, 2, 3, 5), 18)
    yield probe(
        "strided and padded",
        operands,
        (2, 3, 7, 5),
        images,
        sizes([[1, 1], [0, 1]]),
        1,
        window_strides=[2, 1],
    )
    operands = _factors(make, (1, 4, 35), (6, 2, 3), 6)
    dilations = {"lhs_dilation": [2], "rhs_dilation": [3]}
    yield probe("grouped and dilated", operands, (1, 6, 64), signals, sizes([[-1, 2]]), 2, **dilations)
    yield probe(
        "no elements", _factors(make, (0, 2, 5), (3, 2, 2), 4), (0, 3, 4), signals, sizes([[0, 0]]), 1
    )
