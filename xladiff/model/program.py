"""A module as the user has it, and as a compiler gets it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xladiff.base import Array, TensorType, Tolerance
from xladiff.model.compile_options import CompileOptions

MAX_MODULE_BYTES = 4 << 30


@dataclass(frozen=True)
class Source:
    """One function of a module, which is in a file or in memory, in any form."""

    label: str
    content: Path | bytes
    function: str = "main"
    checks_itself: bool = True  # whether to take inputs and goldens from its own checks, if it has any
    compile_options: CompileOptions = ()
    lines: tuple[int, int] | None = None  # the first and last of its part, in a file split by `// -----`

    @staticmethod
    def of_file(path: Path, function: str = "main") -> "Source":
        return Source(str(path), path.absolute(), function.removeprefix("@"))

    @staticmethod
    def of_text(text: str) -> "Source":
        return Source("<module>", text.encode())


@dataclass(frozen=True)
class OwnChecks:
    """The inputs, goldens and tolerances that a self-checking function holds."""

    inputs: tuple[Array, ...]
    expected: tuple[Array, ...]
    tolerances: tuple[Tolerance, ...]

    def on_each_of(self, replicas: int) -> "OwnChecks":
        """The same values for each replica, along a new leading axis."""
        inputs, expected = (
            tuple(array[None].repeat(replicas, 0) for array in arrays)
            for arrays in (self.inputs, self.expected)
        )
        return replace(self, inputs=inputs, expected=expected)


@dataclass(frozen=True)
class Program:
    """A module whose only public function is `main`, which takes and returns tensors."""

    code: bytes  # MLIR bytecode
    digest: str
    label: str
    inputs: tuple[TensorType, ...]
    outputs: tuple[TensorType, ...]
    ops: Mapping[str, int]
    elements: frozenset[str]  # its element types, and "tuple", "token", "quant" or "?" (a dynamic size)
    custom_calls: frozenset[str]
    own_checks: OwnChecks | None = None
    # For each input of a jax.export file, its dimensions as written there: "4", "b" or "2*b".
    dimensions: tuple[tuple[str, ...], ...] = ()
    platforms: tuple[str, ...] = ()  # of a jax.export file, which may hold other code for each
    # Pytree paths, "" where one has none. Each is empty, or as long as the signature.
    input_names: tuple[str, ...] = ()
    output_names: tuple[str, ...] = ()
    # With replicas, `inputs` and `outputs` have one more leading axis than the types of `main`.
    partitions: int = 1
    replicas: int = 1
    uses_gspmd: bool = False  # as opposed to Shardy
    donates: bool = False
    has_layouts: bool = False
    compile_options: CompileOptions = ()  # for XLA; the backend's own options override them

    @property
    def devices(self) -> int:
        return self.partitions * self.replicas

    def with_compile_options(self, options: CompileOptions) -> "Program":
        if options == self.compile_options:
            return self
        digest = hashlib.sha256(repr((self.digest, options)).encode()).hexdigest()
        return replace(self, digest=digest, compile_options=options)

    def named(self, inputs: Sequence[str], outputs: Sequence[str]) -> "Program":
        """The program with these pytree paths. A list that does not have one for each value is ignored."""
        return replace(
            self,
            input_names=tuple(inputs) if len(inputs) == len(self.inputs) else self.input_names,
            output_names=tuple(outputs) if len(outputs) == len(self.outputs) else self.output_names,
        )

    @property
    def has_floats(self) -> bool:
        return any(name.startswith(("f", "bf", "complex", "tf", "quant")) for name in self.elements)

    @property
    def is_dynamic(self) -> bool:
        return not all(type.is_static for type in self.inputs)


@dataclass(frozen=True)
class FunctionSummary:
    name: str
    public: bool
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    ops: Mapping[str, int]


@dataclass(frozen=True)
class ModuleSummary:
    form: str
    functions: tuple[FunctionSummary, ...]
    partitions: int = 1
    replicas: int = 1
