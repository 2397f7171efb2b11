"""Verifying one kernel in one choice of types: the planned trials, for as long as the budget lasts."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from xladiff.base.values.types import Element
from xladiff.kernels.failures.shrinker import as_found, shrunk
from xladiff.kernels.libraries import open_library
from xladiff.kernels.results import ConfigRun, KernelRun, plain_config
from xladiff.kernels.spec.inputs import ExampleInput, SpelledInput
from xladiff.kernels.spec.specification import CONTIGUOUS_ONLY, KernelSpec, Types
from xladiff.kernels.trials.planner import PlannedTrial, Planner
from xladiff.kernels.trials.runner import TrialRunner, Watcher
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome
from xladiff.kernels.trials.values import FAMILIES, GIVEN, INTEGERS, SPARSE
from xladiff.model.verdict import Status
from xladiff.oracle.kernels.freedoms import KernelFreedom

DEFAULT_SECONDS = 10.0
# With the default budget, the essential trials go on for up to this long.
_SECONDS_FOR_ESSENTIALS, _SECONDS_FOR_ESSENTIALS_AT_ONE_SIZE = 30.0, 18.0
# No one trial at sizes of the planner's choosing gets more than this share of the time.
_SHARE_OF_A_TRIAL = 0.25
# After this many failures of a kind, no further trial is made.
_ENOUGH = {OutcomeKind.WRONG_FORM: 1, OutcomeKind.RAISES: 4, OutcomeKind.CRASH: 3, OutcomeKind.HANG: 2}
_MOST_NOT_TRIED = 8


@dataclass
class _ConfigState:
    outcomes: list[tuple[KernelTrial, TrialOutcome]] = field(default_factory=list)
    failing: dict[OutcomeKind, tuple[KernelTrial, TrialOutcome]] = field(default_factory=dict)
    # A freedom that explains the wrong results so far. Trials go on with it, to see if it explains all.
    assumed: frozenset[KernelFreedom] = frozenset()
    is_over: bool = False

    def add(self, trial: KernelTrial, outcome: TrialOutcome) -> None:
        self.outcomes.append((trial, outcome))
        kind, counts = outcome.kind, Counter(each.kind for _, each in self.outcomes)
        if kind is OutcomeKind.WRONG:
            earlier = self.failing[kind][1].explained_by if kind in self.failing else outcome.explained_by
            left = tuple(each for each in outcome.explained_by if each in earlier)
            self.failing[kind] = trial, replace(outcome, explained_by=left)
            self.assumed, self.is_over = frozenset(left[:1]), not left
        elif kind.is_failure:
            self.failing.setdefault(kind, (trial, outcome))
            self.is_over = counts[kind] >= _ENOUGH.get(kind, math.inf)
        elif kind is OutcomeKind.WRONG_LOWERING:
            self.is_over = counts[kind] == len(self.outcomes) >= 3
        elif kind is OutcomeKind.NOT_TRIED:
            self.is_over = (
                counts[kind] == len(self.outcomes) - counts[OutcomeKind.POINTLESS] >= _MOST_NOT_TRIED
            )


class KernelVerifier:
    def __init__(self, spec: KernelSpec, types: Types, watcher: Watcher) -> None:
        self.spec, self.types = spec, types
        self.runner = TrialRunner(spec, open_library(spec.library, spec.device), watcher)
        library = self.runner.library
        has_layouts = library.controls_memory and CONTIGUOUS_ONLY not in spec.allow
        self.planner = Planner(spec, types, has_layouts, library.platform != "cpu")
        self._seconds = (spec.seconds or DEFAULT_SECONDS) * math.sqrt(len(spec.configs))
        self._left_out = 0

    def run(self, only: KernelTrial | None = None) -> KernelRun:
        """`only` is a trial to repeat, in place of the plan."""
        started, spec, library = time.monotonic(), self.spec, self.runner.library
        run = KernelRun(spec.name, self.types, spec.op, platform=library.platform, device=library.device_name)
        if obstacle := library.obstacle(list(self._elements())):
            return replace(run, obstacle=(Status.UNSUPPORTED, obstacle, ""))
        states = {at: _ConfigState() for at in range(len(spec.configs)) if only is None or at == only.config}
        for trial, seconds in self._trials() if only is None else [(only, math.inf)]:
            for at, state in states.items():
                if not state.is_over and not self.runner.is_device_lost:
                    self._try(replace(trial, config=at), state, seconds, only is not None)
            if self.runner.is_device_lost or all(state.is_over for state in states.values()):
                self._left_out = 0
                break
        # A kernel may import Triton only when it is called.
        if obstacle := library.obstacle(list(self._elements())):
            return replace(run, obstacle=(Status.UNSUPPORTED, obstacle, ""))
        configs = tuple(self._concluded(at, state, only is not None) for at, state in states.items())
        return replace(run, configs=configs, seconds=time.monotonic() - started, left_out=self._left_out)

    def _try(self, trial: KernelTrial, state: _ConfigState, seconds: float, is_repeat: bool) -> None:
        """Small sums of small integers are exact in any type, so a failure there is no loss of precision."""
        outcome = self.runner.attempt(trial, state.assumed, seconds)
        state.add(trial, outcome)
        for family in (SPARSE, INTEGERS) if outcome.explained_by and not is_repeat else ():
            if not state.is_over:
                exact = replace(trial, values=family, only="")
                state.add(exact, self.runner.attempt(exact, state.assumed))

    def extended(self, run: ConfigRun, trial: KernelTrial, outcome: TrialOutcome) -> ConfigRun:
        """With one more trial, which may be the first to fail."""
        if run.failures:
            return run
        state = _ConfigState(list(run.outcomes))
        state.add(trial, outcome)
        return self._concluded(run.number, state, is_repeat=False)

    def _elements(self) -> Iterator[Element]:
        yield from self.types.values()
        for each in self.spec.inputs:
            if isinstance(each, SpelledInput) and not isinstance(each.spelling.element, str):
                yield each.spelling.element
            elif isinstance(each, ExampleInput) and each.type.element.is_inexact:
                yield each.type.element

    def _trials(self) -> Iterator[tuple[KernelTrial, float]]:
        """Each with the seconds that are left for it. The first is always made."""
        plan = self.planner.planned()
        yield plan[0].trial, math.inf
        for done, planned in enumerate(plan[1:], 1):
            left = (limit := self._limit(planned)) - self.runner.seconds
            if left <= 0:
                self._left_out = len(plan) - done
                return
            is_chosen = planned.trial.sizes != self.planner.odd and not planned.is_asked_for
            yield planned.trial, min(left, max(_SHARE_OF_A_TRIAL * limit, 1)) if is_chosen else left
        # Time that the user asked for goes to random trials, and there the compiles count too.
        deadline = time.monotonic() + self._seconds - self.runner.seconds
        for trial in self.planner.further() if self.spec.seconds else ():
            if (left := deadline - time.monotonic()) <= 0:
                return
            yield trial, left

    def _limit(self, planned: PlannedTrial) -> float:
        if self.spec.seconds or not planned.is_essential:
            return self._seconds
        has_sizes = self.planner.has_free_sizes
        return max(
            self._seconds, _SECONDS_FOR_ESSENTIALS if has_sizes else _SECONDS_FOR_ESSENTIALS_AT_ONE_SIZE
        )

    def _concluded(self, at: int, state: _ConfigState, is_repeat: bool) -> ConfigRun:
        config, seconds = plain_config(self.spec.configs[at]), max(self._seconds, DEFAULT_SECONDS / 2)
        failures = [as_found(trial, outcome, config) for trial, outcome in state.failing.values()]
        failures = failures if is_repeat else [shrunk(each, self.runner, seconds) for each in failures]
        run = ConfigRun(at, config, tuple(state.outcomes), tuple(failures))
        if run.failures:
            return run
        doubt = "a device fault ended its trials" if self.runner.is_device_lost else _doubt(run, is_repeat)
        return replace(run, doubt=doubt or ("" if is_repeat or self.spec.seconds else self._untried(run)))

    def _untried(self, run: ConfigRun) -> str:
        """A size that the user listed was asked about. Only their own budget excuses leaving it out."""
        ran = [trial.sizes for trial, outcome in run.outcomes if outcome.digests]
        for name, size in self.planner.listed_sizes():
            if all(sizes[name] != size for sizes in ran):
                skipped = (each.message for trial, each in run.outcomes if trial.sizes[name] == size)
                reason = next(filter(None, skipped), "the time ran out; give more seconds")
                return f"{name}={size} was not tried: {reason}"
        return ""


def _doubt(run: ConfigRun, is_repeat: bool) -> str:
    """Zeros, ones and sizes of 1 can pass where every ordinary trial is too blunt, and are no proof."""
    if wrong := [each.message for _, each in run.outcomes if each.kind is OutcomeKind.WRONG_LOWERING]:
        return wrong[0]
    largest = max((math.prod(trial.sizes.values()) for trial, _ in run.outcomes), default=1)
    if any(
        is_repeat
        or (
            (FAMILIES[trial.values].is_generic or trial.values in (GIVEN, "tiny"))
            and math.prod(trial.sizes.values()) >= min(largest, 64)
        )
        for trial, _ in run.passes
    ):
        return ""
    reasons = Counter(each.message for _, each in run.outcomes if each.message and not each.kind.is_failure)
    which = "no trial with ordinary values and sizes" if run.passes else "no trial"
    return f"{which} proved anything" + "".join(f": {reason}" for reason, _ in reasons.most_common(1))
