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
    def observe_call(self, get_inputs: Callable[[], Sequence[Any]]) -> CallObserver | None: ...

    def needs_values(self) -> bool:
        """Whether a later call may be kept. It then needs the slow path, which shows its inputs first."""


class FastRoute:
    """jax's data for running one executable from C++, together with the watcher of that executable."""

    def __init__(self, data: Any, watcher: ExecutableWatcher) -> None:
        self._data, self._watcher = data, watcher
        self._kept = [index for index, is_kept in enumerate(data.kept_var_bitvec) if is_kept]
        self._constants = list(data.const_args)

    def labelled(self) -> Any:
        """Returns that data, changed so that a call's results come back as `_LabelledResults`."""
        results = _LabelledResults(self, [0] * len(self._data.out_avals))
        return self._data._replace(out_pytree_def=tree_util.dispatch_registry.flatten(results)[1])

    def returned(self, arguments: Sequence[Any], outputs: Sequence[Any]) -> Any:
        """Reports a call to the watcher, and returns its results as the pytree that the caller expects."""
        if observer := self._watcher.observe_call(lambda: self._inputs(arguments)):
            observer.returned(outputs)
        return self._data.out_pytree_def.unflatten(outputs)

    def raised(self, arguments: Sequence[Any], error: Exception) -> None:
        fits = len(self._constants) + len(arguments) == len(self._data.kept_var_bitvec)
        if fits and (observer := self._watcher.observe_call(lambda: self._inputs(arguments))):
            observer.raised(error)

    def _inputs(self, arguments: Sequence[Any]) -> list[Any]:
        """Returns the arrays that the executable got: constants first, and without unused arguments."""
        offered = [*self._constants, *arguments]
        inputs = [offered[index] for index in self._kept]
        for at in [at for at, value in enumerate(inputs) if type(value) is not _jax.ArrayImpl]:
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
    _LabelledResults, lambda results: (results.outputs, results.route), _LabelledResults
)


class FastPathHost(Protocol):
    """What a `Dispatcher` needs of the `Interceptor`."""

    is_installed: bool
    evictions: int  # how often the cache of any jitted function was cleared

    def take_route(self) -> FastRoute | None:
        """Returns, once, the route of this thread's last slow call, if its later calls may be fast."""

    def before_fast_call(self, arguments: Sequence[Any]) -> None: ...


class _StaticPart:
    """The cache key of a call's static arguments. It also carries the slow call, for a cache miss."""

    def __init__(self, signature: Any, slow_call: Callable[[], Any]) -> None:
        self.signature = signature
        self.slow_call: Callable[[], Any] | None = slow_call

    def __hash__(self) -> int:
        return hash(self.signature)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _StaticPart) and self.signature == other.signature


class Dispatcher:
    """Stands in for the `cache_miss` of a jitted function, which jax calls when it has no fast path."""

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
            self._fast = _jax.pjit(
                self._name, None, _on_cache_miss, [0], [], key, registry, pxla.cc_shard_arg
            )
            self._evictions, self._last_route = host.evictions, route
        return answer

    def _fast_call(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        parts = arguments, tuple(keywords.values()), tuple(keywords)
        signature, leaves = _jax.jax_jit.parse_arguments(*parts, *self._statics, tree_util.dispatch_registry)
        self._host.before_fast_call(leaves)

        def slow_call() -> Any:
            static.slow_call = None
            self._host.take_route()
            outputs, *_ = self._cache_miss(*arguments, **keywords)
            route = self._host.take_route()
            # The third value tells jax not to cache the lack of a fast path, but to ask again.
            return outputs, route and route.labelled(), route is None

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


def _on_cache_miss(static: _StaticPart, *_: Any) -> Any:
    assert static.slow_call is not None
    return static.slow_call()


def _is_plain_call() -> bool:
    """Whether jax neither traces this call nor checks it for NaNs, which would see `_LabelledResults`."""
    return core.trace_state_clean() and not (config.debug_nans.value or config.debug_infs.value)
