"""Any backend on one device, with the partitioning taken out of the program."""

from collections.abc import Callable, Sequence

from xladiff.backends.protocol import Cost, Executable
from xladiff.base import Array
from xladiff.ir import to_text
from xladiff.mlir import as_graph, bindings, to_program
from xladiff.model import Program
from xladiff.sharding import Unsharding, checked_unsharding


def unsharded_program(program: Program) -> tuple[Program, Unsharding]:
    """Returns the program for one device, and the `Unsharding` that checks and picks its outputs."""
    unsharding = checked_unsharding(as_graph(program))
    with bindings.parsed(to_text(unsharding.graph).encode()) as module:
        return to_program(module, program.label).with_compile_options(program.compile_options), unsharding


class UnshardedExecutable(Executable):
    def __init__(self, program: Program, compile: Callable[[Program], Executable]) -> None:
        whole, self._unsharding = unsharded_program(program)
        self._inner = compile(whole)
        self.donates = self._inner.donates

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        return self._unsharding.checked(self._inner.run(inputs))

    def consume(self, inputs: list[Array]) -> Sequence[Array]:
        return self._unsharding.checked(self._inner.consume(inputs))

    def stage(self, inputs: Sequence[Array]) -> Callable[[], object]:
        return self._inner.stage(inputs)

    def cost(self) -> Cost:
        return self._inner.cost()
