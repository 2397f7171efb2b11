"""Verifying one kernel in one choice of types: the planned trials, for as long as the budget lasts."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from xladiff.base import Element, Unsupported
from xladiff.kernels.failures.shrinker import shrunk
from xladiff.kernels.libraries import open_library
from xladiff.kernels.results import ConfigRun, KernelFailure, KernelRun, plain_config
from xladiff.kernels.spec.inputs import SpelledInput
from xladiff.kernels.spec.specification import CONTIGUOUS_ONLY, KernelSpec, Types
from xladiff.kernels.trials.log import TrialLog
from xladiff.kernels.trials.planner import PlannedTrial, Planner
from xladiff.kernels.trials.runner import TrialRunner
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome
from xladiff.kernels.trials.values import FAMILIES, GIVEN, INTEGERS, SPARSE
from xladiff.oracle import Freedoms

DEFAULT_SECONDS = 10.0
# With the default budget, the essential trials go on for up to this long.
_SECONDS_FOR_ESSENTIALS, _SECONDS_FOR_ESSENTIALS_AT_ONE_SIZE = 30.0, 18.0
# No one trial at sizes of the planner's choosing gets more than this share of the time.
_SHARE_OF_A_TRIAL = 0.25
# After this many failures of a kind, no further trial is made.
_MOST_FAILURES = {OutcomeKind.WRONG_FORM: 1, OutcomeKind.RAISES: 4, OutcomeKind.CRASH: 3, OutcomeKind.HANG: 2}
# Trials also stop after this many, if all of them had a wrong lowering or all could not be tried.
_MOST_WRONG_LOWERINGS, _MOST_NOT_TRIED = 3, 8


@dataclass
class _ConfigState:
    """The outcomes of one config so far, with one failing trial of each kind."""

    outcomes: list[tuple[KernelTrial, TrialOutcome]] = field(default_factory=list)
    failing: dict[OutcomeKind, tuple[KernelTrial, TrialOutcome]] = field(default_factory=dict)
    # A freedom that explains the wrong results so far. Trials go on with it, to see if it explains all.
    assumed: Freedoms = frozenset()
    is_over: bool = False  # whether further trials could tell nothing new

    def add(self, trial: KernelTrial, outcome: TrialOutcome) -> None:
        self.outcomes.append((trial, outcome))
        kind, counts = outcome.kind, Counter(each.kind for _, each in self.outcomes)
        if kind is OutcomeKind.WRONG:
            earlier = self.failing[kind][1].explained_by if kind in self.failing else outcome.explained_by
            causes = tuple(each for each in outcome.explained_by if each in earlier)
            self.failing[kind] = trial, replace(outcome, explained_by=causes)
            self.assumed, self.is_over = frozenset(causes[:1]), not causes
        elif kind.is_failure:
            self.failing.setdefault(kind, (trial, outcome))
            self.is_over = counts[kind] >= _MOST_FAILURES.get(kind, math.inf)
        elif kind is OutcomeKind.WRONG_LOWERING:
            self.is_over = counts[kind] == len(self.outcomes) >= _MOST_WRONG_LOWERINGS
        elif kind is OutcomeKind.NOT_TRIED:
            applicable = len(self.outcomes) - counts[OutcomeKind.POINTLESS]
            self.is_over = counts[kind] == applicable >= _MOST_NOT_TRIED


class KernelVerifier:
    def __init__(self, spec: KernelSpec, types: Types, log: TrialLog, repeated: KernelTrial | None) -> None:
        """`repeated` is one trial of an earlier report, which then takes the place of the plan."""
        self._spec, self._types, self._repeated = spec, types, repeated
        library = open_library(spec.library, spec.device)
        self.runner = TrialRunner(spec, library, log)
        has_layouts = library.controls_memory and CONTIGUOUS_ONLY not in spec.allow
        self.planner = Planner(spec, types, has_layouts, library.profile.is_accelerator)
        self._seconds = (spec.seconds or DEFAULT_SECONDS) * math.sqrt(len(spec.configs))
        self._left_out = 0

    def run(self) -> KernelRun:
        started, spec, library = time.monotonic(), self._spec, self.runner.library
        run = KernelRun(
            spec.name, self._types, spec.op, platform=library.platform, device=library.device_name
        )
        if reason := library.why_unsupported(self._elements()):
            return run.stopped_by(Unsupported(reason))
        numbers = [self._repeated.config] if self._repeated else range(len(spec.configs))
        states = {number: _ConfigState() for number in numbers}
        for trial, seconds in self._trials():
            for number, state in states.items():
                if not state.is_over and not self.runner.is_device_lost:
                    self._try(replace(trial, config=number), state, seconds)
            # This is asked again, since only a call shows whether the kernel runs in an interpreter.
            if reason := library.why_unsupported(self._elements()):
                return run.stopped_by(Unsupported(reason))
            if self.runner.is_device_lost or all(state.is_over for state in states.values()):
                self._left_out = 0
                break
        configs = tuple(self._concluded(number, state) for number, state in states.items())
        return replace(run, configs=configs, seconds=time.monotonic() - started, left_out=self._left_out)

    def _try(self, trial: KernelTrial, state: _ConfigState, seconds: float) -> None:
        outcome = self.runner.attempt(trial, state.assumed, seconds)
        state.add(trial, outcome)
        if not outcome.explained_by or self._repeated:
            return
        # Small sums of small integers are exact in any type, so a failure there is no loss of precision.
        for family in (SPARSE, INTEGERS):
            if not state.is_over:
                exact = replace(trial, values=family, only="")
                state.add(exact, self.runner.attempt(exact, state.assumed))

    def extended(self, run: ConfigRun, trial: KernelTrial, outcome: TrialOutcome) -> ConfigRun:
        """The config's run with one more trial, which may be the first to fail."""
        if run.failures:
            return run
        state = _ConfigState(list(run.outcomes))
        state.add(trial, outcome)
        return self._concluded(run.number, state)

    def _elements(self) -> list[Element]:
        """The types that the user asked for. An example of wide integers may be narrowed without harm."""
        elements = list(self._types.values())
        for each in self._spec.inputs:
            element = each.element(self._types)
            if element is not None and (element.is_inexact or isinstance(each, SpelledInput)):
                elements.append(element)
        return elements

    def _trials(self) -> Iterator[tuple[KernelTrial, float]]:
        """Each trial with the seconds that it may take. The first is made however long it takes."""
        if self._repeated:
            yield self._repeated, math.inf
            return
        plan = self.planner.planned()
        yield plan[0].trial, math.inf
        for done, planned in enumerate(plan[1:], 1):
            budget = self._budget(planned)
            seconds = budget - self.runner.seconds
            if seconds <= 0:
                self._left_out = len(plan) - done
                return
            if planned.trial.sizes != self.planner.odd and not planned.is_asked_for:
                seconds = min(seconds, max(_SHARE_OF_A_TRIAL * budget, 1))
            yield planned.trial, seconds
        if self._spec.seconds:
            # Time that the user asked for goes to random trials, and there the compiles count too.
            deadline = time.monotonic() + self._seconds - self.runner.seconds
            for trial in self.planner.further():
                if (seconds := deadline - time.monotonic()) <= 0:
                    return
                yield trial, seconds

    def _budget(self, planned: PlannedTrial) -> float:
        """The seconds of all trials, after which this one is left out."""
        if self._spec.seconds or not planned.is_essential:
            return self._seconds
        least = _SECONDS_FOR_ESSENTIALS if self.planner.free_names else _SECONDS_FOR_ESSENTIALS_AT_ONE_SIZE
        return max(self._seconds, least)

    def _concluded(self, number: int, state: _ConfigState) -> ConfigRun:
        config = plain_config(self._spec.configs[number])
        failing = state.failing.values()
        failures = [KernelFailure(trial, outcome, trial, outcome, config) for trial, outcome in failing]
        if not self._repeated:
            seconds = max(self._seconds, DEFAULT_SECONDS / 2)
            failures = [shrunk(failure, self.runner, seconds) for failure in failures]
        run = ConfigRun(number, config, tuple(state.outcomes), tuple(failures))
        return run if failures else replace(run, doubt=self._doubt(run))

    def _doubt(self, run: ConfigRun) -> str:
        """Why a config without a failure does not pass. It is empty if it does."""
        if self.runner.is_device_lost:
            return "a device fault ended its trials"
        if wrong := [each.message for _, each in run.outcomes if each.kind is OutcomeKind.WRONG_LOWERING]:
            return wrong[0]
        if not run.passes or not (self._repeated or _has_ordinary_pass(run)):
            reasons = Counter(each.message for _, each in run.outcomes if each.message)
            which = "no trial with ordinary values and sizes" if run.passes else "no trial"
            return f"{which} proved anything" + (f": {reasons.most_common(1)[0][0]}" if reasons else "")
        return "" if self._repeated or self._spec.seconds else self._untried_size(run)

    def _untried_size(self, run: ConfigRun) -> str:
        """Which size that the user listed was never run, and why. It is empty if all were."""
        ran = [trial.sizes for trial, outcome in run.outcomes if outcome.digests]
        for name, size in self.planner.listed_sizes():
            if all(sizes[name] != size for sizes in ran):
                skipped = (each.message for trial, each in run.outcomes if trial.sizes[name] == size)
                reason = next(filter(None, skipped), "the time ran out; give more seconds")
                return f"{name}={size} was not tried: {reason}"
        return ""


def _has_ordinary_pass(run: ConfigRun) -> bool:
    """Whether a trial of ordinary values and sizes passed. Zeros, ones and tiny sizes prove nothing."""
    largest = max(math.prod(trial.sizes.values()) for trial, _ in run.outcomes)
    for trial, _ in run.passes:
        is_ordinary = FAMILIES[trial.values].is_generic or trial.values in (GIVEN, "tiny")
        if is_ordinary and math.prod(trial.sizes.values()) >= min(largest, 64):
            return True
    return False
