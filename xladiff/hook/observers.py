"""Observes each call that jax makes, and logs it. An error here must never reach the captured command."""

import itertools
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
from jaxlib._jax import ArrayImpl

from .calls import Call
from .checksums.arrays import ChecksumCache, Checksums, forget_checksum, on_host
from .plan import CallChoice
from .programs.callbacks import CallbackRecorder, Invocations
from .programs.compiled import CompiledProgram
from .storage.call_log import CallLog, PendingCall
from .storage.case_writer import CaseWriter, reason_of


class StepCounter:
    def __init__(self) -> None:
        self._counter = itertools.count()  # several threads can draw from it safely
        self.next_step = 0

    def take(self) -> int:
        step = next(self._counter)
        self.next_step = step + 1
        return step


@dataclass
class WatchedProgram:
    """The `ExecutableWatcher` of one executable."""

    compiled: CompiledProgram
    choice: CallChoice
    steps: StepCounter
    callbacks: CallbackRecorder | None
    writer: CaseWriter
    log: CallLog
    checksums: ChecksumCache = field(default_factory=ChecksumCache)
    running: list["_WatchedCall"] = field(default_factory=list)  # kept only if it has callbacks

    def needs_values(self) -> bool:
        return self.choice.may_keep_from(self.steps.next_step)

    def observe_call(self, get_inputs: Callable[[], Sequence[Any]]) -> "_WatchedCall | None":
        if not self.log.takes_calls:
            return None
        thread = f"{os.getpid()}.{threading.get_native_id()}"
        try:
            inputs = _plain_arrays(get_inputs()[self.compiled.tokens :])
            call = Call(self.compiled.learn_types(inputs=inputs), self.steps.take(), thread, time=0)
            return _WatchedCall(self, call, inputs)
        except Exception as error:
            self.note_missed_call(error)
            return None

    def note_missed_call(self, error: Exception) -> None:
        self.log.note_gap(f"a call of {self.compiled.record.function} was missed: {reason_of(error)}")


class _WatchedCall:
    """The `CallObserver` of one call."""

    def __init__(self, program: WatchedProgram, call: Call, inputs: Sequence[Any]) -> None:
        self._program, self._call = program, call
        self._input_checksums = program.checksums.of_inputs(inputs)
        if program.compiled.has_references:  # jax puts their new values into the same array objects
            for array in inputs:
                forget_checksum(array)
        self._is_chosen = program.choice.has_step(call.step) and program.writer.wants(inputs)
        self._inputs: list[Any] | None = None  # held only if the call may be kept
        if self._is_chosen or program.choice.stop_at_nan:
            self._hold_inputs(inputs)
        self._overlaps = False  # whether another call ran meanwhile, so that their callbacks are mixed up
        if program.callbacks:
            self._record_callbacks(program.callbacks)
        self._started = time.perf_counter()

    def _hold_inputs(self, inputs: Sequence[Any]) -> None:
        """The call will delete the inputs that are donated, so those are copied."""
        donated = self._program.compiled.donated
        try:
            self._inputs = [np.array(on_host(x)) if index in donated else x for index, x in enumerate(inputs)]
        except Exception as error:
            self._call = replace(self._call, reason=reason_of(error))

    def _record_callbacks(self, callbacks: CallbackRecorder) -> None:
        running = self._program.running
        running.append(self)
        if len(running) > 1:
            for call in running:
                call._overlaps = True
        if self._inputs is not None:
            self._program.log.catch_up()  # waits for earlier calls, whose callbacks may still be running
            callbacks.start()

    def _stop_recording_callbacks(self) -> Invocations | None:
        callbacks = self._program.callbacks
        if callbacks is None:
            return None
        self._program.running.remove(self)
        invocations = callbacks.stop() if self._inputs is not None else None
        return None if self._overlaps else invocations

    def raised(self, error: Exception) -> None:
        self._stop_recording_callbacks()
        self._log(replace(self._call, error=type(error).__name__), None)

    def returned(self, results: Sequence[Any]) -> None:
        program, outputs = self._program, _plain_arrays(results)
        if not self._call.program.output_types:
            self._call = replace(self._call, program=program.compiled.learn_types(outputs=outputs))
        try:
            if self._inputs is not None:
                jax.block_until_ready(outputs)
            seconds = time.perf_counter() - self._started
            checksums = program.checksums.start(outputs, key="outputs")
        except Exception as error:
            if not _has_failed(outputs):
                program.note_missed_call(error)
            self.raised(error)
            return
        call, invocations = self._call, self._stop_recording_callbacks()
        is_first_nan = program.choice.stop_at_nan and self._made_nan(checksums)
        if self._inputs is not None and (self._is_chosen or is_first_nan):
            if any(sums.has_unequal_copies(index) for sums, index in self._input_checksums):
                call = replace(call, reason="its devices hold unequal copies of an input")
            else:
                call = program.writer.keep(call, self._inputs, outputs, invocations, seconds, is_first_nan)
        self._log(call, checksums)
        if is_first_nan:
            program.log.takes_calls = False
            raise FloatingPointError(
                f"xladiff capture: step {call.step} of {call.function} gave the first NaN"
            )

    def _made_nan(self, outputs: Checksums) -> bool:
        """A helper of jax that only passes on a NaN, as in `jnp.full(3, jnp.nan)`, did not make it."""
        if not outputs.with_nan:
            return False
        if not self._call.program.is_helper:
            return True
        return not any(index in checksums.with_nan for checksums, index in self._input_checksums)

    def _log(self, call: Call, outputs: Checksums | None) -> None:
        self._inputs, now = None, time.time_ns()
        is_ready = (lambda: True) if outputs is None else outputs.is_ready
        self._program.log.add(PendingCall(is_ready, lambda: self._with_checksums(call, outputs, now)))

    def _with_checksums(self, call: Call, outputs: Checksums | None, now: int) -> Call:
        program = self._program
        callbacks = program.callbacks
        took_answers = callbacks.was_invoked if callbacks else program.compiled.may_get_callback_results
        fields: dict[str, Any] = {"time": now, "took_answers": took_answers}
        try:
            fields["inputs"] = " ".join(
                [checksums.texts[index] for checksums, index in self._input_checksums]
            )
            if outputs is not None:
                fields |= {"outputs": " ".join(outputs.texts), "has_nan": self._made_nan(outputs)}
        except Exception as error:
            fields["error"] = type(error).__name__
            if not isinstance(error, jax.errors.JaxRuntimeError):  # which would be the call's own failure
                program.note_missed_call(error)
        return replace(call, **fields)


def _plain_arrays(arrays: Sequence[Any]) -> list[Any]:
    return [array if type(array) is ArrayImpl else _unwrapped(array) for array in arrays]


def _unwrapped(array: Any) -> Any:
    """A PRNG key wraps an array of integers, and the gradient of an integer is a NumPy array."""
    return array._base_array if hasattr(array, "_base_array") else np.asarray(array)


def _has_failed(outputs: Sequence[Any]) -> bool:
    """Whether the call itself failed on the device, so that the command will get the error too."""
    try:
        jax.block_until_ready(outputs)
    except Exception:
        return True
    return False
