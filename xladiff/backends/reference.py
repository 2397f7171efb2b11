"""xladiff's own evaluation by the spec, as a backend."""

from pathlib import Path

from xladiff import __version__, ops, oracle
from xladiff.backends.fingerprint import cpu_architecture, cpu_name, fingerprint
from xladiff.backends.protocol import Backend, Executable, Function, refuse_options
from xladiff.mlir.forms import as_graph
from xladiff.mlir.jaxlib import stablehlo
from xladiff.model.backend import REFERENCE, BackendSpec, Identity
from xladiff.model.program import Program


class ReferenceBackend(Backend):
    def __init__(self) -> None:
        source = [file for part in (ops, oracle) for file in Path(part.__path__[0]).rglob("*.py")]
        stamp = fingerprint(["numpy"], __version__, files=source)
        self.identity = Identity(
            REFERENCE, __version__, cpu_name(), cpu_architecture(), stamp, stablehlo.get_current_version()
        )

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        refuse_options(spec)
        graph = as_graph(program)
        return Function(
            lambda inputs: (
                oracle.evaluate(graph, inputs, max_steps=None, keep_values=False, noting=False).outputs
            )
        )
