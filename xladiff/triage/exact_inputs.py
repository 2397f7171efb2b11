"""A testcase with values on which no float op rounds, so that a difference that stays is a fault."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xladiff.graph.testcase import Testcase
from xladiff.reference.precision import widen
from xladiff.values.generated import generate_inputs
from xladiff.values.types import Array, TensorType

_TAME_SEEDS = (0, 3, 6)  # those that give small whole numbers


def tame_variants(testcase: Testcase) -> Iterator[Testcase]:
    """With small whole numbers for its inputs, and then for its constants too."""
    yield from _with_tame_inputs(testcase)
    wild = [op for op in testcase.main.ops if op.literal is not None and _is_wild(op.literal)]
    for seed in _TAME_SEEDS[:2] if wild else ():
        tame = dict(zip(wild, generate_inputs(tuple(op.result.type for op in wild), seed), strict=True))
        ops = [replace(op, literal=tame[op]) if op in tame else op for op in testcase.main.ops]
        calm = testcase.rebuilt(ops, testcase.main.returns, {})
        yield next(_with_tame_inputs(calm), calm)


def _is_wild(constant: Array) -> bool:
    values = widen(constant)
    return bool((np.isfinite(values) & ((np.abs(values) > 1000) | (values.real % 1 != 0))).any())


def _with_tame_inputs(testcase: Testcase) -> Iterator[Testcase]:
    """All of them, and all but the indices and masks, which may be the trigger."""
    types = tuple(map(TensorType.of, testcase.inputs))
    for seed in _TAME_SEEDS if types else ():
        tame = generate_inputs(types, seed)
        positive = tuple(
            np.maximum(np.abs(x), np.ones_like(x)).astype(x.dtype) if x.dtype.kind != "c" else x for x in tame
        )
        steering = [
            not type.element.is_inexact and (type.size <= 8 or type.element.bits == 1) for type in types
        ]
        kept = tuple(
            old if keep else new for old, new, keep in zip(testcase.inputs, tame, steering, strict=True)
        )
        yield replace(testcase, inputs=positive if seed == _TAME_SEEDS[-1] else tame)
        if any(steering) and not all(steering):
            yield replace(testcase, inputs=kept)
