"""Programs that have exactly one right answer."""

import math
from functools import partial

from xladiff.fuzz.generator.builder import ProgramBuilder
from xladiff.fuzz.generator.op_weights import EXACT_CHOICES
from xladiff.fuzz.generator.sample import Sample, Steering
from xladiff.fuzz.generator.style import draw_style
from xladiff.ir import Op, Value, uses
from xladiff.ops import Rng

_TRIES = 28
# A kernel takes as long to compile as a dozen ops within one, so long programs that fuse whole are cheap.
_SHARE_OF_ONE_KERNEL = 0.6
_COSTS = {choice.kind: choice.cost for choice in EXACT_CHOICES}


def draft_exact(rng: Rng, steering: Steering) -> Sample:
    is_one_kernel = rng.chance(_SHARE_OF_ONE_KERNEL)
    b = ProgramBuilder(rng, draw_style(rng, EXACT_CHOICES, steering, fusing=is_one_kernel))
    if is_one_kernel:
        return b.finish(_grow_outputs(b, budget=rng.between(20, 34), count=1))
    outputs = _grow_outputs(b, budget=rng.between(12, 22), count=rng.choice((1, 1, 1, 1, 1, 2, 2)))
    # Returning an intermediate value tests that the compiler does not reuse its buffer.
    if rng.chance(0.2):
        operands = [value for op in b.block((), outputs).ops for value in op.operands[:1]]
        outputs += [rng.choice(operands)] if operands else []
    return b.finish(outputs)


def _grow_outputs(b: ProgramBuilder, budget: float, count: int) -> list[Value]:
    """Add ops until the outputs cost `budget` to compile. The outputs are the results that need most ops."""
    made: list[Value] = []
    outputs: list[Value] = []
    ops_behind: dict[Value, set[Op]] = {}
    for _ in range(_TRIES):
        first_new = len(b.ops)
        made += b.grow()
        for op in b.ops[first_new:]:
            needed = {op}.union(*(ops_behind.get(x, ()) for x in uses(op)))
            ops_behind.update(dict.fromkeys(op.results, needed))
        outputs = sorted(b.unused(made), key=lambda value: -len(ops_behind.get(value, ())))[:count]
        live_ops = set().union(*(ops_behind.get(value, ()) for value in outputs))
        if len(made) > 2 and math.fsum(map(_cost, live_ops)) >= budget:
            break
    if outputs:
        outputs[0] = _folded_into(b, outputs[0], [value for value in b.unused(made) if value not in outputs])
    return outputs


def _cost(op: Op) -> float:
    of_regions = math.fsum(_cost(inner) for region in op.regions for inner in region.ops)
    return of_regions + _COSTS.get(op.kind, 1) * (1.5 if op.results[0].type.size > 1000 else 1)


def _folded_into(b: ProgramBuilder, output: Value, unused: list[Value]) -> Value:
    """Combine the output with other results of its type, since each output is one more kernel to compile."""
    kind = "add" if output.type.element.is_inexact or b.rng.chance(0.4) else "xor"
    cheap = [value for value in unused if value not in b.producers or _cost(b.producers[value]) <= 3]
    for value in [value for value in cheap if value.type == output.type][-2:]:
        (output,) = b.attempt(partial(b.emit, kind, [output, value])) or [output]
    return output
