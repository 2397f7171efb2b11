"""Compilers of other packages, from the entry-point group `xladiff.backends`."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from xladiff.backends.fingerprint import fingerprint
from xladiff.backends.names import installed_plugins
from xladiff.backends.protocol import Backend, Executable, FunctionExecutable, host_identity, signature_of
from xladiff.backends.registry import BUILT_IN
from xladiff.base import Array, CompileError, Crash, Unavailable, XladiffError, as_given, clip
from xladiff.mlir import as_text
from xladiff.model import BackendProfile, BackendSpec, Program


class PluginBackend(Backend):
    def __init__(self, spec: BackendSpec, profile: BackendProfile, slot: int) -> None:
        point = installed_plugins()[spec.name]
        self._name = point.name
        with _translated(Unavailable, f"the plugin {point.name} did not start"):
            self._plugin = point.load()()
        version = str(getattr(self._plugin, "version", point.dist.version if point.dist else "unknown"))
        stamp = fingerprint([point.module.partition(".")[0]], point.value, version)
        host = host_identity(self._declared_profile(profile), version, stamp)
        self.identity = replace(
            host,
            device=str(getattr(self._plugin, "device", host.device)),
            architecture=str(getattr(self._plugin, "architecture", host.architecture)),
        )

    def _declared_profile(self, profile: BackendProfile) -> BackendProfile:
        family = str(getattr(self._plugin, "family", profile.family))
        return replace(
            profile,
            family=family,
            arithmetic=str(getattr(self._plugin, "arithmetic", None) or ""),
            uses_llvm=any(built_in.uses_llvm for built_in in BUILT_IN.values() if built_in.family == family),
        )

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        with _translated(CompileError, f"{self._name} could not compile it"):
            compiled = self._plugin.compile(
                as_text(program), dict(spec.options), **self._optional_arguments(program)
            )

        def run(inputs: Sequence[Array]) -> list[Array]:
            with _translated(Crash, f"{self._name} could not run it"):
                outputs = [np.array(output) for output in compiled([array.copy() for array in inputs])]
            try:
                return [as_given(output, f"output {index}").array for index, output in enumerate(outputs)]
            except XladiffError as error:
                raise Crash(f"{self._name} ran, but its {error.message}") from None

        return FunctionExecutable(run)

    def _optional_arguments(self, program: Program) -> dict[str, object]:
        """A plugin's `compile` gets the signature only if it has a parameter of that name."""
        try:
            named = list(inspect.signature(self._plugin.compile).parameters)[2:]
        except ValueError:  # it is native code
            return {}
        return {"signature": signature_of(program)} if "signature" in named else {}


@contextmanager
def _translated(failure: type[XladiffError], what: str) -> Iterator[None]:
    """Turns any exception of the plugin into `failure`."""
    try:
        yield
    except XladiffError:
        raise
    except Exception as error:
        raise failure(f"{what}: {type(error).__name__}: {clip(' '.join(str(error).split()), 500)}") from None
