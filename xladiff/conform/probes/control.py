"""Probes of the ops that no sampler can make alone: control flow, collectives and random numbers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import TensorType
from xladiff.conform.probe import Probe, values_for
from xladiff.conform.probes.building import BOOL, LONG, ProbeFactory
from xladiff.ir.attributes import Attribute
from xladiff.ir.graph import Block
from xladiff.ops.builder import Builder, scalars
from xladiff.ops.sampling.data import has_zero


def _branches(make: ProbeFactory) -> Iterator[Probe]:
    if make.definition.kind == "if":
        count, choices = 2, {"true": np.array(True), "false": np.array(False)}
    else:
        count, choices = (
            3,
            {"the second branch": np.array(1, np.int32), "out of range": np.array(-1, np.int32)},
        )
    build = Builder()
    for label, choice in choices.items():
        regions = [build.region((), lambda: [build.constant(make.mixed(LONG))]) for _ in range(count)]
        yield make.probe(label, [choice], regions=regions)


def _loop(make: ProbeFactory) -> Iterator[Probe]:
    """It counts down, and swaps two tensors on each trip."""
    for label, trips in (("three trips", 3), ("no trip", 0)):
        operands = [np.array(trips, np.int32), make.mixed(LONG), make.mixed(LONG)]
        test, step, tested, (left, first, second) = Builder(), Builder(), *map(values_for, [operands] * 2)
        condition = test.block(tested, [test.compare("GT", tested[0], test.index(0))])
        body = step.block(
            (left, first, second), (step.emit("subtract", [left, step.index(1)]), second, first)
        )
        yield make.probe(label, operands, regions=[condition, body])


def _call(make: ProbeFactory) -> Iterator[Probe]:
    operands, named = [make.mixed(LONG), make.mixed(), make.mixed(0)], {"callee": "@reversed"}
    if make.definition.kind == "composite":
        named = {"name": '"xladiff.reversed"', "decomposition": "@reversed"}
    arguments = values_for(operands)
    probe = make.probe("three shapes", operands, named, types=[value.type for value in arguments[::-1]])
    yield replace(probe, functions={"reversed": Block(arguments, (), arguments[::-1])})


_ALONE: dict[str, Attribute] = {"replica_groups": np.zeros((1, 1), np.int64)}
_COLLECTIVES: dict[str, dict[str, Attribute]] = {
    "all_gather": {**_ALONE, "all_gather_dim": 1},
    "all_reduce": _ALONE,
    "all_to_all": {**_ALONE, "split_dimension": 0, "concat_dimension": 1, "split_count": 1},
    "collective_broadcast": _ALONE,
    "collective_permute": {"source_target_pairs": np.zeros((1, 2), np.int64)},
    "cross-replica-sum": _ALONE,
    "reduce_scatter": {**_ALONE, "scatter_dimension": 0},
}


def _collective(make: ProbeFactory) -> Iterator[Probe]:
    kind, build, pair = make.definition.kind, Builder(), scalars([make.element] * 2)
    monoid = "or" if make.element is BOOL else "add" if has_zero(make.element) else "maximum"
    regions = [build.block(pair, [build.emit(monoid, pair)])] if "reduce" in kind else []
    operands = (make.numbers(3, LONG),)
    yield replace(make.probe("one device", operands, _COLLECTIVES[kind], regions), known=operands)


def _device_number(make: ProbeFactory) -> Iterator[Probe]:
    yield make.probe("one device", [], types=[TensorType((), make.element)])


def _random_bits(make: ProbeFactory) -> Iterator[Probe]:
    for algorithm, words, shape in (("THREE_FRY", 2, (3, 7)), ("PHILOX", 3, (67,))):
        state, named = make.noise(words), {"rng_algorithm": f"#stablehlo<rng_algorithm {algorithm}>"}
        probe = make.probe(
            algorithm, [state], named, types=[TensorType.of(state), TensorType(shape, make.element)]
        )
        yield replace(probe, is_open=True)  # the reference has XLA's variants, and the spec allows any


def _random_numbers(make: ProbeFactory) -> Iterator[Probe]:
    """Distributions with one value, which is all that can be judged."""
    name, bounds = ("NORMAL", (1, 0)) if make.element.kind == "float" else ("UNIFORM", (0, 1))
    operands = [*map(make.given, bounds), np.array([3, 7], np.int64)]
    named = {"rng_distribution": f"#stablehlo<rng_distribution {name}>"}
    probe = make.probe(name, operands, named, types=[TensorType((3, 7), make.element)])
    yield replace(probe, constants=frozenset([2]), known=(np.full((3, 7), operands[0]),))


PROBES = {
    **dict.fromkeys(("if", "case"), _branches),
    **dict.fromkeys(("func.call", "composite"), _call),
    **dict.fromkeys(_COLLECTIVES, _collective),
    **dict.fromkeys(("partition_id", "replica_id"), _device_number),
    "while": _loop,
    "rng_bit_generator": _random_bits,
    "rng": _random_numbers,
}
