"""How long a kernel's calls take, and how much of that is compilation."""

import math

from xladiff.kernels.trials.trial import KernelTrial

# A first call that takes longer than this may have compiled, which a second call tells.
_LEAST_COMPILE_SECONDS = 0.03
_LAUNCH_SECONDS = 1e-3


class CallTimes:
    def __init__(self) -> None:
        self.total_compile_seconds = 0.0
        self._compile_seconds: dict[str, float] = {}  # by `_variant`
        self._quickest: dict[float, float] = {}  # the seconds of a call, by the cost of its reference
        self._needless_second_calls = 0

    def compile_seconds(self, trial: KernelTrial) -> float:
        return self._compile_seconds.get(_variant(trial), 0.0)

    def needs_second_call(self, trial: KernelTrial, first: float) -> bool:
        """Whether to time a second call. Such calls soon stop for a slow kernel that never compiles."""
        return self._may_have_compiled(trial, first) and self._needless_second_calls < 2

    def note(self, trial: KernelTrial, cost: float, calls: list[float]) -> None:
        """Learn from the seconds that each call of one trial took."""
        first, last, compiling = calls[0], calls[-1], 0.0
        if len(calls) > 1 and self._may_have_compiled(trial, first):
            compiling = max(first - last, 0)
            if last > first / 2:
                self._needless_second_calls += 1
            else:
                self._needless_second_calls -= len(self._compile_seconds) + 2
        self.total_compile_seconds += compiling
        self._compile_seconds.setdefault(_variant(trial), compiling)
        self._quickest[cost] = min(last, self._quickest.get(cost, math.inf))

    def expected_seconds(self, cost: float) -> float:
        """How long a call takes on a CPU, if its time grows with the cost of the reference."""
        least_comparable = min(cost, max(self._quickest, default=0)) / 4
        estimates = [
            max(seconds - _LAUNCH_SECONDS, 0) * max(cost / max(known, 1), 1)
            for known, seconds in self._quickest.items()
            if known >= least_comparable
        ]
        return min(estimates, default=0)

    def _may_have_compiled(self, trial: KernelTrial, seconds: float) -> bool:
        return _variant(trial) not in self._compile_seconds and seconds > _LEAST_COMPILE_SECONDS


def _variant(trial: KernelTrial) -> str:
    """The settings of a trial for which a kernel may be compiled anew."""
    return str(KernelTrial(trial.sizes, trial.types, layout=trial.layout, config=trial.config))
