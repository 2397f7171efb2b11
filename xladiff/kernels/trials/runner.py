"""Running trials, each once. A watcher hears of every call, so that it can take over after a crash."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Protocol

from xladiff.backends.arithmetic import parse_arithmetic
from xladiff.backends.registry import BUILT_IN
from xladiff.base.blas_threads import one_blas_thread
from xladiff.base.errors import Unsupported
from xladiff.kernels.libraries.library import ArrayLibrary
from xladiff.kernels.spec.specification import KernelSpec
from xladiff.kernels.trials.calls import FailedCall, KernelOutputs, call_kernel
from xladiff.kernels.trials.judge import TrialJudge
from xladiff.kernels.trials.preparation import NoTrial, PreparedTrial, Preparer
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome
from xladiff.oracle.kernels.freedom_search import Freedoms
from xladiff.oracle.kernels.freedoms import ORDINARY, KernelFreedom

# A first call that takes longer may have compiled, which a second call tells.
_LEAST_COMPILE_SECONDS = 0.03
_LAUNCH_SECONDS = 1e-3
_SECONDS_PER_COST = 1e-7
_MOST_COST_TO_VALIDATE = 3e8


class Watcher(Protocol):
    survives_faults: bool  # whether the process is replaced after a device fault

    def recall(self, key: str) -> TrialOutcome | None: ...
    def calling(self, key: str) -> AbstractContextManager[None]: ...
    def record(self, key: str, outcome: TrialOutcome) -> None: ...


class InProcessWatcher:
    survives_faults = False

    def __init__(self) -> None:
        self._known: dict[str, TrialOutcome] = {}

    def recall(self, key: str) -> TrialOutcome | None:
        return self._known.get(key)

    def calling(self, key: str) -> AbstractContextManager[None]:
        return nullcontext()

    def record(self, key: str, outcome: TrialOutcome) -> None:
        self._known[key] = outcome


class TrialRunner:
    def __init__(self, spec: KernelSpec, library: ArrayLibrary, watcher: Watcher) -> None:
        self.spec, self.library, self.watcher = spec, library, watcher
        self._preparer = Preparer(spec, library)
        self.seconds = 0.0  # of all trials, beside the kernel's compiles
        self.is_device_lost = self._is_validated = False
        device = parse_arithmetic(library.platform if library.platform in BUILT_IN else "cpu")
        # TF32 is a freedom that a kernel must ask for, whatever the device does by default.
        self._model = replace(spec.reference.float_model(device), factor_digits=None)
        self._permitted = frozenset(each for each in KernelFreedom if each in ORDINARY or each in spec.allow)
        self._needed: dict[int, Freedoms] = {}
        self._last: tuple[str, PreparedTrial, TrialJudge] | None = None
        self._counted: set[str] = set()
        self._compiled: dict[str, float] = {}  # the seconds that it took, by sizes, layout and config
        self._calls_without_compile, self._compile_seconds = 0, 0.0
        self._busy_share = 1.0
        self._call_seconds: dict[float, float] = {}  # by the cost of the reference

    def attempt(
        self,
        trial: KernelTrial,
        assumed: Freedoms = frozenset(),
        seconds: float = math.inf,
        is_hasty: bool = False,
    ) -> TrialOutcome:
        """`assumed` are further freedoms. A trial that would take over `seconds` is not tried.

        A hasty attempt takes a result that is far off for wrong at first look, and seeks no cause.
        """
        key = " ".join([str(trial), *sorted(assumed), *["hasty"] * is_hasty])
        if (outcome := self.watcher.recall(key)) is None:
            started, cpu, self._compile_seconds = time.perf_counter(), time.process_time(), 0.0
            try:
                with one_blas_thread():
                    outcome = self._run(trial, key, assumed, seconds, is_hasty)
            except (NoTrial, FailedCall) as error:
                outcome = TrialOutcome(error.kind, str(error))
            except Unsupported as error:
                outcome = TrialOutcome(OutcomeKind.NOT_TRIED, error.message)
            wall = time.perf_counter() - started
            # The default budget counts processor time, so that a busy machine makes the same trials.
            self._busy_share = 1 if self.spec.seconds else min((time.process_time() - cpu) / wall, 1)
            outcome = replace(outcome, seconds=(wall - self._compile_seconds) * self._busy_share)
            self.watcher.record(key, outcome)
        if key not in self._counted:
            self._counted.add(key)
            self.seconds += outcome.seconds
        self._needed[trial.config] = self._needed.get(trial.config, frozenset()) | outcome.needs - assumed
        self.is_device_lost |= outcome.kind is OutcomeKind.CRASH and not self.watcher.survives_faults
        return outcome

    def compile_seconds(self, trial: KernelTrial) -> float:
        return self._compiled.get(_form(trial), 0.0)

    def prepared(self, trial: KernelTrial) -> tuple[PreparedTrial, TrialJudge]:
        """The last one is kept, for the other configs and layouts."""
        if self._last is None or self._last[0] != trial.data:
            self._last = None
            prepared = self._preparer.prepare(trial)
            self._last = trial.data, prepared, TrialJudge(trial, prepared, self._model)
        return self._last[1:]

    def _run(
        self, trial: KernelTrial, key: str, assumed: Freedoms, seconds: float, is_hasty: bool
    ) -> TrialOutcome:
        prepared, judge = self.prepared(trial)
        each_call = self._expected_seconds(prepared.cost) * self._busy_share
        judging = judge.cost * _SECONDS_PER_COST * (1 + len(self._needed.get(trial.config, ())) / 2)
        if each_call + judging > seconds:
            raise NoTrial(OutcomeKind.NOT_TRIED, "too slow for the time; give more seconds")
        if each_call * trial.repeats > seconds / 10:
            trial = replace(trial, repeats=min(trial.repeats, 3))
        needed, permitted = self._needed.get(trial.config, frozenset()) | assumed, self._permitted | assumed
        judged: dict[int, TrialOutcome] = {}
        misuse = None
        for outputs in self._calls(trial, key, prepared):
            misuse = misuse or outputs.misuse
            if outputs.digest not in judged:
                judged[outputs.digest] = judge.judge(outputs.arrays, needed, permitted, is_hasty)
        outcomes = list(judged.values())
        worst = max(outcomes, key=lambda each: list(OutcomeKind).index(each.kind))
        self._validate(prepared, is_accusing=worst.kind.is_failure and not is_hasty)
        if misuse and (misuse.kind is OutcomeKind.OUT_OF_BOUNDS or not worst.kind.is_failure):
            raise misuse
        is_intermittent = worst.kind.is_failure and any(each.kind is OutcomeKind.PASSED for each in outcomes)
        return replace(worst, digests=tuple(judged), is_intermittent=is_intermittent)

    def _validate(self, prepared: PreparedTrial, is_accusing: bool) -> None:
        """The lowering is checked on the first trial, and on each that fails, unless that one is huge."""
        is_due = not self._is_validated or (is_accusing and prepared.cost <= _MOST_COST_TO_VALIDATE)
        if is_due and prepared.lowered.validate is not None:
            try:
                prepared.lowered.validate(prepared.reference_inputs)
            except Unsupported as error:
                raise NoTrial(OutcomeKind.WRONG_LOWERING, error.message) from error
            self._is_validated = True

    def _calls(self, trial: KernelTrial, key: str, prepared: PreparedTrial) -> Iterator[KernelOutputs]:
        def call() -> KernelOutputs:
            with self.watcher.calling(key):
                return call_kernel(self.spec, self.library, trial, prepared)

        form = _form(trial)
        first = last = call()
        yield first
        may_have_compiled = form not in self._compiled and first.seconds > _LEAST_COMPILE_SECONDS
        # A slow kernel that never compiles, as under an interpreter, is not called twice again.
        for _ in range(1, max(trial.repeats, 2 * (may_have_compiled and self._calls_without_compile < 2))):
            yield (last := call())
        if may_have_compiled and last is not first:
            self._compile_seconds = max(first.seconds - last.seconds, 0)
            self._calls_without_compile += 1 if last.seconds > first.seconds / 2 else -len(self._compiled) - 2
        self._compiled.setdefault(form, self._compile_seconds)
        self._call_seconds[prepared.cost] = min(last.seconds, self._call_seconds.get(prepared.cost, math.inf))

    def _expected_seconds(self, cost: float) -> float:
        """On a CPU, a call's time past its launch is taken to grow with the reference's work."""
        known = self._near(cost) if self.library.platform == "cpu" else []
        return min(
            (max(taken - _LAUNCH_SECONDS, 0) * max(cost / max(at, 1), 1) for at, taken in known), default=0
        )

    def _near(self, cost: float) -> list[tuple[float, float]]:
        least = min(cost, max(self._call_seconds, default=0)) / 4
        return [(known, taken) for known, taken in self._call_seconds.items() if known >= least]


def _form(trial: KernelTrial) -> str:
    """What a kernel may be compiled anew for."""
    return str(KernelTrial(trial.sizes, trial.types, layout=trial.layout, config=trial.config))
