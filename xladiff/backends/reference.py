"""xladiff's own evaluation by the spec, as a backend."""

from collections.abc import Sequence
from pathlib import Path

from xladiff import __version__, ops, oracle
from xladiff.backends.fingerprint import fingerprint
from xladiff.backends.protocol import Backend, Executable, FunctionExecutable, host_identity, refuse_options
from xladiff.base import Array
from xladiff.mlir import as_graph
from xladiff.model import BackendProfile, BackendSpec, Program


class ReferenceBackend(Backend):
    def __init__(self, spec: BackendSpec, profile: BackendProfile, slot: int) -> None:
        source = [file for part in (ops, oracle) for file in Path(part.__path__[0]).rglob("*.py")]
        stamp = fingerprint(["numpy"], __version__, files=source)
        self.identity = host_identity(profile, __version__, stamp)

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        refuse_options(spec)
        graph = as_graph(program)

        def run(inputs: Sequence[Array]) -> Sequence[Array]:
            return oracle.evaluate(
                graph, inputs, max_steps=None, keep_values=False, track_freedoms=False
            ).outputs

        return FunctionExecutable(run)
