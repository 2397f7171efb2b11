"""Programs that have exactly one right answer."""

import math
from functools import partial

from xladiff.fuzz.generator.builder import Draft, ProgramBuilder
from xladiff.fuzz.generator.finishing import finish, unused
from xladiff.fuzz.generator.sample import Sample, Steering
from xladiff.fuzz.generator.style import draw_style
from xladiff.fuzz.generator.table import TABLE
from xladiff.ir.editing import uses
from xladiff.ir.graph import Op, Value
from xladiff.ops.sampling.rng import Rng

_TRIES = 28
# A kernel takes as long to compile as a dozen ops within one, so long programs that fuse whole are cheap.
_SHARE_OF_ONE_KERNEL = 0.6
_COSTS = {row.kind: row.cost for row in TABLE}


def draft_exact(rng: Rng, steering: Steering) -> Sample:
    if rng.chance(_SHARE_OF_ONE_KERNEL):
        b = ProgramBuilder(Draft(rng, draw_style(rng, TABLE, steering, fusing=True)))
        made, chosen = _grow(b, budget=rng.between(20, 34), most_outputs=1)
        return finish(b, [_with_loose_ends(b, x, [y for y in unused(b, made) if y is not x]) for x in chosen])
    b = ProgramBuilder(Draft(rng, draw_style(rng, TABLE, steering)))
    made, chosen = _grow(b, budget=rng.between(12, 22), most_outputs=rng.choice((1, 1, 1, 1, 1, 2, 2)))
    loose_ends = [value for value in unused(b, made) if value not in chosen]
    outputs = [_with_loose_ends(b, value, loose_ends) for value in chosen[:1]] + chosen[1:]
    # A value that outlives its readers keeps a compiler from reusing its buffer, or should.
    if rng.chance(0.2):
        operands = [value for op in b.block((), outputs).ops for value in op.operands[:1]]
        outputs += [rng.choice(operands)] if operands else []
    return finish(b, outputs)


def _grow(b: ProgramBuilder, budget: float, most_outputs: int) -> tuple[list[Value], list[Value]]:
    """All results, and the few that depend on the most ops. Each output is one more kernel to compile."""
    made: list[Value] = []
    chosen: list[Value] = []
    cones: dict[Value, set[Op]] = {}
    for _ in range(_TRIES):
        known = len(b.ops)
        made += b.grow()
        for op in b.ops[known:]:
            cones.update(dict.fromkeys(op.results, {op}.union(*(cones.get(x, ()) for x in uses(op)))))
        chosen = sorted(unused(b, made), key=lambda value: -len(cones.get(value, ())))[:most_outputs]
        ops = set().union(*(cones.get(value, ()) for value in chosen))
        if len(made) > 2 and math.fsum(map(_cost, ops)) >= budget:
            break
    return made, chosen


def _cost(op: Op) -> float:
    inner = math.fsum(_cost(each) for region in op.regions for each in region.ops)
    return inner + _COSTS.get(op.kind, 1) * (1.5 if op.results[0].type.size > 1000 else 1)


def _with_loose_ends(b: ProgramBuilder, output: Value, loose_ends: list[Value]) -> Value:
    """Fold in other results of the same type, which then cost no output of their own."""
    kind = "add" if output.type.element.is_inexact or b.rng.chance(0.4) else "xor"
    for value in [value for value in loose_ends if value.type == output.type and _is_cheap(b, value)][-2:]:
        (output,) = b.attempt(partial(b.emit, kind, [output, value])) or [output]
    return output


def _is_cheap(b: ProgramBuilder, value: Value) -> bool:
    return value not in b.producers or _cost(b.producers[value]) <= 3
