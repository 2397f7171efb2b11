"""The fewest freedoms that explain a kernel's outputs, or those that it would have to ask for."""

from collections.abc import Sequence

import numpy as np

from xladiff.base.compare.tolerance import Rounding
from xladiff.base.values.types import Array
from xladiff.ops.precision import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.kernels.freedoms import ON_REQUEST, KernelFreedom
from xladiff.oracle.kernels.kernel_envelope import KernelAssessment, KernelEnvelope

Freedoms = frozenset[KernelFreedom]


def may_pass(look: KernelAssessment) -> bool:
    is_near = not look.bias and look.assessment.ratio <= CALIBRATION.first_look_ratio
    return is_near or look.rounding is Rounding.UNKNOWN


class FreedomSearch:
    """A judgement that fails costs ten first looks, so those say which freedoms are worth one."""

    def __init__(
        self, envelope: KernelEnvelope, outputs: Sequence[Array], is_generic: bool, permitted: Freedoms
    ) -> None:
        self._envelope, self._outputs, self._is_generic = envelope, outputs, is_generic
        self._permitted = envelope.applicable(permitted)
        self._looks: dict[Freedoms, KernelAssessment] = {}

    def look(self, freedoms: Freedoms) -> KernelAssessment:
        if (freedoms := self._envelope.applicable(freedoms)) not in self._looks:
            self._looks[freedoms] = self._judge(freedoms, is_first_look=True)
        return self._looks[freedoms]

    def _judge(self, freedoms: Freedoms, is_first_look: bool = False) -> KernelAssessment:
        judge = self._envelope.judge
        return judge(self._outputs, freedoms, is_generic=self._is_generic, is_first_look=is_first_look)

    def fewest(self, needed: Freedoms) -> tuple[Freedoms, KernelAssessment]:
        """With those that are known to be needed. Outputs are beyond only if they are with every freedom."""
        needed = self._envelope.applicable(needed)
        if self.look(needed).rounding is not Rounding.BEYOND and self.look(needed).assessment.ratio <= 1:
            return needed, self.look(needed)
        if may_pass(self.look(needed)) and (found := self._judge(needed)).assessment.ratio <= 1:
            return needed, found
        likeliest = self._envelope.applicable(needed | {KernelFreedom.NARROW_FACTORS}) & self._permitted
        if likeliest > needed and self.look(likeliest).rounding is Rounding.WITHIN:
            return likeliest, self.look(likeliest)
        for most in (CALIBRATION.first_look_ratio, 1) if may_pass(self.look(self._permitted)) else ():
            fewer = self._permitted
            for each in reversed(KernelFreedom):
                rest = fewer - {each}
                if (
                    needed < rest < fewer
                    and not self.look(rest).bias
                    and self.look(rest).assessment.ratio <= most
                ):
                    fewer = rest
            if fewer != self._permitted and (found := self._judge(fewer)).assessment.ratio <= 1:
                return fewer, found
        return self._permitted, self._judge(self._permitted)

    def causes(self, wrong: KernelAssessment) -> tuple[KernelFreedom, ...]:
        """The freedoms on request that would each explain a result that is beyond."""
        if np.isnan(widen(wrong.found[wrong.assessment.output][wrong.assessment.index])):
            return ()
        unlikely = {
            KernelFreedom.TF32: self._envelope.narrow is not None,
            KernelFreedom.TRUNCATION: not wrong.leans_to_zero,
        }
        # In 16 bits, any error that shows at all is as large as these freedoms make.
        least = 0 if self._envelope.narrow or wrong.bias else CALIBRATION.least_ratio_of_cause
        candidates = self._envelope.applicable(ON_REQUEST) - self._permitted
        looks = {
            each: self.look(self._permitted | {each})
            for each in ON_REQUEST
            if each in candidates and not unlikely.get(each)
        }
        # An envelope in which a sum may stall covers anything, so there the error itself must be modest.
        is_modest = wrong.typical_error <= CALIBRATION.largest_error_of_cause
        return tuple(
            each
            for each, look in looks.items()
            if may_pass(look) and look.assessment.ratio >= least and (is_modest or not look.is_wide)
        )
