"""New programs."""

from contextlib import suppress
from functools import partial

import numpy as np

from xladiff.errors import BadInput
from xladiff.fuzz.generator.builder import Builder, Draft
from xladiff.fuzz.generator.copying import live_ops, reads
from xladiff.fuzz.generator.dice import Dice
from xladiff.fuzz.generator.exactness import Rejected
from xladiff.fuzz.generator.finishing import check_steering, finish, obeys, unused
from xladiff.fuzz.generator.sample import UNSTEERED, Sample, Steering
from xladiff.fuzz.generator.style import draw_style
from xladiff.fuzz.generator.table import TABLE
from xladiff.graph.ir import Op, Value

_DRAFTS = 200
_ROUNDS = 8
_TRIES_IN_A_ROUND = 3
_UNFUSED = frozenset({"convolution", "dot", "dot_general", "dynamic_update_slice"})


def generate(seed: int, index: int, steering: Steering = UNSTEERED) -> Sample:
    check_steering(steering)
    dice = Dice("generate", seed, index)
    for _ in range(_DRAFTS):
        with suppress(Rejected), np.errstate(all="ignore"):
            sample = _draft(dice, steering)
            if obeys(sample, steering):
                return sample
    wanted = ", ".join(sorted(steering.ops) + sorted(map(str, steering.elements)))
    raise BadInput(f"found no exact program with {wanted}", "steer towards other ops or types")


def _draft(dice: Dice, steering: Steering) -> Sample:
    b = Builder(Draft(dice, draw_style(dice, TABLE, steering)))
    budget, most_outputs = dice.between(16, 34), dice.choice((1, 1, 1, 1, 2, 2, 3))
    made: list[Value] = []
    outputs: list[Value] = []
    for _ in range(_ROUNDS):
        made += [value for _ in range(_TRIES_IN_A_ROUND) for value in b.grow()]
        outputs, cost = _richest(b, unused(b, made), most_outputs)
        if cost >= budget:
            break
    outputs = [_with_loose_ends(b, output, [x for x in unused(b, made) if x not in outputs]) for output in outputs]
    # A value that outlives its readers keeps a compiler from reusing its buffer, or should.
    if outputs and dice.chance(0.25):
        operands = [value for op in live_ops(b.ops, outputs) for value in op.operands[:1]]
        outputs += [dice.choice(operands)] if operands else []
    return finish(b, outputs)


def _richest(b: Builder, candidates: list[Value], count: int) -> tuple[list[Value], int]:
    """The values that depend on the most ops, and the cost of those. Each output takes a kernel to compile."""
    cones: dict[Value, set[Op]] = {}
    for op in b.ops:
        cone = {op}.union(*(cones.get(value, ()) for value in reads(op)))
        cones.update(dict.fromkeys(op.results, cone))
    chosen = sorted(candidates, key=lambda value: -len(cones.get(value, ())))[:count]
    return chosen, sum(map(_cost, set().union(*(cones.get(value, ()) for value in chosen))))


def _cost(op: Op) -> int:
    """An op that is not fused takes as long to compile as several that are."""
    return (4 if op.regions or op.kind in _UNFUSED else 1) + sum(
        _cost(inner) for region in op.regions for inner in region.ops
    )


def _with_loose_ends(b: Builder, output: Value, loose_ends: list[Value]) -> Value:
    """Fold in other results of the same type, which then cost no output of their own."""
    kind = "add" if output.type.element.is_inexact or b.dice.chance(0.4) else "xor"
    for value in [value for value in loose_ends if value.type == output.type][-2:]:
        (output,) = b.attempt(partial(b.emit, kind, [output, value])) or [output]
    return output
