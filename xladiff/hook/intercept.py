"""Getting between jax and its executables."""

import functools
import sys
import threading
import types
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from jax._src import config, pjit
from jax._src.interpreters import pxla
from jaxlib import _jax

from .origin import is_in_jax


class Observer(Protocol):
    """Of one call."""

    def returned(self, outputs: Sequence[Any]) -> None: ...
    def raised(self, error: Exception) -> None: ...


Watcher = Callable[[Sequence[Any]], Observer | None]  # of one executable; it gets the inputs of each call


class Listener(Protocol):
    def compiling(self, computation: Any) -> None: ...

    def watcher_for(self, call: Any, computation: Any, options: Mapping[str, Any] | None) -> Watcher | None:
        """`call` is jax's `ExecuteReplicated`. There is no computation if its compile was not seen."""


class Interceptor:
    def __init__(self, listener: Listener) -> None:
        self.jitted_by_user: set[str] = set()  # names of functions
        self._listener = listener
        self._known: weakref.WeakSet[Any] = weakref.WeakSet()
        self._lock = threading.RLock()
        self._originals: list[tuple[Any, str, Any]] = []
        self._unwatched: dict[int, Any] = {}  # XLA's executables, which may take the fast path

    def install(self) -> None:
        self._wrap(pjit, "make_jit", self._make_jit)
        self._wrap(pjit, "_get_fastpath_data", self._jit_fast_path)
        self._wrap(pxla, "MeshExecutableFastpathData", self._fast_path)
        self._wrap(pxla.MeshComputation, "compile", self._compile)
        self._wrap(pxla.ExecuteReplicated, "__call__", self._execute)
        self._set(pjit, "config", _ConfigThatAllowsSlowCalls())
        # What was compiled before comes through Python again. Nothing is traced or compiled again.
        _jax.PjitFunctionCache.clear_all()

    def remove(self) -> None:
        while self._originals:
            setattr(*self._originals.pop())
        for call in list(self._known):
            if isinstance(call.xla_executable, _WatchedExecutable):
                call.xla_executable = call.xla_executable.real
        self._known.clear()
        _jax.PjitFunctionCache.clear_all()

    def _set(self, owner: Any, name: str, value: Any) -> None:
        self._originals.append((owner, name, getattr(owner, name)))
        setattr(owner, name, value)

    def _wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        wraps = functools.wraps(original, updated=())
        self._set(owner, name, wraps(lambda *args, **keywords: wrapper(original, *args, **keywords)))

    def _make_jit(self, original: Any, function: Any, /, **keywords: Any) -> Any:
        if not is_in_jax(sys._getframe(3)):  # the caller of jax.jit
            self.jitted_by_user.add(getattr(function, "__name__", ""))
        return original(function, **keywords)

    def _compile(self, original: Any, computation: Any, compiler_options: Any = None, **keywords: Any) -> Any:
        self._listener.compiling(computation)
        executable = original(computation, compiler_options, **keywords)
        self._watch(executable.unsafe_call, computation, compiler_options)
        return executable

    def _execute(self, original: Any, call: Any, *arguments: Any) -> Any:
        self._watch(call, None, None)
        return original(call, *arguments)

    def _watch(self, call: Any, computation: Any, options: Mapping[str, Any] | None) -> None:
        if call in self._known:
            return
        with self._lock:
            if call not in self._known:
                if (watcher := self._listener.watcher_for(call, computation, options)) is None:
                    self._unwatched[id(call.xla_executable)] = weakref.ref(call)
                else:
                    call.xla_executable = _WatchedExecutable(call.xla_executable, watcher)
                self._known.add(call)

    def _is_unwatched(self, xla_executable: Any) -> bool:
        reference = self._unwatched.get(id(xla_executable))
        return reference is not None and reference() is not None

    def _jit_fast_path(self, original: Any, executable: Any, *arguments: Any, **keywords: Any) -> Any:
        """jit's fast path is C++, in which no call can be seen. This only saves preparing for it."""
        is_free = self._is_unwatched(getattr(executable, "xla_executable", None))
        return original(executable, *arguments, **keywords) if is_free else None

    def _fast_path(self, original: Any, xla_executable: Any, *arguments: Any) -> Any:
        return original(xla_executable, *arguments) if self._is_unwatched(xla_executable) else None


class _ConfigThatAllowsSlowCalls:
    """Under `jax.no_tracing`, jit refuses any call that comes through Python. Tracing has its own check."""

    no_tracing = types.SimpleNamespace(value=False)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, getattr(config, name))
        return getattr(config, name)


class _WatchedExecutable:
    """Sees the buffers as XLA gets them: after jax has dropped, converted and sharded the arguments."""

    def __init__(self, real: Any, watcher: Watcher) -> None:
        self.real, self._watcher = real, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def execute_sharded(self, buffers: Sequence[Any], **keywords: Any) -> Any:
        if (observer := self._watcher(buffers)) is None:
            return self.real.execute_sharded(buffers, **keywords)
        try:
            return _WatchedResults(self.real.execute_sharded(buffers, **keywords), observer)
        except Exception as error:
            observer.raised(error)
            raise


class _WatchedResults:
    def __init__(self, real: Any, observer: Observer) -> None:
        self._real, self._observer = real, observer

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def consume_with_handlers(self, handlers: Sequence[Any], strict: bool = True) -> Any:
        try:
            outputs = self._real.consume_with_handlers(handlers, strict=strict)
        except Exception as error:
            self._observer.raised(error)
            raise
        if strict:  # jax takes the tokens of ordered effects first, and not strictly
            self._observer.returned(outputs)
        return outputs
