"""xladiff's own evaluation by the spec, as a backend."""

from pathlib import Path

from xladiff import __version__, reference
from xladiff.backends.fingerprint import cpu_architecture, cpu_name, fingerprint
from xladiff.backends.protocol import Backend, Executable, Function, refuse_options
from xladiff.model.backend import REFERENCE, BackendSpec, Identity
from xladiff.model.program import Program
from xladiff.program.forms import as_graph
from xladiff.program.jaxlib import stablehlo


class ReferenceBackend(Backend):
    def __init__(self) -> None:
        stamp = fingerprint(["numpy"], __version__, files=Path(reference.__file__).parent.rglob("*.py"))
        self.identity = Identity(
            REFERENCE, __version__, cpu_name(), cpu_architecture(), stamp, stablehlo.get_current_version()
        )

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        refuse_options(spec)
        graph = as_graph(program)
        return Function(
            lambda inputs: (
                reference.evaluate(graph, inputs, max_steps=None, keep_values=False, noting=False).outputs
            )
        )
