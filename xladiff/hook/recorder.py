"""From a call that jax makes to a case. No fault of this code may reach the command."""

import hashlib
import itertools
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import jaxlib.version
import numpy as np

from .calls import Call, Setup, Value
from .flags import Flags, split_flags
from .intercept import Interceptor, OnOutputs
from .lowering import Lowering
from .options import as_text, is_storable
from .plan import DEFAULT_CALLS, Plan
from .signature import Slot
from .store import Full, Store


def start(plan: str) -> None:
    Recorder(Plan.from_json(plan)).interceptor.install()


class Recorder:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.store = plan, Store(plan)
        self.interceptor = Interceptor(self._watcher_for)
        self.is_stopped = False
        self._steps: dict[object, _Steps] = {}

    def steps_of(self, lowering: Lowering) -> "_Steps":
        """A function that is jitted anew for each call is still one program."""
        key = (lowering.function, lowering.digest, repr(lowering.options), lowering.platform)
        return self._steps.setdefault(key, _Steps())

    def _watcher_for(self, computation: Any, options: Mapping[str, Any] | None) -> "_Program | None":
        try:
            lowering = Lowering(computation, options)
            is_chosen = self.plan.choice.has_name(lowering.function)
            return _Program(self, lowering, computation._device_list) if is_chosen else None
        except Exception as error:
            sys.stderr.write(f"xladiff: cannot capture a program of jax {jax.__version__}: {error!r}\n")
            return None


class _Steps:
    def __init__(self) -> None:
        self._counter = itertools.count()
        self.taken = 0

    def take(self) -> int:
        step = next(self._counter)
        self.taken = step + 1
        return step


class _Program:
    def __init__(self, recorder: Recorder, lowering: Lowering, devices: Any) -> None:
        self._recorder, self._lowering, self._devices = recorder, lowering, devices
        self._choice = choice = recorder.plan.choice
        self._steps = recorder.steps_of(lowering)
        self._of_jax = lowering.is_of_jax and lowering.function not in recorder.interceptor.jitted_by_user
        self._is_left_out = self._of_jax and not (choice.one_op or choice.names) and lowering.has_one_op
        # The first calls of what is left out are still hashed, so that a change in them can be seen.
        self._last_step = min(choice.last_step, DEFAULT_CALLS - 1) if self._is_left_out else choice.last_step

    def wants_more(self) -> bool:
        is_wanted = self._steps.taken <= self._last_step or self._choice.stop_at_nan
        return is_wanted and not self._recorder.is_stopped

    def before(self, inputs: Sequence[Any]) -> OnOutputs | None:
        step = self._steps.take()
        is_chosen = step <= self._last_step and self._choice.has_step(step)
        if self._recorder.is_stopped or not (is_chosen or self._choice.stop_at_nan):
            return None
        try:
            kept = [
                np.array(_on_host(inputs[slot.position])) if slot.is_donated else inputs[slot.position]
                for slot in self._lowering.inputs
            ]
        except Exception as error:
            self._note(replace(self._call(step), reason=_trouble(error)))
            return None
        return lambda outputs: self._after(step, is_chosen, kept, outputs)

    def _after(self, step: int, is_chosen: bool, inputs: Sequence[Any], results: Sequence[Any]) -> None:
        call = self._call(step)
        try:
            outputs = [_on_host(results[slot.position]) for slot in self._lowering.outputs]
            call = replace(call, made_nan=self._choice.stop_at_nan and self._made_nan(inputs, outputs))
            if not (is_chosen or call.made_nan):
                return
            call = self._keep(call, list(map(_on_host, inputs)), outputs)
        except Exception as error:
            call = replace(call, reason=_trouble(error))
        self._note(call)
        if call.made_nan:
            self._recorder.is_stopped = True
            raise FloatingPointError(f"xladiff capture: step {step} of {call.function} gave the first NaN")

    def _made_nan(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> bool:
        """jax's own functions also pass on NaNs that were asked for, as in `jnp.full(3, jnp.nan)`."""
        if not any(map(_has_nan, outputs)):
            return False
        return not (self._of_jax and any(map(_has_nan, map(_on_host, inputs))))

    def _keep(self, call: Call, inputs: Sequence[Any], outputs: Sequence[Any]) -> Call:
        lowering = self._lowering
        buffers = [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in (*inputs, *outputs)]
        values = tuple(map(_value, [*lowering.inputs, *lowering.outputs], buffers))
        call = replace(call, inputs=values[: len(inputs)], outputs=values[len(inputs) :])
        # In a run that is only compared, it may be the partner of a program that had more ops then.
        if call.is_left_out and not (call.made_nan or self._recorder.plan.earlier):
            return call
        if lowering.obstacle:
            return replace(call, reason=lowering.obstacle)
        try:
            case = self._recorder.store.write_case(call, lowering.code(), self._table(call), buffers)
        except (Full, OSError) as error:
            return replace(call, reason=_trouble(error))
        return replace(call, case=case, had_prints=lowering.has_callbacks, other_flags=self._flags.rest)

    def _table(self, call: Call) -> dict[str, Any]:
        setup, lowering = call.setup, self._lowering
        return {
            "input_names": [slot.name for slot in lowering.inputs],
            "output_names": [slot.name for slot in lowering.outputs],
            "description": f"step {call.step} of {call.function}" + f", at {call.source}" * bool(call.source),
            "tags": ["captured", f"function:{call.function}", *["first-nan"] * call.made_nan],
            "compile_options": self._flags.options | self._options,
            "provenance": {
                "xladiff": self._recorder.plan.version,
                "backends": [{"backend": setup.platform, "version": setup.jaxlib, "device": setup.device}],
                "trusted": setup.platform,
                "captured": {"jax": setup.jax, "xla_flags": setup.xla_flags},
                "function": "main",
            },
        }

    @cached_property
    def _options(self) -> dict[str, str]:
        texts = {name: as_text(value) for name, value in sorted(self._lowering.options.items())}
        return {name: text for name, text in texts.items() if is_storable(name, text)}

    @cached_property
    def _flags(self) -> Flags:
        return split_flags(self._setup.xla_flags, jax.local_devices(backend=self._lowering.platform)[0])

    @cached_property
    def _setup(self) -> Setup:
        device = self._devices[0].device_kind if self._devices else ""
        flags = os.environ.get("XLA_FLAGS", "")
        versions = jax.__version__, jaxlib.version.__version__
        options = " ".join(f"{name}={text}" for name, text in self._options.items())
        return Setup(*versions, self._lowering.platform, device, flags, options, sys.executable)

    def _call(self, step: int) -> Call:
        lowering, is_main = self._lowering, threading.current_thread() is threading.main_thread()
        program = lowering.source, self._of_jax, self._is_left_out, lowering.digest, self._setup
        return Call(lowering.function, step, *program, os.getpid(), is_main)

    def _note(self, call: Call) -> None:
        try:
            self._recorder.store.note(call)
        except OSError as error:
            self._recorder.is_stopped = True
            sys.stderr.write(f"xladiff: the capture ends here: {error}\n")


def _on_host(array: Any) -> Any:
    if array.dtype == jax.dtypes.float0:  # the gradient of an integer, which XLA has as booleans
        return np.zeros(array.shape, bool)
    with jax.transfer_guard("allow"):
        return np.asarray(getattr(array, "_base_array", array))  # a PRNG key wraps its integers


def _has_nan(array: Any) -> bool:
    return array.dtype.kind not in "biu" and bool((array != array).any())


def _value(slot: Slot, buffer: Any) -> Value:
    """The hash that a case's provenance has for it."""
    digest = hashlib.sha256(f"{slot.type}\n".encode())
    digest.update(buffer)
    return Value(slot.type, digest.hexdigest())


def _trouble(error: Exception) -> str:
    words = " ".join(str(error).split())[:200]
    if isinstance(error, Full):
        return words
    return f"it could not be {'written' if isinstance(error, OSError) else 'read'}: {words}"
