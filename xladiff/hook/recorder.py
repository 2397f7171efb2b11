"""Which executables of a process are watched, and which of their calls are kept."""

import atexit
import contextlib
import functools
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
from jaxlib._jax import ArrayImpl

from .calls import CALLS_FILE, Call, CapturedProgram
from .checksums.arrays import Summers, known_checksum
from .interception.patches import Interceptor
from .observers import StepCounter, WatchedProgram
from .plan import EARLIER_PROGRAMS, MOST_JUDGED_CALLS, SCRATCH_FOLDER, Plan
from .programs.callbacks import CallbackWatcher
from .programs.compiled import CompiledProgram
from .programs.lowering import Lowering
from .storage.call_log import CallLog
from .storage.case_store import Store

_CALLBACKS = "_xladiff_callbacks"  # an attribute that is set on jax's computations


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
        self._steps: dict[object, StepCounter] = {}
        self._summers = Summers()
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
    ) -> WatchedProgram | None:
        try:
            compiled = CompiledProgram(
                call, computation, options, self.plan.choice, self.interceptor.jitted_by_user
            )
            if not self.plan.choice.has_name(compiled.origin.function):
                return None
            # A function that is jitted anew for each call is still one program.
            steps = self._steps.setdefault(compiled.identity, StepCounter())
            return WatchedProgram(self, compiled, steps, getattr(computation, _CALLBACKS, None))
        except Exception as error:
            self.log.note_gap(
                f"the calls of {call.name} could not be watched in jax {jax.__version__}: {error!r}"
            )
            return None

    def note_arrays(self, arrays: Sequence[Any]) -> None:
        new = [each for each in arrays if type(each) is ArrayImpl and known_checksum(each) is None]
        with contextlib.suppress(Exception):  # as for an array that was deleted, which the call will refuse
            if new:
                self._summers.start(new, tuple((each.aval, each.sharding) for each in new))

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
        last_steps = self._earlier["last_steps"].get(call.function, ())
        return call.step < MOST_JUDGED_CALLS or call.step in last_steps
