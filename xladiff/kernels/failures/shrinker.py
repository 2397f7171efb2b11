"""Shrinks a failing trial to the smallest sizes and plainest values that fail in the same way."""

import bisect
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from xladiff.kernels.failures.conditions import conditions_of_memory, conditions_of_sizes
from xladiff.kernels.failures.probe import FailureProbe
from xladiff.kernels.libraries.layouts import CONTIGUOUS, LAYOUTS
from xladiff.kernels.results import KernelFailure
from xladiff.kernels.trials.runner import TrialRunner
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, array_names
from xladiff.kernels.trials.values import (
    FAMILIES,
    GIVEN,
    INTEGERS,
    MASKED,
    NORMAL,
    ONES,
    POSITIVE,
    SPARSE,
    UNUSED,
)

_REPEATS_TO_CONFIRM, _REPEATS_OF_INTERMITTENT = 4, 16


def shrunk(failure: KernelFailure, runner: TrialRunner, seconds: float) -> KernelFailure:
    """The failure at its smallest and plainest, with the conditions that it was seen to need."""
    return _Shrinker(failure, FailureProbe(runner, failure.outcome, seconds)).run()


class _Shrinker:
    def __init__(self, failure: KernelFailure, probe: FailureProbe) -> None:
        self._failure, self._probe, self._spec = failure, probe, probe.runner.spec
        self._trial, self._outcome = failure.trial, failure.outcome
        self._conditions: list[str] = []

    def run(self) -> KernelFailure:
        probe, is_intermittent = self._probe, self._is_intermittent()
        is_wrong = probe.kind is OutcomeKind.WRONG
        if is_intermittent:
            self._conditions.append("only in some of the calls with the same inputs")
        self._trial = replace(self._trial, repeats=_REPEATS_OF_INTERMITTENT if is_intermittent else 1)
        self._plainest_layout()
        large = self._plainest_values_and_sizes()
        if is_wrong and not is_intermittent:
            self._conditions += conditions_of_memory(probe, self._trial)
        # A loss of precision grows with the sizes, and has no threshold that would mean anything.
        if not is_intermittent and not probe.explained_by:
            self._conditions += conditions_of_sizes(probe, self._trial, large)
        # The probes took shortcuts in judging, so the trial is judged again in full before it is reported.
        if is_wrong and not is_intermittent and not probe.runner.is_device_lost:
            self._outcome = probe.runner.attempt(self._trial)
            if self._outcome.kind is not probe.kind:
                return self._failure
        outcome = replace(self._outcome, explained_by=probe.explained_by, is_intermittent=is_intermittent)
        return replace(self._failure, trial=self._trial, outcome=outcome, conditions=tuple(self._conditions))

    def _is_intermittent(self) -> bool:
        if self._outcome.is_intermittent or self._probe.kind is not OutcomeKind.WRONG:
            return self._outcome.is_intermittent
        again = self._probe.fails(replace(self._trial, repeats=_REPEATS_TO_CONFIRM))
        return again is False or self._probe.last.is_intermittent

    def _adopt(self, **changes: Any) -> bool | None:
        """Go on from the trial with these changes, if that fails too. Returns what the probe said."""
        trial = replace(self._trial, **changes)
        if trial == self._trial:
            return True
        if fails := self._probe.fails(trial):
            self._trial, self._outcome = trial, self._probe.last
        return fails

    def _adopt_first(self, setting: str, values: Iterable[str]) -> None:
        for value in values:
            if self._adopt(**{setting: value}):
                return

    def _plainest_layout(self) -> None:
        if self._adopt(layout=CONTIGUOUS, layout_of="") is not False:
            return
        names = array_names(self._spec)
        if len(names) > 1 and not self._trial.layout_of:
            self._adopt_first("layout_of", names)
        which = f" ({self._trial.layout_of})" if self._trial.layout_of else ""
        self._conditions.append(f"only with {LAYOUTS[self._trial.layout]}{which}")

    def _plainest_values_and_sizes(self) -> KernelTrial:
        """Returns the failing trial as it was before its sizes were shrunk."""
        probe, is_ordinary = self._probe, False
        if probe.kind is not OutcomeKind.WRONG:
            self._adopt(values=NORMAL, only="")
        elif self._spec.grad or not all(each.keeps_values for each in self._spec.inputs):
            is_ordinary = self._fails_with_ordinary_values()
        # Small integers are exact, so with them the search cannot stray from a bug to a loss of precision.
        if is_ordinary and not probe.explained_by:
            self._adopt(values=INTEGERS)
        large = self._trial
        self._smallest_sizes()
        if is_ordinary:
            for family in (SPARSE if probe.explained_by else ONES, INTEGERS):
                if self._adopt(values=family) and not probe.explained_by:
                    self._smallest_sizes()
                    break
        return large

    def _fails_with_ordinary_values(self) -> bool:
        """Whether normal values fail too, at the large sizes. If not, that becomes a condition."""
        probe, values, names = self._probe, self._trial.values, self._spec.arguments.names
        if values in (INTEGERS, SPARSE) and probe.fails(replace(self._trial, values=NORMAL, only="")):
            return True
        if (fails := self._adopt(values=NORMAL, only="")) is not False:
            return bool(fails)
        if probe.explained_by and values not in (POSITIVE, GIVEN) and not self._adopt(values=POSITIVE):
            probe.explained_by = ()  # narrow arithmetic would show with ordinary values too
        if len(names) > 1 and not self._trial.only and values != GIVEN:
            self._adopt_first("only", names[:4])
        if not probe.explained_by:
            condition = f"only with {FAMILIES[values].description}"
            if self._trial.only and len(names) > 1:
                condition += f" {'of' if values in (UNUSED, MASKED) else 'in'} {self._trial.only}"
            self._conditions.append(condition)
        return False

    def _smallest_sizes(self) -> None:
        """Each size is shrunk twice, since a smaller one may let an earlier one shrink further."""
        for name in 2 * sorted(self._trial.sizes, key=lambda name: -self._trial.sizes[name]):
            self._smallest(name)

    def _smallest(self, name: str) -> None:
        """Failures come and go with the size, so the search climbs by doubling before it bisects."""
        values = self._spec.sizes[name].values

        def adopt(at: int) -> bool | None:
            return self._adopt(sizes=self._trial.sizes | {name: values[at]})

        failing, passing = bisect.bisect_left(values, self._trial.sizes[name]), -1
        for at in (0, 1, *(2**power for power in range(1, failing.bit_length()))):
            if at >= failing or adopt(at):
                failing = min(at, failing)
                break
            passing = at
        # A tile's edge is the likeliest threshold, and lies just below a size that was tried.
        middle = failing - 1
        while failing - passing > 1:
            failing, passing = (middle, passing) if adopt(middle) else (failing, middle)
            middle = (passing + failing) // 2
