"""Variants of a given program.

The program is replayed op by op with a few changes. An op that is not exact, changed or as it was,
gives way to fresh data, so that the rest of a real model can still be used.
"""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from xladiff.base.values.types import Array
from xladiff.fuzz.generator.builder import Draft, ProgramBuilder
from xladiff.fuzz.generator.finishing import finish, obeys, unused
from xladiff.fuzz.generator.sample import UNSTEERED, Mode, Sample, Steering
from xladiff.fuzz.generator.sharded import draw_mesh, sharded
from xladiff.fuzz.generator.style import draw_style
from xladiff.fuzz.generator.table import TABLE
from xladiff.ir.editing import instantiated, uses
from xladiff.ir.graph import Block, Graph, Op, Value
from xladiff.ir.printing import to_text
from xladiff.ops.registry import definition
from xladiff.ops.sampling.operands import fit, partner
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.sampler import Rejected

_DRAFTS = 12
_MOST_ELEMENTS = 1 << 22


def mutate(
    graph: Graph,
    inputs: Sequence[Array],
    seed: int,
    index: int,
    steering: Steering = UNSTEERED,
    mode: Mode = Mode.EXACT,
) -> Sample | None:
    values = [*graph.main.arguments, *(result for op in graph.walk() for result in op.results)]
    if not graph.main.ops or any(value.type.size > _MOST_ELEMENTS for value in values):
        return None
    rng = Rng("mutate", seed, index)
    for _ in range(_DRAFTS):
        with suppress(Rejected), np.errstate(all="ignore"):
            sample = _draft(rng, graph, inputs, steering, mode)
            if obeys(sample, steering) and _differs(sample, graph, inputs):
                return sharded(rng, sample, draw_mesh(rng)) if mode is Mode.SHARDED else sample
    return None


def _differs(sample: Sample, graph: Graph, inputs: Sequence[Array]) -> bool:
    if [array.tobytes() for array in sample.inputs] != [array.tobytes() for array in inputs]:
        return True
    return to_text(sample.graph) != to_text(graph)


def _draft(rng: Rng, graph: Graph, inputs: Sequence[Array], steering: Steering, mode: Mode) -> Sample:
    main, style = graph.main, draw_style(rng, TABLE, steering)
    largest = max((result.type.size for op in main.ops for result in op.results), default=0)
    reals = (-2, 2) if mode is Mode.FLOAT else None
    style = dataclasses.replace(style, most_elements=max(style.most_elements, 2 * largest), reals=reals)
    b = ProgramBuilder(Draft(rng, style, functions=dict(graph.functions)))
    renewal = rng.choice((0, 0.3, 1))
    renamed = {
        value: _input(b, value, None if rng.chance(renewal) else array)
        for value, array in zip(main.arguments, inputs, strict=True)
    }
    changed = {rng.choice(main.ops) for _ in range(rng.between(1, 3))}
    kept = [result for op in main.ops for result in _replay(b, op, renamed, is_changed=op in changed)]
    if all(b.producers[result].kind == "constant" for result in kept):
        raise Rejected
    grafts = [value for _ in range(rng.between(0, 3)) for value in b.grow()]
    returns = [renamed[value] for value in main.returns]
    loose_ends = [value for value in unused(b, kept + grafts) if value not in returns]
    return finish(
        b,
        returns + [value for value in loose_ends if value not in b.producers or b.producers[value].operands],
    )


def _input(b: ProgramBuilder, like: Value, array: Array | None) -> Value:
    """An argument that holds the array if it is fit to compute with, and else fresh data."""
    if array is not None:
        with suppress(Rejected):
            b.draft.exactness.has_loose_zero(array)
            b.pool.append(b.argument(array))
            return b.pool[-1]
    b.pool.append(b.argument(b.varied(like.type)))
    return b.pool[-1]


def _replay(b: ProgramBuilder, original: Op, renamed: dict[Value, Value], *, is_changed: bool) -> list[Value]:
    """The results of the op, or none if fresh data took their place."""
    used = tuple(dict.fromkeys(uses(original)))
    (op,), _ = instantiated(Block(used, (original,), ()), [renamed[value] for value in used])
    results = b.attempt(partial(b.rng.choice(_CHANGES), b, op)) if is_changed and op.results else []
    results = results or b.attempt(partial(b.add, op))
    b.pool += results
    standing = results or [_input(b, value, None) for value in original.results]
    renamed.update(zip(original.results, standing, strict=True))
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
    return b.add(dataclasses.replace(op, operands=tuple(operands)))


def _replace(b: ProgramBuilder, op: Op) -> Sequence[Value]:
    """Put another op of the same family in its place."""
    families = [row.family for row in TABLE if row.kind == op.kind and row.weight]
    if not families or not op.operands:
        raise Rejected
    made = b.grow(b.rng.choice([row for row in TABLE if row.family in families]), op.operands[0])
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


_CHANGES = (_rewire, _replace, _graft)
