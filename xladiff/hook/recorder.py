"""From jax's executables to the log of their calls. No fault of this code may reach the command."""

import atexit
import contextlib
import functools
import itertools
import json
import math
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxlib._jax import ArrayImpl

from .call_log import CallLog, PendingCall
from .callbacks import Answers, CallbackWatcher
from .calls import CALLS_FILE, Call, CapturedProgram
from .checksums import Checksums, Summer, has_unequal_copies, on_host
from .compiled import CompiledProgram
from .intercept import Interceptor
from .keeping import Keeper, trouble
from .lowering import Lowering
from .plan import EARLIER_PROGRAMS, MOST_JUDGED_CALLS, SCRATCH_FOLDER, Plan
from .store import Store

# An attribute on jax's arrays, so that one call's output is not summed again as the next one's input.
_CHECKSUM = "_xladiff_checksum"
_CALLBACKS = "_xladiff_callbacks"  # and one on jax's computations


def start(plan: str) -> None:
    """For the rest of the process."""
    recorder = Recorder(Plan.from_json(plan))
    recorder.interceptor.install()
    atexit.register(recorder.log.finish)
    os.register_at_fork(after_in_child=recorder.log.start_afresh)
    leave = os._exit

    @functools.wraps(leave)
    def finish_and_leave(status: int) -> Any:
        recorder.log.finish()
        leave(status)

    finish_and_leave.__module__ = "os"  # where pickle looks for it
    os._exit = finish_and_leave


class Recorder:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.store, self.log = plan, Store(plan), CallLog(Path(plan.folder, CALLS_FILE))
        self.interceptor = Interceptor(self)
        self.is_stopped = False
        self._steps: dict[object, _StepCounter] = {}
        self._summers: dict[object, Summer] = {}
        earlier = Path(plan.folder, SCRATCH_FOLDER, EARLIER_PROGRAMS)
        self._earlier = json.loads(earlier.read_text(encoding="utf-8")) if earlier.exists() else None

    def compiling(self, computation: Any) -> None:
        arguments = computation.compile_args
        if (
            arguments["host_callbacks"]
            and computation._executable is None
            and not hasattr(computation, _CALLBACKS)
        ):
            try:
                watcher = CallbackWatcher(Lowering(computation).module, arguments["host_callbacks"])
            except Exception:  # then its calls are not kept, and say why
                return
            arguments["host_callbacks"] = type(arguments["host_callbacks"])(watcher.callbacks)
            setattr(computation, _CALLBACKS, watcher)

    def watcher_for(
        self, call: Any, computation: Any, options: Mapping[str, Any] | None
    ) -> "_WatchedProgram | None":
        try:
            compiled = CompiledProgram(
                call, computation, options, self.plan.choice, self.interceptor.jitted_by_user
            )
            if not self.plan.choice.has_name(compiled.origin.function):
                return None
            # A function that is jitted anew for each call is still one program.
            steps = self._steps.setdefault(compiled.identity, _StepCounter())
            return _WatchedProgram(self, compiled, steps, getattr(computation, _CALLBACKS, None))
        except Exception as error:
            self.log.note_gap(
                f"the calls of {call.name} could not be watched in jax {jax.__version__}: {error!r}"
            )
            return None

    def note_arrays(self, arrays: Sequence[Any]) -> None:
        new = [each for each in arrays if type(each) is ArrayImpl and _CHECKSUM not in each.__dict__]
        with contextlib.suppress(Exception):  # as for an array that was deleted, which the call will refuse
            if new:
                _summed(new, self._summers, tuple((each.aval, each.sharding) for each in new))

    def last_chosen_step(self, program: CapturedProgram) -> float:
        if self.plan.choice.stop_at_nan:
            return math.inf
        steps = [last for _, last in self.plan.choice.steps]
        if self._earlier is not None and program.machine_code not in self._earlier["unchanged"]:
            steps += [MOST_JUDGED_CALLS, *self._earlier["last_steps"].get(program.function, ())]
        return max(steps, default=-1)

    def is_chosen(self, call: Call) -> bool:
        if self.plan.choice.has_step(call.step):
            return True
        if self._earlier is None or call.program.machine_code in self._earlier["unchanged"]:
            return False
        return call.step < MOST_JUDGED_CALLS or call.step in self._earlier["last_steps"].get(
            call.function, ()
        )


class _StepCounter:
    def __init__(self) -> None:
        self._counter = itertools.count()  # from which threads can take safely
        self.taken = 0

    def take(self) -> int:
        step = next(self._counter)
        self.taken = step + 1
        return step


class _WatchedProgram:
    def __init__(
        self,
        recorder: Recorder,
        compiled: CompiledProgram,
        steps: "_StepCounter",
        callbacks: CallbackWatcher | None,
    ) -> None:
        self.recorder, self.compiled, self._steps = recorder, compiled, steps
        self.keeper = Keeper(recorder.plan, recorder.store, compiled)
        self.callbacks = callbacks if callbacks and callbacks.gives_values else None
        self.running: list[_WatchedCall] = []
        self._summers: dict[object, Summer] = {}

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

    def checksums(self, arrays: Sequence[Any], key: object) -> Checksums:
        return _summed(arrays, self._summers, key)


def _summed(arrays: Sequence[Any], summers: dict[object, Summer], key: object) -> Checksums:
    """Lists of arrays with the same key have the same types and shardings."""
    if (summer := summers.get(key)) is None:
        summer = summers[key] = Summer(arrays)
    checksums = summer.start(arrays)
    for index, array in enumerate(arrays):
        if type(array) is not np.ndarray:
            setattr(array, _CHECKSUM, (checksums, index))
    return checksums


class _WatchedCall:
    def __init__(self, program: _WatchedProgram, call: Call, inputs: Sequence[Any]) -> None:
        self._program, self._call = program, call
        recorder, donated = program.recorder, program.compiled.donated
        self._input_sums: list[Any] = [getattr(array, _CHECKSUM, None) for array in inputs]
        if new := tuple(index for index, known in enumerate(self._input_sums) if known is None):
            arrays = [inputs[index] for index in new]
            checksums = program.checksums(
                arrays, (new, *(getattr(each, "sharding", None) for each in arrays))
            )
            for place, index in enumerate(new):
                self._input_sums[index] = checksums, place
        if program.compiled.has_references:  # jax puts their new values into the same objects
            for array in inputs:
                vars(array).pop(_CHECKSUM, None)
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
            checksums = program.checksums(outputs, "outputs")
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
