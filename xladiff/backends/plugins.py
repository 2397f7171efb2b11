"""Compilers of other packages, from the entry-point group `xladiff.backends`."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import numpy as np

from xladiff.backends.fingerprint import cpu_architecture, cpu_name, fingerprint
from xladiff.backends.protocol import Backend, Executable, Function
from xladiff.backends.signature import signature_of
from xladiff.base.errors import CompileError, Crash, Unavailable, XladiffError, clip
from xladiff.base.values.given import as_given
from xladiff.base.values.types import Array
from xladiff.mlir.forms import as_text
from xladiff.mlir.jaxlib import stablehlo
from xladiff.model.backend import BackendSpec, Identity
from xladiff.model.program import Program


def installed_plugins() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="xladiff.backends")}


class PluginBackend(Backend):
    def __init__(self, point: EntryPoint) -> None:
        self._name = point.name
        with _translated(Unavailable, f"the plugin {point.name} did not start"):
            self._plugin = point.load()()
        version = str(getattr(self._plugin, "version", point.dist.version if point.dist else "unknown"))
        files = [
            Path(inspect.getfile(type(self._plugin))),
            *map(Path, getattr(self._plugin, "libraries", ())),
        ]
        self.identity = Identity(
            str(getattr(self._plugin, "family", point.name)),
            version,
            str(getattr(self._plugin, "device", cpu_name())),
            str(getattr(self._plugin, "architecture", cpu_architecture())),
            fingerprint([point.module.partition(".")[0]], point.value, version, files=files),
            stablehlo.get_current_version(),
            is_plugin=True,
        )

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        with _translated(CompileError, f"{self._name} could not compile it"):
            compiled = self._plugin.compile(as_text(program), dict(spec.options), **self._extras(program))

        def run(inputs: Sequence[Array]) -> list[Array]:
            with _translated(Crash, f"{self._name} could not run it"):
                outputs = [np.array(output) for output in compiled([array.copy() for array in inputs])]
            try:
                return [as_given(output, f"output {index}").array for index, output in enumerate(outputs)]
            except XladiffError as error:
                raise Crash(f"{self._name} ran, but its {error.message}") from None

        return Function(run)

    def _extras(self, program: Program) -> dict[str, object]:
        """Only a `compile` that names the signature gets it."""
        try:
            named = list(inspect.signature(self._plugin.compile).parameters)[2:]
        except ValueError:  # it is native code
            return {}
        return {"signature": signature_of(program)} if "signature" in named else {}


@contextmanager
def _translated(failure: type[XladiffError], what: str) -> Iterator[None]:
    try:
        yield
    except XladiffError:
        raise
    except Exception as error:
        raise failure(f"{what}: {type(error).__name__}: {clip(' '.join(str(error).split()), 500)}") from None
