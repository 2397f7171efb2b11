"""The entry point of the hook: it decides which executables of a process are watched."""

import atexit
import contextlib
import functools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
from jaxlib._jax import ArrayImpl

from .checksums.arrays import ChecksumCache, known_checksum
from .interception.patches import Interceptor
from .observers import StepCounter, WatchedProgram
from .plan import EARLIER_PROGRAMS, EarlierPrograms, Plan
from .programs.callbacks import CallbackRecorder
from .programs.compiled import CompiledProgram
from .programs.lowering import Lowering
from .programs.origin import origin_of, origin_of_unseen
from .storage.call_log import CallLog
from .storage.case_store import CaseStore
from .storage.case_writer import CaseWriter

_CALLBACKS = "_xladiff_callbacks"  # the attribute in which a computation of jax holds its `CallbackRecorder`


def start(plan: str) -> None:
    """Captures the calls of this process until it ends. `sitecustomize.py` calls this."""
    recorder = Recorder(Plan.from_json(plan))
    recorder.interceptor.install()
    atexit.register(recorder.log.finish)
    os.register_at_fork(after_in_child=recorder.log.reset)
    leave = os._exit

    @functools.wraps(leave)
    def finish_and_leave(status: int) -> Any:
        recorder.log.finish()
        leave(status)

    finish_and_leave.__module__ = "os"  # where pickle looks for it
    os._exit = finish_and_leave


class Recorder:
    """The `Listener` of the patches to jax."""

    def __init__(self, plan: Plan) -> None:
        self.log, self.interceptor = CallLog(Path(plan.folder)), Interceptor(self)
        self._plan, self._store = plan, CaseStore(plan)
        self._step_counters: dict[tuple[str, str], StepCounter] = {}
        self._checksums = ChecksumCache()
        earlier = Path(plan.folder, EARLIER_PROGRAMS)
        self._earlier = EarlierPrograms(**json.loads(earlier.read_bytes())) if earlier.exists() else None

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """Captures the calls of a `with` block."""
        try:
            self.interceptor.install()
            yield
        finally:
            self.log.takes_calls = False
            self.interceptor.remove()
            self.log.finish()

    def before_compile(self, computation: Any) -> None:
        arguments = computation.compile_args
        callbacks = arguments["host_callbacks"]
        if not callbacks or computation._executable is not None or hasattr(computation, _CALLBACKS):
            return
        try:
            recorder = CallbackRecorder(Lowering(computation).module, callbacks)
        except Exception:  # then its calls cannot be kept, and the log says so
            return
        arguments["host_callbacks"] = type(callbacks)(recorder.callbacks)
        setattr(computation, _CALLBACKS, recorder)

    def watcher_for(
        self, call: Any, computation: Any, options: Mapping[str, Any] | None
    ) -> WatchedProgram | None:
        try:
            return self._watcher_for(call, computation, options)
        except Exception as error:
            self.log.note_gap(
                f"the calls of {call.name} could not be watched in jax {jax.__version__}: {error!r}"
            )
            return None

    def _watcher_for(
        self, call: Any, computation: Any, options: Mapping[str, Any] | None
    ) -> WatchedProgram | None:
        if computation is None:
            lowering, origin = None, origin_of_unseen(call)
        else:
            lowering = Lowering(computation, options)
            origin = origin_of(computation, lowering.module, self.interceptor.jitted_by_user)
        choice = self._plan.choice
        if not choice.has_name(origin.function):
            return None
        if choice.one_op or choice.names:
            origin = origin._replace(is_helper=False)
        compiled = CompiledProgram(call, lowering, origin)
        if self._earlier is not None:
            choice = self._earlier.widened(choice, compiled.record)
        # A function that is jitted anew for each call is still one program, whose steps go on.
        steps = self._step_counters.setdefault((origin.function, compiled.record.machine_code), StepCounter())
        callbacks = getattr(computation, _CALLBACKS, None) if compiled.may_get_callback_results else None
        writer = CaseWriter(self._plan, self._store, compiled)
        return WatchedProgram(compiled, choice, steps, callbacks, writer, self.log)

    def before_fast_call(self, arguments: Sequence[Any]) -> None:
        new = [array for array in arguments if type(array) is ArrayImpl and known_checksum(array) is None]
        if new:
            with contextlib.suppress(Exception):  # as for a deleted array, which the call will refuse
                self._checksums.start(new, key=tuple((array.aval, array.sharding) for array in new))
