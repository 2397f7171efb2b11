"""Donated arguments and unusual layouts, which change where a program's data lies and never its result."""

from dataclasses import replace

from xladiff.fuzz.generator.sample import Sample
from xladiff.ir import ALIAS, DONOR, LAYOUT, Value
from xladiff.ops import Rng

_SHARE_DONATING = 0.25
_SHARE_WITH_LAYOUTS = 0.2


def with_donation_and_layouts(rng: Rng, sample: Sample) -> Sample:
    main, has_layouts = sample.graph.main, rng.chance(_SHARE_WITH_LAYOUTS)
    arguments = [_layout(rng, value) if has_layouts else {} for value in main.arguments]
    results = [_layout(rng, value) if has_layouts else {} for value in main.returns]
    # The results that no donated argument is aliased to yet. A program that does not donate has none.
    unclaimed = rng.shuffled(range(len(results))) if rng.chance(_SHARE_DONATING) else []
    for at in rng.shuffled(range(len(arguments))):
        # As in jax, an argument is donated only where a result can take its buffer.
        fitting = [index for index in unclaimed if main.returns[index].type == main.arguments[at].type]
        if fitting:
            unclaimed.remove(fitting[0])
            results[fitting[0]] = dict(arguments[at])
            arguments[at] |= {ALIAS: f"{fitting[0]} : i32"} if rng.chance(0.7) else {DONOR: "true"}
    if not any(arguments + results):
        return sample
    return replace(sample, graph=sample.graph.with_signature(arguments, results))


def _layout(rng: Rng, value: Value) -> dict[str, str]:
    rank = len(value.type.shape)
    if rank < 2 or value.type.element.bits < 8 or rng.chance(0.4):
        return {}
    return {LAYOUT: f'"{{{",".join(map(str, rng.shuffled(range(rank))))}}}"'}
