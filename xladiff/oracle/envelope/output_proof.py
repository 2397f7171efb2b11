"""How much the envelope proves of one output that lies within it."""

from dataclasses import dataclass, field

import numpy as np

from xladiff.base import Array
from xladiff.ops import spacing, widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import distance
from xladiff.oracle.envelope.spread import Spread


@dataclass(frozen=True)
class OutputProof:
    ratio: float = 0.0  # its largest error over its limit
    sharpness: float = 0.0  # the relative error that would have shown in a typical element
    blunt: Array | None = field(default=None, repr=False)  # the elements in which a bug could hide, if any
    is_precise: bool = False  # whether it equals the precise value to within one ULP
    is_close: bool = False  # whether its own error is as small as a sharp envelope would demand
    is_reproduced: bool = False  # whether an evaluation that is known to be lawful gives this very output
    is_one_sided: bool = False  # whether nearly all its errors go one way, unlike those of rounding
    samples: tuple[Array, ...] = field(default=(), repr=False)  # a few elements from each noisy run

    @property
    def is_sharp(self) -> bool:
        return self.blunt is None and not self.is_one_sided

    def unproved(self, other: "OutputProof") -> Array | bool:
        """The elements in which this output and `other` may differ by a bug, though both are within."""
        if self.is_reproduced and other.is_reproduced:
            return False
        if any(proof.is_one_sided and not proof.is_reproduced for proof in (self, other)):
            return True
        for truth, run in ((self, other), (other, self)):
            if (truth.is_precise or truth.is_sharp) and run.is_reproduced and run.is_close:
                return False
        masks = [proof.blunt for proof in (self, other) if proof.blunt is not None]
        return np.logical_or.reduce(masks) if masks else False


def proof_of(spread: Spread, found: Array, ratio: float, sharpness: float) -> OutputProof:
    samples = tuple(spread.samples)
    if not spread.element.is_inexact or not spread.rounds:
        return OutputProof(ratio, sharpness, samples=samples)
    precise, blunt = spread.precise, spread.blunt(sharpness)
    is_biased = spread.is_biased(found)
    if blunt is None and not is_biased:
        return OutputProof(ratio, sharpness, samples=samples)
    errors, sizes = distance(found, precise), np.abs(widen(precise))
    is_finite = np.isfinite(sizes)
    return OutputProof(
        ratio,
        sharpness,
        blunt,
        is_precise=bool((errors <= spacing(widen(precise), spread.element)).all()),
        is_close=bool(
            np.linalg.norm(errors) <= CALIBRATION.sharp_error * np.linalg.norm(sizes[is_finite])
            and not (errors > spread.tolerable_errors()).any()
        ),
        is_reproduced=any(not distance(found, run).any() for run in spread.strict),
        is_one_sided=is_biased,
        samples=samples,
    )
