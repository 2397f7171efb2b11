"""Whether rounding explains how two programs differ. It runs in a worker.

Each output must lie near to the precise value of its own program, and the precise value of one program must
lie as near to that of the other as its rounding allows. Without the last, a missing sum would pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xladiff.base.compare.tolerance import Rounding
from xladiff.base.values.types import Array
from xladiff.checking.assessing import graph_of
from xladiff.model.program import Program
from xladiff.oracle import Assessment, Envelope, FloatModel

Side = tuple[Program, Sequence[Array], FloatModel]
_GRAVITY = {Rounding.WITHIN: 0, Rounding.UNKNOWN: 1, Rounding.BEYOND: 2}


@dataclass(frozen=True)
class PairAssessment:
    first: Assessment
    second: Assessment
    gap: Assessment  # between the two precise values

    @staticmethod
    def unknown(reason: str) -> "PairAssessment":
        return PairAssessment(*[Assessment(Rounding.UNKNOWN, reason=reason)] * 3)

    @property
    def with_gap(self) -> Assessment:
        """Of the first outputs, as an answer to the second program."""
        worst = max(self.first, self.gap, key=lambda each: (_GRAVITY[each.rounding], each.ratio))
        if not (self.first.beyond and self.gap.beyond):
            return replace(worst, beyond=(), unknown=())
        return replace(
            worst,
            beyond=tuple(a | b for a, b in zip(self.first.beyond, self.gap.beyond, strict=True)),
            unknown=tuple(a | b for a, b in zip(self.first.unknown, self.gap.unknown, strict=True)),
            rounds=tuple(
                a or b
                for a, b in zip(self.first.rounds, self.second.rounds or self.first.rounds, strict=True)
            ),
        )


def assess_pair(
    sides: Sequence[Side], inputs: Sequence[Array], asked: Sequence[bool], max_steps: int | None
) -> PairAssessment:
    envelopes = [Envelope(graph_of(program), inputs, max_steps) for program, _, _ in sides]

    def judged(side: int, outputs: Sequence[Array]) -> Assessment:
        chosen = [array if is_asked else None for array, is_asked in zip(outputs, asked, strict=True)]
        return envelopes[side].judge(chosen, sides[side][2])

    def gap_for(side: int) -> Assessment:
        return judged(side, envelopes[1 - side].precise(sides[1 - side][2]))

    first, second, gap = judged(0, sides[0][1]), judged(1, sides[1][1]), gap_for(0)
    return PairAssessment(first, second, gap if gap.rounding is Rounding.WITHIN else _either(gap, gap_for(1)))


def _either(one: Assessment, other: Assessment) -> Assessment:
    """For each output, what the program that rounds it more coarsely says."""
    best = min(one, other, key=lambda each: (_GRAVITY[each.rounding], each.ratio))
    if not (one.beyond and other.beyond):
        return best
    masks = [
        min(pair, key=lambda masks: (int(masks[0].sum()), int(masks[1].sum())))
        for pair in zip(*(zip(each.beyond, each.unknown, strict=True) for each in (one, other)), strict=True)
    ]
    beyond, unknown = zip(*masks, strict=True)
    if any(mask.any() for mask in beyond):
        return replace(best, beyond=beyond, unknown=unknown)
    rounding = Rounding.UNKNOWN if any(mask.any() for mask in unknown) else Rounding.WITHIN
    return replace(best, rounding=rounding, ratio=min(best.ratio, 1), beyond=beyond, unknown=unknown)
