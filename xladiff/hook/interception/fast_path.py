"""Watching calls that take jit's fast path.

That path is C++, in which no call can be seen, and the slow one takes milliseconds for a model with a
hundred arrays. So the function that the command holds never gets a fast path of its own. It falls back on a
`Dispatcher`, which calls a second jitted function that has one. jax still decides which executable a call
runs, and that executable's results come back labelled with it.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from jax._src import config, core, dtypes, tree_util
from jax._src.interpreters import pxla
from jaxlib import _jax, xla_client

_MOST_ELEMENTS_FOR_THE_HOST = 1 << 16  # a larger argument is sent to the device again, to be summed there


class CallObserver(Protocol):
    def returned(self, outputs: Sequence[Any]) -> None: ...
    def raised(self, error: Exception) -> None: ...


class ExecutableWatcher(Protocol):
    def before(self, buffers: Callable[[], Sequence[Any]]) -> CallObserver | None: ...

    def needs_values(self) -> bool:
        """Whether a call may yet be kept. On the fast path, `before` gets its inputs only afterwards."""


class FastRoute:
    """What jax needs to run an executable from C++, and who watches it."""

    def __init__(self, data: Any, watcher: ExecutableWatcher) -> None:
        self._data, self._watcher = data, watcher
        self._kept = [index for index, is_kept in enumerate(data.kept_var_bitvec) if is_kept]
        self._constants = list(data.const_args)

    def labelled(self) -> Any:
        results = _LabelledResults(self, [0] * len(self._data.out_avals))
        return self._data._replace(out_pytree_def=tree_util.dispatch_registry.flatten(results)[1])

    def returned(self, arguments: Sequence[Any], outputs: Sequence[Any]) -> Any:
        """Gives the results as the caller expects them."""
        if observer := self._watcher.before(lambda: self._inputs(arguments)):
            observer.returned(outputs)
        return self._data.out_pytree_def.unflatten(outputs)

    def raised(self, arguments: Sequence[Any], error: Exception) -> None:
        fits = len(self._constants) + len(arguments) == len(self._data.kept_var_bitvec)
        if fits and (observer := self._watcher.before(lambda: self._inputs(arguments))):
            observer.raised(error)

    def _inputs(self, arguments: Sequence[Any]) -> list[Any]:
        """As the executable got them."""
        offered = [*self._constants, *arguments]
        inputs = [offered[index] for index in self._kept]
        for at in [at for at, each in enumerate(inputs) if type(each) is not _jax.ArrayImpl]:
            value = dtypes.canonicalize_value(getattr(inputs[at], "_base_array", inputs[at]))
            is_constant = self._kept[at] < len(self._constants)
            if not is_constant and np.size(value) <= _MOST_ELEMENTS_FOR_THE_HOST:
                inputs[at] = np.asarray(value, value.dtype)
                continue
            place = [self._data.in_shardings[at]], [self._data.in_device_local_layouts[at]]
            with config.transfer_guard_host_to_device("allow"):
                (inputs[at],) = pxla.shard_args(*place, [xla_client.ArrayCopySemantics.REUSE_INPUT], [value])
            if is_constant:
                self._constants[self._kept[at]] = inputs[at]
        return inputs


class _LabelledResults:
    def __init__(self, route: FastRoute, outputs: Sequence[Any]) -> None:
        self.route, self.outputs = route, outputs


tree_util.dispatch_registry.register_node(
    _LabelledResults, lambda each: (each.outputs, each.route), _LabelledResults
)


class FastPathHost(Protocol):
    is_installed: bool
    evictions: int  # how often a function's cache was cleared

    def take_route(self) -> FastRoute | None:
        """That of the slow call which this thread has just made, if its later calls may be fast."""

    def note_arrays(self, arrays: Sequence[Any]) -> None:
        """Before a call, which may donate them."""


class _StaticPart:
    """Of a call's arguments. It also takes the whole call to the slow path, if that is needed."""

    def __init__(self, signature: Any, slow_call: Callable[[], Any]) -> None:
        self.signature = signature
        self.slow_call: Callable[[], Any] | None = slow_call

    def __hash__(self) -> int:
        return hash(self.signature)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _StaticPart) and self.signature == other.signature


class Dispatcher:
    """It stands in for a jitted function's `cache_miss`, and gives what that gives."""

    def __init__(self, host: FastPathHost, name: str, cache_miss: Any, numbers: Any, names: Any) -> None:
        self._host, self._name, self._cache_miss = host, name, cache_miss
        self._statics = numbers, names
        self._fast: Any = None
        self._evictions = 0
        self._last_route: FastRoute | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A jitted function is pickled as it would be without a capture."""
        return operator.getitem, ((self._cache_miss,), 0)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        host = self._host
        if (
            self._fast is not None
            and self._evictions == host.evictions
            and host.is_installed
            and _is_plain_call()
        ):
            return self._fast_call(arguments, keywords), None, False
        host.take_route()
        answer = self._cache_miss(*arguments, **keywords)
        if route := host.take_route():
            key, registry = pxla.JitGlobalCppCacheKeys(), tree_util.dispatch_registry
            self._fast = _jax.pjit(self._name, None, _missed, [0], [], key, registry, pxla.cc_shard_arg)
            self._evictions, self._last_route = host.evictions, route
        return answer

    def _fast_call(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        parts = arguments, tuple(keywords.values()), tuple(keywords)
        signature, leaves = _jax.jax_jit.parse_arguments(*parts, *self._statics, tree_util.dispatch_registry)
        self._host.note_arrays(leaves)

        def slow_call() -> Any:
            static.slow_call = None
            self._host.take_route()
            outputs, *_ = self._cache_miss(*arguments, **keywords)
            route = self._host.take_route()
            return outputs, route and route.labelled(), route is None  # on a yes, jax will ask again

        static = _StaticPart(signature, slow_call)
        try:
            results = self._fast(static, *leaves)
        except Exception as error:
            if static.slow_call is not None and self._last_route is not None:
                self._last_route.raised(leaves, error)
            raise
        finally:
            static.slow_call = None  # jax's cache keeps the object, and must not keep the arguments
        if type(results) is not _LabelledResults:
            return results
        self._last_route = results.route
        return results.route.returned(leaves, results.outputs)


def _missed(static: _StaticPart, *_: Any) -> Any:
    assert static.slow_call is not None
    return static.slow_call()


def _is_plain_call() -> bool:
    """Neither traced, nor checked for NaNs by jax, whose check would get the labelled results."""
    return core.trace_state_clean() and not (config.debug_nans.value or config.debug_infs.value)
