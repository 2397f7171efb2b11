"""Recording what the Python callbacks of a program get and return, so that a case can do without them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .mlir_ops import ops_of, target_of
from .signature import TOKEN

_MOST_BYTES = 1 << 28
_OVERHEAD_BYTES = 1000  # of the Python objects of one invocation


class Invocation(NamedTuple):
    """One run of a callback, without its tokens."""

    arguments: list[Any]
    results: list[Any]


Invocations = dict[int, list[Invocation]]  # by the callback's index in its module


class CallbackRecorder:
    """Wraps the callbacks that `module` takes values from. jax is then given `self.callbacks` to call."""

    def __init__(self, module: Any, callbacks: Sequence[Callable[..., Any]]) -> None:
        ops = {callback_index(op): op for op in callback_ops(module)}
        self.callbacks = [
            self._recording(callback, index, has_token(ops[index])) if index in ops else callback
            for index, callback in enumerate(callbacks)
        ]
        self.was_invoked = False
        self._invocations: Invocations | None = None
        self._bytes = 0

    def start(self) -> None:
        self._invocations, self._bytes = {}, 0

    def stop(self) -> Invocations | None:
        """Returns the invocations since `start`, or None if they took too much memory."""
        invocations, self._invocations = self._invocations, None
        return invocations

    def _recording(self, callback: Callable[..., Any], index: int, tokens: int) -> Callable[..., Any]:
        def record(*arguments: Any) -> Any:
            self.was_invoked = True
            if (invocations := self._invocations) is None:
                return callback(*arguments)
            given = [np.array(argument) for argument in arguments[tokens:]]
            results = callback(*arguments)
            returned = [np.array(result) for result in results[tokens:]]
            invocations.setdefault(index, []).append(Invocation(given, returned))
            self._bytes += _OVERHEAD_BYTES + sum(array.nbytes for array in given + returned)
            if self._bytes > _MOST_BYTES:
                self._invocations = None
            return results

        return record


def is_callback(op: Any) -> bool:
    target = target_of(op)
    return "python" in target and target.endswith("callback")


def callback_ops(module: Any) -> list[Any]:
    return list(filter(is_callback, ops_of(module)))


def callback_index(op: Any) -> int:
    return int(op.attributes["mhlo.backend_config"]["index"].value)


def has_token(op: Any) -> bool:
    return any(str(operand.type) == TOKEN for operand in op.operands)
