"""New programs, in each mode."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from xladiff.base import BadInput, did_you_mean
from xladiff.fuzz.generator.exact import draft_exact
from xladiff.fuzz.generator.floats import FLOAT_KINDS, draft_float
from xladiff.fuzz.generator.op_weights import EXACT_KINDS
from xladiff.fuzz.generator.placement import with_donation_and_layouts
from xladiff.fuzz.generator.sample import Mode, Sample, Steering
from xladiff.fuzz.generator.sharded import SHARDED_KINDS, draft_sharded
from xladiff.ops import Rejected, Rng

_KINDS = {Mode.EXACT: EXACT_KINDS, Mode.FLOAT: FLOAT_KINDS, Mode.SHARDED: SHARDED_KINDS}
_MOST_DRAFTS = 200


def generate(seed: int, index: int, steering: Steering, mode: Mode, draw: int = 0) -> Sample:
    """Program number `index` of a campaign. Each `draw` gives another program for that index."""
    rng = Rng("generate", mode, seed, index, draw)
    drafters: dict[Mode, Callable[[Rng, Steering], Sample]] = {
        Mode.EXACT: draft_exact,
        Mode.FLOAT: partial(draft_float, seed=seed, index=index),
        Mode.SHARDED: draft_sharded,
    }
    for _ in range(_MOST_DRAFTS):
        with suppress(Rejected), np.errstate(all="ignore"):
            sample = drafters[mode](rng, steering)
            if steering.is_followed_by(sample.graph):
                return sample if mode is Mode.SHARDED else with_donation_and_layouts(rng, sample)
    wanted = ", ".join(sorted(steering.ops) + sorted(map(str, steering.elements)))
    raise BadInput(f"found no program with {wanted}", "steer towards other ops or types, or try another mode")


def kinds_named(names: Iterable[str], modes: Sequence[Mode]) -> frozenset[str]:
    """The ops that a user means, with or without their dialect. Every mode must have one of them."""
    known = {kind.rpartition(".")[2]: kind for mode in modes for kind in sorted(_KINDS[mode])}
    bare = [name.lower().rpartition(".")[2] for name in names]
    for name in bare:
        if name not in known:
            others = [f"--mode {mode} has it" for mode in Mode if {name, f"chlo.{name}"} & _KINDS[mode]]
            raise BadInput(f"the generator has no op {name!r}", next(iter(others), did_you_mean(name, known)))
    kinds = frozenset(known[name] for name in bare)
    for mode in modes:
        if kinds and kinds.isdisjoint(_KINDS[mode]):
            raise BadInput(f"--mode {mode} has none of the ops {', '.join(sorted(kinds))}")
    return kinds
