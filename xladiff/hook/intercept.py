"""Getting between jax and its executables, and out of the way again once a program's calls are kept."""

import functools
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import jax
from jax._src import pjit, stages
from jax._src.interpreters import pxla
from jaxlib import _jax

OnOutputs = Callable[[Sequence[Any]], None]


class Watcher(Protocol):
    """Of one executable."""

    def wants_more(self) -> bool: ...
    def before(self, inputs: Sequence[Any]) -> OnOutputs | None: ...


class Interceptor:
    def __init__(self, watcher_for: Callable[[Any, Mapping[str, Any] | None], Watcher | None]) -> None:
        self.jitted_by_user: set[str] = set()  # names of functions
        self._watcher_for = watcher_for
        self._watchers: weakref.WeakKeyDictionary[Any, Watcher | None] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()
        self._thread = threading.local()
        self._originals: list[tuple[Any, str, Any]] = []

    def install(self) -> None:
        self._wrap(pjit, "_need_to_rebuild_with_fdo", self._forgets_the_call)
        self._wrap(pjit, "_get_fastpath_data", self._fast_path)
        self._wrap(pxla.MeshExecutable, "create_cpp_call", self._compiled_call)
        self._wrap(pxla.MeshComputation, "compile", self._compile)
        self._wrap(jax, "jit", self._jit)
        # What was compiled before comes through Python once more. Nothing is traced or compiled again.
        _jax.PjitFunctionCache.clear_all()

    def remove(self) -> None:
        while self._originals:
            setattr(*self._originals.pop())
        for call in list(self._watchers):
            if isinstance(call.xla_executable, _Executable):
                call.xla_executable = call.xla_executable.real
        self._watchers.clear()

    def _wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        self._originals.append((owner, name, original))
        setattr(owner, name, functools.wraps(original)(lambda *args, **kw: wrapper(original, *args, **kw)))

    def _jit(self, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        self.jitted_by_user.update(getattr(function, "__name__", "") for function in arguments[:1])
        return original(*arguments, **keywords)

    def _compile(self, original: Any, computation: Any, compiler_options: Any = None, **keywords: Any) -> Any:
        executable = original(computation, compiler_options, **keywords)
        call = executable.unsafe_call
        with self._lock:
            if call not in self._watchers:
                watcher = self._watchers[call] = self._watcher_for(computation, compiler_options)
                if watcher is not None:
                    call.xla_executable = _Executable(call.xla_executable, watcher)
        return executable

    def _wants_more(self, executable: Any) -> bool:
        watcher = None if executable is None else self._watchers.get(executable.unsafe_call)
        return watcher is not None and watcher.wants_more()

    def _fast_path(self, original: Any, executable: Any, *arguments: Any, **keywords: Any) -> Any:
        self._thread.is_held = self._wants_more(executable)
        return original(executable, *arguments, **keywords)

    def _forgets_the_call(self, original: Any, profiler: Any) -> bool:
        """jax asks this while it profiles. On a yes, the next call comes through Python too."""
        return original(profiler) or getattr(self._thread, "is_held", False)

    def _compiled_call(self, original: Any, executable: Any, parameters: Any) -> Any:
        """For `jit(f).lower().compile()`, which has a fast path of its own."""
        fast, watcher = original(executable, parameters), self._watchers.get(executable.unsafe_call)
        if fast is None or watcher is None:
            return fast

        def call(*arguments: Any, **keywords: Any) -> Any:
            if watcher.wants_more():
                return stages.Compiled.call(parameters, *arguments, **keywords)[0]
            return fast(*arguments, **keywords)

        return call


class _Executable:
    """Sees the buffers as XLA gets them: after jax has dropped, converted and sharded the arguments."""

    def __init__(self, real: Any, watcher: Watcher) -> None:
        self.real, self._watcher = real, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def execute_sharded(self, buffers: Sequence[Any], **keywords: Any) -> Any:
        after = self._watcher.before(buffers)
        results = self.real.execute_sharded(buffers, **keywords)
        return results if after is None else _Results(results, after)


class _Results:
    def __init__(self, real: Any, after: OnOutputs) -> None:
        self._real, self._after = real, after
        self._tokens: list[Any] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def consume_with_handlers(self, handlers: Sequence[Any], strict: bool = True) -> Any:
        outputs = self._real.consume_with_handlers(handlers, strict=strict)
        if strict:
            self._after([*self._tokens, *outputs])
        else:  # jax takes the tokens of ordered effects first
            self._tokens += outputs
        return outputs
