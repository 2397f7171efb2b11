"""New programs, in each mode."""

from collections.abc import Iterable

from xladiff.base.errors import BadInput, did_you_mean
from xladiff.fuzz.generator.boundary import with_donation_and_layouts
from xladiff.fuzz.generator.exact import draft_exact
from xladiff.fuzz.generator.finishing import first_that_obeys
from xladiff.fuzz.generator.floats import FLOAT_KINDS, draft_float
from xladiff.fuzz.generator.sample import UNSTEERED, Mode, Sample, Steering
from xladiff.fuzz.generator.sharded import SHARDED_KINDS, draft_sharded
from xladiff.fuzz.generator.table import OP_KINDS
from xladiff.ops.sampling.rng import Rng

_KINDS = {Mode.EXACT: OP_KINDS, Mode.FLOAT: FLOAT_KINDS, Mode.SHARDED: SHARDED_KINDS}


def generate(
    seed: int, index: int, steering: Steering = UNSTEERED, mode: Mode = Mode.EXACT, draw: int = 0
) -> Sample:
    """Each `draw` is another program for the same place in the campaign."""
    rng = Rng("generate", mode, seed, index, draw)
    if mode is Mode.SHARDED:
        return first_that_obeys(lambda: draft_sharded(rng, steering), steering)
    if mode is Mode.FLOAT:
        sample = first_that_obeys(lambda: draft_float(rng, steering, seed, index), steering)
    else:
        sample = first_that_obeys(lambda: draft_exact(rng, steering), steering)
    return with_donation_and_layouts(rng, sample)


def kinds_named(names: Iterable[str], modes: Iterable[Mode]) -> frozenset[str]:
    """The ops that a user means, with or without their dialect. Every mode must have one of them."""
    modes = list(modes)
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
