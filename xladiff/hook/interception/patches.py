"""Patches jax's private functions, so that a listener sees each compile and each call of an executable."""

import functools
import importlib
import os
import sys
import threading
import types
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from jax._src import config, pjit, source_info_util, traceback_util
from jax._src.interpreters import pxla
from jaxlib import _jax

from ..programs.origin import HOOK_FOLDER, is_in_jax
from .fast_path import CallObserver, Dispatcher, ExecutableWatcher, FastRoute

# These frames are on the stack while jax traces, and must not pass for the user's lines.
source_info_util.register_exclusion(HOOK_FOLDER)
traceback_util.register_exclusion(HOOK_FOLDER.removesuffix(os.sep))


class Listener(Protocol):
    def before_compile(self, computation: Any) -> None: ...

    def before_fast_call(self, arguments: Sequence[Any]) -> None:
        """The last chance to read the arguments that the call will donate."""

    def watcher_for(
        self, call: Any, computation: Any, options: Mapping[str, Any] | None
    ) -> ExecutableWatcher | None:
        """`call` is jax's `ExecuteReplicated`. There is no computation if its compile was not seen."""


class Interceptor:
    def __init__(self, listener: Listener) -> None:
        self.jitted_by_user: set[str] = set()  # names of functions
        self.is_installed, self.evictions = False, 0
        self.before_fast_call = listener.before_fast_call
        self._listener = listener
        self._seen_calls: weakref.WeakSet[Any] = weakref.WeakSet()
        # jax's `ExecuteReplicated` objects, by the id of XLA's executable
        self._calls: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._lock, self._thread = threading.RLock(), threading.local()
        self._originals: list[tuple[Any, str, Any]] = []

    def install(self) -> None:
        self._wrap(pjit, "make_jit", self._make_jit)
        self._wrap(pjit, "jit_evict_fn", self._evict)
        self._wrap(pjit, "_get_fastpath_data", self._jit_fast_path)
        self._wrap(pxla, "MeshExecutableFastpathData", self._fast_path)
        self._wrap(pxla.MeshComputation, "compile", self._compile)
        self._wrap(pxla.ExecuteReplicated, "__call__", self._execute)
        # Under `jax.no_tracing`, jit refuses any call that comes through Python. Tracing has its own check.
        self._set(pjit, "config", _PatchedModule(config, no_tracing=types.SimpleNamespace(value=False)))
        for module in (pjit, pxla):
            self._set(module, "_jax", _PatchedModule(_jax, pjit=self._jitted_function))
        self.is_installed = True
        # Functions that were jitted earlier lose their fast paths, but not their traces or executables.
        _jax.PjitFunctionCache.clear_all()

    def remove(self) -> None:
        self.is_installed = False
        while self._originals:
            setattr(*self._originals.pop())
        for call in list(self._seen_calls):
            if isinstance(call.xla_executable, _WatchedExecutable):
                call.xla_executable = call.xla_executable.real
        self._seen_calls.clear()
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
        self._listener.before_compile(computation)
        executable = original(computation, compiler_options, **keywords)
        self._watch(executable.unsafe_call, computation, compiler_options)
        return executable

    def _execute(self, original: Any, call: Any, *arguments: Any) -> Any:
        self._watch(call, None, None)
        return original(call, *arguments)

    def _watch(self, call: Any, computation: Any, options: Mapping[str, Any] | None) -> None:
        if call in self._seen_calls:
            return
        with self._lock:
            if call not in self._seen_calls:
                self._calls[id(call.xla_executable)] = call
                if watcher := self._listener.watcher_for(call, computation, options):
                    call.xla_executable = _WatchedExecutable(call.xla_executable, watcher)
                self._seen_calls.add(call)

    def _jitted_function(self, name: str, function: Any, cache_miss: Any, *rest: Any) -> Any:
        return _jax.pjit(name, function, Dispatcher(self, name, cache_miss, *rest[:2]), *rest)

    def _evict(self, original: Any, function: Any) -> None:
        self.evictions += 1
        original(function)

    def take_route(self) -> FastRoute | None:
        return vars(self._thread).pop("route", None)

    def _jit_fast_path(self, original: Any, executable: Any, *arguments: Any, **keywords: Any) -> Any:
        self.take_route()  # drops the route of a call that was made while this one was traced
        return original(executable, *arguments, **keywords)

    def _fast_path(self, original: Any, xla_executable: Any, *arguments: Any) -> Any:
        """jax gets no fast path for a watched executable. A `Dispatcher` may take it as a route instead."""
        data, call = original(xla_executable, *arguments), self._calls.get(id(xla_executable))
        if call is None:
            return None
        if not isinstance(call.xla_executable, _WatchedExecutable):
            return data
        if not call.xla_executable.watcher.needs_values():
            self._thread.route = FastRoute(data, call.xla_executable.watcher)
        return None


class _PatchedModule:
    """A stand-in for a module with some attributes replaced. Only the module that is given it sees them."""

    def __init__(self, module: types.ModuleType, **replaced: Any) -> None:
        vars(self).update(replaced, _module=module)

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(self._module, name))

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self._module.__name__,)


class _WatchedExecutable:
    """Sees the buffers as XLA gets them: after jax has dropped, converted and sharded the arguments."""

    def __init__(self, real: Any, watcher: ExecutableWatcher) -> None:
        self.real, self.watcher = real, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def execute_sharded(self, buffers: Sequence[Any], **keywords: Any) -> Any:
        if (observer := self.watcher.observe_call(lambda: buffers)) is None:
            return self.real.execute_sharded(buffers, **keywords)
        try:
            return _WatchedResults(self.real.execute_sharded(buffers, **keywords), observer)
        except Exception as error:
            observer.raised(error)
            raise


class _WatchedResults:
    def __init__(self, real: Any, observer: CallObserver) -> None:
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
