"""From a call that jax makes to its line in the log. No fault of this code may reach the command."""

import itertools
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import jax
import numpy as np
from jaxlib._jax import ArrayImpl

from .calls import Call, CapturedProgram
from .checksums.arrays import Checksums, Summers, forget_checksum, has_unequal_copies, known_checksum, on_host
from .plan import Plan
from .programs.callbacks import Answers, CallbackWatcher
from .programs.compiled import CompiledProgram
from .storage.call_log import CallLog, PendingCall
from .storage.case_store import Store
from .storage.case_writer import Keeper, trouble


class ActiveRecorder(Protocol):
    """What all programs of a process share."""

    plan: Plan
    store: Store
    log: CallLog
    is_stopped: bool

    def is_chosen(self, call: Call) -> bool: ...
    def last_chosen_step(self, program: CapturedProgram) -> float: ...


class StepCounter:
    def __init__(self) -> None:
        self._counter = itertools.count()  # from which threads can take safely
        self.taken = 0

    def take(self) -> int:
        step = next(self._counter)
        self.taken = step + 1
        return step


class WatchedProgram:
    def __init__(
        self,
        recorder: ActiveRecorder,
        compiled: CompiledProgram,
        steps: StepCounter,
        callbacks: CallbackWatcher | None,
    ) -> None:
        self.recorder, self.compiled, self._steps = recorder, compiled, steps
        self.keeper = Keeper(recorder.plan, recorder.store, compiled)
        self.callbacks = callbacks if callbacks and callbacks.gives_values else None
        self.running: list[_WatchedCall] = []
        self.summers = Summers()

    def needs_values(self) -> bool:
        return self._steps.taken <= self.recorder.last_chosen_step(self.compiled.described(()))

    def before(self, buffers: Callable[[], Sequence[Any]]) -> "_WatchedCall | None":
        if self.recorder.is_stopped or self.recorder.log.is_closed:
            return None
        thread = f"{os.getpid()}.{threading.get_native_id()}"
        try:
            inputs = _plain(buffers()[self.compiled.tokens :])
            return _WatchedCall(
                self, Call(self.compiled.described(inputs), self._steps.take(), thread, 0), inputs
            )
        except Exception as error:
            self.recorder.log.note_gap(
                f"a call of {self.compiled.origin.function} was missed: {trouble(error)}"
            )
            return None


class _WatchedCall:
    def __init__(self, program: WatchedProgram, call: Call, inputs: Sequence[Any]) -> None:
        self._program, self._call = program, call
        recorder, donated = program.recorder, program.compiled.donated
        self._input_sums: list[Any] = list(map(known_checksum, inputs))
        if new := tuple(index for index, known in enumerate(self._input_sums) if known is None):
            arrays = [inputs[index] for index in new]
            checksums = program.summers.start(
                arrays, (new, *(getattr(each, "sharding", None) for each in arrays))
            )
            for place, index in enumerate(new):
                self._input_sums[index] = checksums, place
        if program.compiled.has_references:  # jax puts their new values into the same objects
            for array in inputs:
                forget_checksum(array)
        self._is_chosen = recorder.is_chosen(call) and program.keeper.takes(inputs)
        self._inputs: list[Any] | None = None
        self._is_alone = True
        if self._is_chosen or recorder.plan.choice.stop_at_nan:
            try:
                self._inputs = [np.array(on_host(x)) if at in donated else x for at, x in enumerate(inputs)]
            except Exception as error:
                self._call = replace(call, reason=trouble(error))
        if program.callbacks:
            program.running.append(self)
            for each in program.running if len(program.running) > 1 else ():
                each._is_alone = False
            if self._inputs is not None:
                recorder.log.catch_up()  # or an earlier call's answers would be taken for this one's
                program.callbacks.start()
        self._started = time.perf_counter()

    def raised(self, error: Exception) -> None:
        self._answers()
        self._log(replace(self._call, error=type(error).__name__), None)

    def returned(self, results: Sequence[Any]) -> None:
        program, recorder = self._program, self._program.recorder
        outputs = _plain(results)
        call = self._call
        if not call.program.output_types:
            call = replace(call, program=program.compiled.with_outputs(outputs))
        try:
            if self._inputs is not None:
                jax.block_until_ready(outputs)
            seconds = time.perf_counter() - self._started
            checksums = program.summers.start(outputs, "outputs")
        except Exception as error:
            self._call = call
            if _error_of(outputs) is None:
                recorder.log.note_gap(f"a call of {call.function} was missed: {trouble(error)}")
            return self.raised(error)
        answers = self._answers()
        stops = recorder.plan.choice.stop_at_nan and self._made_nan(checksums)
        if self._inputs is not None and (self._is_chosen or stops):
            if any(has_unequal_copies(known.texts[index]) for known, index in self._input_sums):
                call = replace(call, reason="its devices hold unequal copies of an input")
            else:
                call = program.keeper.keep(call, self._inputs, outputs, answers, seconds, stops)
        self._log(call, checksums)
        if stops:
            recorder.is_stopped = True
            raise FloatingPointError(
                f"xladiff capture: step {call.step} of {call.function} gave the first NaN"
            )
        return None

    def _answers(self) -> Answers | None:
        callbacks = self._program.callbacks
        if callbacks is None:
            return None
        self._program.running.remove(self)
        answers = callbacks.stop() if self._inputs is not None else None
        return answers if self._is_alone else None

    def _made_nan(self, outputs: Checksums) -> bool:
        """jax's helpers also pass on NaNs that were asked for, as in `jnp.full(3, jnp.nan)`."""
        if not outputs.has_nan:
            return False
        return not (
            self._call.program.is_helper and any(known.has_nan_in(at) for known, at in self._input_sums)
        )

    def _log(self, call: Call, outputs: Checksums | None) -> None:
        self._inputs, now = None, time.time_ns()
        is_ready = (lambda: True) if outputs is None else outputs.is_ready
        self._program.recorder.log.add(PendingCall(is_ready, lambda: self._finished(call, outputs, now)))

    def _finished(self, call: Call, outputs: Checksums | None, now: int) -> Call:
        callbacks = self._program.callbacks
        took_answers = callbacks.has_answered if callbacks else self._program.compiled.may_take_answers
        found: dict[str, Any] = {"time": now, "took_answers": took_answers}
        try:
            found["inputs"] = " ".join([known.texts[at] for known, at in self._input_sums])
            if outputs is not None:
                found |= {"outputs": " ".join(outputs.texts), "has_nan": self._made_nan(outputs)}
        except Exception as error:
            found["error"] = type(error).__name__
            if not isinstance(error, jax.errors.JaxRuntimeError):  # so it is not the call that failed
                self._program.recorder.log.note_gap(f"a call of {call.function} was missed: {trouble(error)}")
        return replace(call, **found)


def _plain(arrays: Sequence[Any]) -> list[Any]:
    return [each if type(each) is ArrayImpl else _unwrapped(each) for each in arrays]


def _unwrapped(array: Any) -> Any:
    """A PRNG key wraps its integers, and the gradient of an integer is on the host."""
    return array._base_array if hasattr(array, "_base_array") else np.asarray(array)


def _error_of(outputs: Sequence[Any]) -> Exception | None:
    """That of the call itself, which the command will meet too."""
    try:
        jax.block_until_ready(outputs)
    except Exception as error:
        return error
    return None
