"""New programs."""

from contextlib import suppress

import numpy as np

from xladiff.errors import BadInput
from xladiff.fuzz.generator.builder import Builder, Draft
from xladiff.fuzz.generator.dice import Dice
from xladiff.fuzz.generator.exactness import Rejected
from xladiff.fuzz.generator.finishing import check_steering, finish, obeys, unused
from xladiff.fuzz.generator.sample import UNSTEERED, Sample, Steering
from xladiff.fuzz.generator.style import draw_style
from xladiff.fuzz.generator.table import TABLE
from xladiff.graph.ir import Value

_DRAFTS = 200
_TRIES = 30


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
    length = dice.between(12, 24)
    made: list[Value] = []
    for _ in range(_TRIES):
        made += b.grow()
        if _count_ops(b) >= length:
            break
    outputs = unused(b, made)
    # A value that outlives its readers keeps a compiler from reusing its buffer, or should.
    if made and dice.chance(0.35):
        outputs.append(dice.choice(made + b.draft.arguments[:1]))
    return finish(b, outputs)


def _count_ops(b: Builder) -> int:
    return len(b.ops) + sum(1 for op in b.ops for region in op.regions for _ in region.walk())
