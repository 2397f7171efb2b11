"""Variants of a given program.

The program is replayed op by op with a few changes. Where an op is not exact, its results
are replaced by fresh data, so that the rest of a real model can still be used.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from xladiff.base import Array, identical
from xladiff.fuzz.generator.builder import ProgramBuilder
from xladiff.fuzz.generator.op_weights import EXACT_CHOICES
from xladiff.fuzz.generator.sample import Mode, Sample, Steering
from xladiff.fuzz.generator.sharded import draw_mesh, with_shardings
from xladiff.fuzz.generator.style import draw_style
from xladiff.ir import Block, Op, Value, instantiated, uses
from xladiff.model import Testcase
from xladiff.ops import Rejected, Rng, definition, fit, partner

_DRAFTS = 12
_MOST_ELEMENTS = 1 << 22


def mutate(parent: Testcase, seed: int, index: int, steering: Steering, mode: Mode) -> Sample | None:
    """A variant of the parent, or None if it is too large or no draft of it was usable."""
    values = [*parent.main.arguments, *(result for op in parent.graph.walk() for result in op.results)]
    if not parent.main.ops or any(value.type.size > _MOST_ELEMENTS for value in values):
        return None
    rng = Rng("mutate", seed, index)
    for _ in range(_DRAFTS):
        with suppress(Rejected), np.errstate(all="ignore"):
            sample = _draft(rng, parent, steering, mode)
            is_new = not identical(sample.inputs, parent.inputs) or sample.text != parent.text
            if is_new and steering.is_followed_by(sample.graph):
                return with_shardings(rng, sample, draw_mesh(rng)) if mode is Mode.SHARDED else sample
    return None


def _draft(rng: Rng, parent: Testcase, steering: Steering, mode: Mode) -> Sample:
    main, style = parent.main, draw_style(rng, EXACT_CHOICES, steering)
    largest = max((result.type.size for op in main.ops for result in op.results), default=0)
    reals = (-2, 2) if mode is Mode.FLOAT else None
    b = ProgramBuilder(rng, replace(style, most_elements=max(style.most_elements, 2 * largest), reals=reals))
    b.functions.update(parent.graph.functions)
    share_of_new_inputs = rng.choice((0, 0.3, 1))
    renamed = {
        value: _input(b, value, None if rng.chance(share_of_new_inputs) else array)
        for value, array in zip(main.arguments, parent.inputs, strict=True)
    }
    changed = {rng.choice(main.ops) for _ in range(rng.between(1, 3))}
    kept = [result for op in main.ops for result in _replay(b, op, renamed, is_changed=op in changed)]
    if all(b.producers[result].kind == "constant" for result in kept):
        raise Rejected
    added = [value for _ in range(rng.between(0, 3)) for value in b.grow()]
    returns = [renamed[value] for value in main.returns]
    unused = [value for value in b.unused(kept + added) if value not in returns]
    return b.finish(returns + [x for x in unused if x not in b.producers or b.producers[x].operands])


def _input(b: ProgramBuilder, like: Value, array: Array | None) -> Value:
    """A new argument. It holds the array if exact arithmetic can start from that, and else fresh data."""
    if array is None or not b.exactness.accepts(array):
        array = b.varied(like.type)
    b.pool.append(b.argument(array))
    return b.pool[-1]


def _replay(b: ProgramBuilder, original: Op, renamed: dict[Value, Value], *, is_changed: bool) -> list[Value]:
    """Add the op, and note its results in `renamed`. Returns them, or none if fresh data took their place."""
    used = tuple(dict.fromkeys(uses(original)))
    (op,), _ = instantiated(Block(used, (original,), ()), [renamed[value] for value in used])
    results = b.attempt(partial(b.rng.choice(_CHANGES), b, op)) if is_changed and op.results else []
    results = results or b.attempt(partial(b.add, op))
    b.pool += results
    stand_ins = results or [_input(b, value, None) for value in original.results]
    renamed.update(zip(original.results, stand_ins, strict=True))
    return [result for result in results if result in b.producers]


def _rewire(b: ProgramBuilder, op: Op) -> Sequence[Value]:
    """Swap two operands, or replace one. The operands of a dynamic form state shapes, and must stay."""
    operands = list(op.operands)
    if not operands or definition(op).static_form:
        raise Rejected
    at, other = (b.rng.between(0, len(operands) - 1) for _ in range(2))
    if at != other and operands[at].type == operands[other].type:
        operands[at], operands[other] = operands[other], operands[at]
    else:
        operands[at] = partner(b, operands[at])
    return b.add(replace(op, operands=tuple(operands)))


def _substitute(b: ProgramBuilder, op: Op) -> Sequence[Value]:
    """Put another op of the same family in its place."""
    families = [choice.family for choice in EXACT_CHOICES if choice.kind == op.kind and choice.weight]
    if not families or not op.operands:
        raise Rejected
    relatives = [choice for choice in EXACT_CHOICES if choice.family in families]
    made = b.grow(b.rng.choice(relatives), op.operands[0])
    if len(made) < len(op.results):
        raise Rejected
    return [fit(b, new, old.type) for new, old in zip(made, op.results, strict=False)]


def _graft(b: ProgramBuilder, op: Op) -> Sequence[Value]:
    """Put new ops between the op and its readers."""
    if op.kind == "constant":
        raise Rejected
    first, *rest = b.add(op)
    latest = first
    for _ in range(b.rng.between(1, 3)):
        latest = (b.grow(operand=latest) or [latest])[-1]
    return [fit(b, latest, first.type), *rest]


_CHANGES = (_rewire, _substitute, _graft)
