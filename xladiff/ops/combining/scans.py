"""`chlo.scan` as jax emits it for a GPU: a cumulative sum, whose terms may be grouped in any way."""

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ir.attributes import flag, integer
from xladiff.ir.graph import Op
from xladiff.ops.combining.accumulation import MONOIDS, Groups, combine
from xladiff.ops.combining.windows import prefixes
from xladiff.ops.precision import alike
from xladiff.ops.step import Rule, Step


def is_cumulative(op: Op) -> bool:
    body = op.regions[0]
    return (
        flag(op, "is_associative")
        and len(body.arguments) == 2
        and len(body.ops) == 1
        and body.ops[0].kind in MONOIDS
        and set(body.ops[0].operands) == set(body.arguments)
        and body.returns == body.ops[0].results * 2
    )


def _cumulative(step: Step, x: Array, initial: Array) -> list[Array]:
    axis, backwards = integer(step.op, "dimension"), flag(step.op, "is_reverse")
    terms = alike([np.expand_dims(initial, axis), x])
    whole = prefixes(np.concatenate(terms[::-1] if backwards else terms, axis), axis, backwards)

    def part(places: slice | int) -> Groups:
        peak, chosen = whole.peak, (slice(None),) * axis + (places, ...)
        assert peak is not None
        return Groups(
            lambda ufunc, of: whole.totals(ufunc, of)[chosen],
            np.asarray(whole.count)[chosen],
            whole.samples,
            lambda: peak()[chosen],
        )

    places: list[slice | int] = [slice(-1), 0] if backwards else [slice(1, None), -1]
    kind, element = step.op.regions[0].ops[0].kind, step.op.results[0].type.element
    return [combine(step, kind, part(each), element, at) for at, each in enumerate(places)]


RULES: dict[str, Rule] = {"chlo.scan": _cumulative}
