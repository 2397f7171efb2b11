"""From a failing trial to the smallest sizes and plainest values that fail alike, and to when it fails."""

import bisect
import time
from collections.abc import Iterator
from dataclasses import replace

from xladiff.base.errors import BadInput
from xladiff.kernels.attempts import TrialRunner
from xladiff.kernels.libraries.layouts import CONTIGUOUS, LAYOUTS
from xladiff.kernels.trial import KernelTrial, OutcomeKind, TrialOutcome
from xladiff.kernels.values import FAMILIES, INTEGERS, MASKED, NORMAL, ONES, SPARSE, UNUSED

_TILES = (2, 4, 8, 16, 32, 64, 128, 256)
_REPEATS_OF_INTERMITTENT = 16
# A crash costs a new process, and a hang the whole timeout.
_MOST_FATAL = {OutcomeKind.CRASH: 2, OutcomeKind.HANG: 0}
# With the kernel's compiles, shrinking may take this many times its budget.
_WITH_COMPILES = 4


class FailureShrinker:
    def __init__(
        self, runner: TrialRunner, trial: KernelTrial, outcome: TrialOutcome, seconds: float
    ) -> None:
        self._runner, self._first = runner, trial
        self.trial, self.outcome = trial, outcome
        self.explained_by = outcome.explained_by  # the freedoms that would explain every failure so far
        self.is_intermittent = outcome.is_intermittent
        self._until = runner.seconds + seconds
        self._deadline = time.monotonic() + _WITH_COMPILES * seconds
        self._fatal_left = _MOST_FATAL.get(outcome.kind, 1)
        self.conditions: list[str] = []

    def run(self) -> None:
        if self.outcome.kind is OutcomeKind.WRONG and not self.is_intermittent:
            self.is_intermittent = self._fails(replace(self.trial, repeats=self.trial.repeats + 1)) is False
        if self.is_intermittent:
            self.conditions.append("only in some of the calls with the same inputs")
        self.trial = replace(self.trial, repeats=_REPEATS_OF_INTERMITTENT if self.is_intermittent else 1)
        self._first = self.trial
        self._plainest_layout()
        self._plainest_values(NORMAL)
        self._test_explanation()
        self._smallest_sizes()
        self._test_explanation()
        if self.outcome.kind is OutcomeKind.WRONG:
            self.conditions += self._conditions_of_values()
        if self._plainest_values(ONES, INTEGERS):
            self._smallest_sizes()
        # A loss of precision grows with the sizes, and has no threshold that would mean anything.
        if not self.is_intermittent and not self.explained_by:
            self.conditions += filter(None, map(self._condition_of_size, self.trial.sizes))

    def _fails(self, trial: KernelTrial) -> bool | None:
        """None if that is not known."""
        left = self._until - self._runner.seconds
        is_over = left < 0 or time.monotonic() > self._deadline or self._runner.is_device_lost
        if is_over or self._fatal_left <= 0 or not self._runner.spec.admits(trial.sizes):
            return None
        try:
            self._found = found = self._runner.attempt(trial, seconds=left)
        except BadInput:
            return None
        self._fatal_left -= found.kind in _MOST_FATAL
        if found.kind is not self.outcome.kind:
            return False if found.kind is OutcomeKind.PASSED else None
        if found.explained_by and not self.explained_by:
            return None
        self.explained_by = tuple(each for each in self.explained_by if each in found.explained_by)
        return True

    def _adopt(self, trial: KernelTrial) -> bool | None:
        if trial == self.trial:
            return True
        if fails := self._fails(trial):
            self.trial, self.outcome = trial, self._found
        return fails

    def _plainest_layout(self) -> None:
        if self._adopt(replace(self.trial, layout=CONTIGUOUS)) is False:
            self.conditions.append(f"only with {LAYOUTS[self.trial.layout]}")

    def _plainest_values(self, *families: str) -> bool:
        return any(self._adopt(replace(self.trial, values=family, only="")) for family in families)

    def _test_explanation(self) -> None:
        """Small sums of small integers are exact in any type, so a failure there is no loss of precision."""
        for family in (INTEGERS, SPARSE):
            trial = replace(self.trial, values=family, only="")
            if self.explained_by and self._fails(trial) and not self.explained_by:
                self.trial, self.outcome = trial, self._found

    def _smallest_sizes(self) -> None:
        """Twice, since a smaller size may let an earlier one shrink further."""
        for name in 2 * sorted(self.trial.sizes, key=lambda name: -self.trial.sizes[name]):
            self._smallest(name)

    def _smallest(self, name: str) -> None:
        """Failures come and go with the size, so it climbs by doubling before it bisects."""
        values = self._runner.spec.sizes[name].values
        current, passing = bisect.bisect_left(values, self.trial.sizes[name]), -1
        for at in (0, 1, *(2**power for power in range(1, current.bit_length()))):
            if at >= current or self._adopt(self.trial.at(name, values[at])):
                current = min(at, current)
                break
            passing = at
        # A tile's edge is the likeliest threshold, and lies just below a size that was tried.
        middle = current - 1
        while current - passing > 1:
            if self._adopt(self.trial.at(name, values[middle])):
                current = middle
            else:
                passing = middle
            middle = (passing + current) // 2

    def _conditions_of_values(self) -> Iterator[str]:
        trial, inputs = self.trial, self._runner.spec.inputs
        if trial.values != NORMAL and self._fails(replace(trial, values=NORMAL, only="")) is False:
            for each in inputs if len(inputs) > 1 and not trial.only else ():
                if self._adopt(replace(trial, only=each.name)):
                    break
            preposition = "of" if trial.values in (UNUSED, MASKED) else "in"
            place = f" {preposition} {self.trial.only}" if self.trial.only and len(inputs) > 1 else ""
            yield f"only with {FAMILIES[trial.values].description}{place}"
        if self._runner.spec.grad and self._fails(replace(self.trial, upstream=ONES)) is False:
            yield "only when the upstream gradient is not all ones"
        if self._runner.library.controls_memory and not self.is_intermittent:
            if self._fails(replace(self.trial, allocated="zeros")) is False:
                yield "only with NaN in the memory that it allocates, so it uses what it never wrote"
            elif trial.layout == CONTIGUOUS and self._fails(replace(self.trial, around="zeros")) is False:
                yield "only with NaN around its inputs, so it reads out of bounds"

    def _condition_of_size(self, name: str) -> str:
        """Each is a pattern that further trials bore out, and no proof."""
        size, domain = self.trial.sizes[name], self._runner.spec.sizes[name]
        at = bisect.bisect_left(domain.values, size)

        def fails_at(other: int) -> bool | None:
            # The first failure's other sizes are larger, so a pass there is less likely to be luck.
            first = replace(self._first, layout=self.trial.layout).at(name, other)
            if other == size or (fails := self._fails(self.trial.at(name, other))):
                return True
            return self._fails(first) or fails

        def odd_multiple(tile: int) -> int:
            return (-(-max(size, 3 * tile * (tile < 64)) // tile) | 1) * tile

        if len(domain.values) == 1:
            return ""
        if not domain.is_stated or len(domain.values) > 8:
            later = [domain.nearest(wanted) for wanted in (size + 1, 2 * size + 1, 67, 2 * size + 67)]
            if all(fails_at(other) is False for other in later if other != size):
                is_periodic = size > 1 and fails_at(2 * size) and fails_at(3 * size)
                return f"only when {name} is {'a multiple of ' * bool(is_periodic)}{size:,}"
        has_threshold = at > 0 and size > 2 and fails_at(domain.values[at - 1]) is False
        threshold = f"at least {size:,}" if has_threshold else ""
        tiles = [tile for tile in _TILES if size % tile and odd_multiple(tile) in domain.values]
        if tiles and fails_at(odd_multiple(tiles[-1])) is False:
            tile = tiles.pop()
            while tiles and fails_at(odd_multiple(tiles[-1])) is False:
                tile = tiles.pop()
            if fails_at(domain.nearest(size + 4 * tile)):
                return f"only when {name} is no multiple of {tile}" + f", and {threshold}" * has_threshold
        return f"only when {name} is {threshold}" * has_threshold
