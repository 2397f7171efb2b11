"""Probes of control flow and calls, and of the collectives on one device."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import TensorType
from xladiff.conform.probe import Probe, values_for
from xladiff.conform.probes.building import BOOL, LONG, Attribute, Maker, apply, generates, indices, sizes
from xladiff.ir.attributes import direction
from xladiff.ir.graph import Block, Value, constant

_SHAPE = (LONG,)


@generates("if case")
def branches(make: Maker) -> Iterator[Probe]:
    if make.traits.kind == "if":
        choices = {"true": np.array(True), "false": np.array(False)}
    else:
        choices = {"the second branch": indices(1), "out of range": indices(-1)}
    for label, choice in choices.items():
        ops = [constant(make.mixed(*_SHAPE)) for _ in range(2 if make.traits.kind == "if" else 3)]
        yield make.probe(label, [choice], _SHAPE, regions=[Block((), (op,), op.results) for op in ops])


@generates("while")
def while_(make: Maker) -> Iterator[Probe]:
    """The loop counts down, and swaps two tensors on each trip."""
    for label, trips in (("three trips", 3), ("no trip", 0)):
        operands = [indices(trips), make.mixed(*_SHAPE), make.mixed(*_SHAPE)]
        zero, one = constant(indices(0)), constant(indices(1))
        tested, (left, first, second) = values_for(operands), values_for(operands)
        test = apply("compare", [tested[0], zero.result], BOOL, comparison_direction=direction("GT"))
        step = apply("subtract", [left, one.result])
        condition = Block(tested, (zero, test), test.results)
        body = Block((left, first, second), (one, step), (step.result, second, first))
        yield make.probe(label, operands, *map(TensorType.of, operands), regions=[condition, body])


@generates("func.call composite")
def call(make: Maker) -> Iterator[Probe]:
    shapes = [_SHAPE, (), (0,)]
    arguments = tuple(Value(TensorType(shape, make.element)) for shape in shapes)
    named = {"callee": "@reversed"}
    if make.traits.kind == "composite":
        named = {"name": '"xladiff.reversed"', "decomposition": "@reversed"}
    probe = make.probe("three shapes", [make.mixed(*shape) for shape in shapes], *shapes[::-1], **named)  # type: ignore[arg-type]
    yield replace(probe, functions={"reversed": Block(arguments, (), arguments[::-1])})


_ALONE: dict[str, Attribute] = {"replica_groups": sizes([[0]])}
_COLLECTIVES: dict[str, dict[str, Attribute]] = {
    "all_gather": {**_ALONE, "all_gather_dim": 1},
    "all_reduce": _ALONE,
    "all_to_all": {**_ALONE, "split_dimension": 0, "concat_dimension": 1, "split_count": 1},
    "collective_broadcast": _ALONE,
    "collective_permute": {"source_target_pairs": sizes([[0, 0]])},
    "cross-replica-sum": _ALONE,
    "reduce_scatter": {**_ALONE, "scatter_dimension": 0},
}


@generates(" ".join(_COLLECTIVES))
def collective(make: Maker) -> Iterator[Probe]:
    regions = [make.summing()[0]] if "reduce" in make.traits.kind else []
    attributes, operand = _COLLECTIVES[make.traits.kind], make.numbers(3, LONG)
    probe = make.probe("one device", [operand], operand.shape, regions=regions, constants=(), **attributes)
    yield replace(probe, known=(operand,))


@generates("partition_id replica_id")
def device_number(make: Maker) -> Iterator[Probe]:
    yield make.probe("one device", [], ())
