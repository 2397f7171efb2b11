"""What a worker needs from a compiler."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from xladiff.backends.fingerprint import cpu_architecture, cpu_name
from xladiff.base import Array, BadInput
from xladiff.mlir import stablehlo
from xladiff.model import BackendProfile, BackendSpec, Disagreement, Identity, Program


@dataclass(frozen=True)
class Cost:
    flops: float | None = None
    bytes_accessed: float | None = None


class UnequalCopies(list[Array]):
    """Outputs of which two devices hold unequal copies. The list has those of the first device."""

    def __init__(self, outputs: Sequence[Array], others: Sequence[Array], where: Disagreement) -> None:
        super().__init__(outputs)
        self.others, self.where = others, where


class Executable(ABC):
    donates = False  # whether a run uses up the inputs that were staged

    @abstractmethod
    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        """Must leave `inputs` as they are."""

    def consume(self, inputs: list[Array]) -> Sequence[Array]:
        """Like `run`, but it may empty the list as it goes, so that no large input is held twice."""
        return self.run(inputs)

    def stage(self, inputs: Sequence[Array]) -> Callable[[], object]:
        """Puts the inputs on the device. Returns a function that runs and waits, but copies nothing back."""
        return lambda: self.run(inputs)

    def cost(self) -> Cost:
        return Cost()

    def serialize(self) -> bytes | None:
        """Returns bytes for the cache, which `Backend.deserialize` reads, or None if it cannot be cached."""
        return None


class Backend(ABC):
    """One device of one compiler. Options come with each compile."""

    identity: Identity

    @abstractmethod
    def __init__(self, spec: BackendSpec, profile: BackendProfile, slot: int) -> None:
        """Raises `Unavailable` if the device is absent. `slot` numbers the concurrent workers."""

    @abstractmethod
    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        """Raises `Unsupported` past a declared limit, and `CompileError` when the compiler fails."""

    def deserialize(self, data: bytes, program: Program, spec: BackendSpec) -> Executable:
        raise NotImplementedError

    def passes(self, program: Program, spec: BackendSpec) -> list[str]:
        """Returns the names of the passes that change the program, in order, if the compiler can tell."""
        return []


@dataclass(frozen=True)
class FunctionExecutable(Executable):
    call: Callable[[Sequence[Array]], Sequence[Array]]

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        return self.call(inputs)


def host_identity(profile: BackendProfile, version: str, fingerprint: str) -> Identity:
    """Returns the identity of a backend that runs on this machine's CPU."""
    newest = stablehlo.get_current_version()
    return Identity(profile, version, cpu_name(), cpu_architecture(), fingerprint, newest)


def signature_of(program: Program) -> dict[str, list[dict[str, Any]]]:
    """Returns the signature in the documented form in which plugins and commands get it."""
    return {
        side: [
            {"shape": list(type.shape), "type": type.element.name, "dtype": type.element.numpy_name}
            for type in types
        ]
        for side, types in (("inputs", program.inputs), ("outputs", program.outputs))
    }


def refuse_options(spec: BackendSpec) -> None:
    if spec.options:
        raise BadInput(f"{spec.name} takes no options, but got {spec.options[0][0]}")
