"""Finding the fewest freedoms that explain a kernel's outputs, or the further ones that it would need."""

from collections.abc import Sequence

import numpy as np

from xladiff.base import Array, Rounding
from xladiff.ops import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.kernels.freedoms import ON_REQUEST, Freedoms, KernelFreedom
from xladiff.oracle.kernels.kernel_envelope import KernelAssessment, KernelEnvelope


class FreedomSearch:
    """A full judgement that fails costs as much as ten first looks, so first looks guide the search."""

    def __init__(
        self, envelope: KernelEnvelope, outputs: Sequence[Array], is_generic: bool, permitted: Freedoms
    ) -> None:
        self._envelope, self._outputs, self._is_generic = envelope, outputs, is_generic
        self._permitted = envelope.applicable(permitted)
        self._looks: dict[Freedoms, KernelAssessment] = {}

    def look(self, freedoms: Freedoms) -> KernelAssessment:
        """The first look at the outputs with these freedoms, which takes few noisy runs."""
        if (freedoms := self._envelope.applicable(freedoms)) not in self._looks:
            self._looks[freedoms] = self._judge(freedoms, is_first_look=True)
        return self._looks[freedoms]

    def _judge(self, freedoms: Freedoms, is_first_look: bool = False) -> KernelAssessment:
        return self._envelope.judge(self._outputs, freedoms, self._is_generic, is_first_look)

    def fewest(self, taken: Freedoms) -> tuple[Freedoms, KernelAssessment]:
        """The fewest freedoms, including those `taken`, with which the outputs pass, and that judgement.

        Outputs count as beyond rounding only if they fail with all permitted freedoms together.
        """
        taken = self._envelope.applicable(taken)
        first = self.look(taken)
        if first.rounding is not Rounding.BEYOND and first.ratio <= 1:
            return taken, first
        if first.may_pass and (found := self._judge(taken)).ratio <= 1:
            return taken, found
        likeliest = self._envelope.applicable(taken | {KernelFreedom.NARROW_FACTORS}) & self._permitted
        if likeliest > taken and self.look(likeliest).rounding is Rounding.WITHIN:
            return likeliest, self.look(likeliest)
        if self.look(self._permitted).may_pass:
            for most_ratio in (CALIBRATION.first_look_ratio, 1):
                fewer = self._without_needless(taken, most_ratio)
                if fewer != self._permitted and (found := self._judge(fewer)).ratio <= 1:
                    return fewer, found
        return self._permitted, self._judge(self._permitted)

    def _without_needless(self, taken: Freedoms, most_ratio: float) -> Freedoms:
        """The permitted freedoms without those that a first look does not need, dropping the laxest first."""
        kept = self._permitted
        for freedom in reversed(KernelFreedom):
            rest = kept - {freedom}
            if taken < rest < kept and not self.look(rest).bias and self.look(rest).ratio <= most_ratio:
                kept = rest
        return kept

    def causes(self, wrong: KernelAssessment) -> tuple[KernelFreedom, ...]:
        """The freedoms of `ON_REQUEST` that would each explain a result that is beyond rounding."""
        if np.isnan(widen(wrong.found[wrong.output][wrong.index])):
            return ()
        candidates = set(self._envelope.applicable(ON_REQUEST) - self._permitted)
        if self._envelope.narrow is not None:
            candidates.discard(KernelFreedom.TF32)
        if not wrong.leans_to_zero:
            candidates.discard(KernelFreedom.TRUNCATION)
        # In 16 bits, any error that shows at all is as large as these freedoms make.
        least = 0 if self._envelope.narrow or wrong.bias else CALIBRATION.least_ratio_of_cause
        # An envelope in which a sum may stall covers anything, so there the error itself must be modest.
        is_modest = wrong.typical_error <= CALIBRATION.largest_error_of_cause

        def explains(freedom: KernelFreedom) -> bool:
            look = self.look(self._permitted | {freedom})
            is_wide = (look.sharpness or 0) > CALIBRATION.largest_error_of_cause
            return look.may_pass and look.ratio >= least and (is_modest or not is_wide)

        return tuple(freedom for freedom in ON_REQUEST if freedom in candidates and explains(freedom))
