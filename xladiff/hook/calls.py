"""What the log of a capture notes of each call, whether or not the call became a case."""

from dataclasses import dataclass

CALLS_FILE = "calls.jsonl"
ARRAYS_FOLDER = "arrays"
HELPERS_FOLDER = "helpers"
MOST_LOG_BYTES = 1 << 29


@dataclass(frozen=True)
class Setup:
    """The versions, device and settings with which a program was traced and compiled."""

    jax: str
    jaxlib: str
    platform: str
    device: str
    xla_flags: str
    options: str
    python: str
    system: str = ""  # the processor, or the GPU's driver and libraries
    settings: str = ""  # jax's, as a JSON object

    @property
    def compiler(self) -> str:
        """A key for all that decides which machine code a module becomes."""
        return "\n".join([self.jaxlib, self.platform, self.device, self.system, self.xla_flags, self.options])


@dataclass(frozen=True)
class CapturedProgram:
    """One compiled function."""

    function: str
    source: str  # where the function is defined, as in train.py:12
    is_helper: bool  # whether it is one of jax's small functions, as in an eager jnp.mean
    module: str  # a hash that leaves out locations; empty if the module was never seen
    setup: Setup
    input_types: str  # as in "2x3xf32 i32"
    output_types: str
    outline: str = ""  # a hash of the module without the elements of its array constants
    constants: int = 0  # how many of its first inputs are arrays that the function closes over
    has_callbacks: bool = False  # whether it has Python callbacks, which its cases lack
    other_flags: str = ""  # the XLA_FLAGS that its cases cannot hold as compile options
    may_vary: bool = False  # whether the compiler is free to give other bits on the next run
    has_unseen_code: bool = False  # whether its module was not seen, or has a custom call of the command's

    @property
    def machine_code(self) -> str:
        """A key that is equal for two programs if the same compiler got the same module."""
        return f"{self.module}\n{self.setup.compiler}"


@dataclass(frozen=True, slots=True)
class Call:
    program: CapturedProgram
    step: int  # how many calls of the program came before it in its process
    thread: str  # the ids of its process and thread, as in 4711.4712
    time: int  # when it was made, in nanoseconds
    inputs: str = ""  # a checksum for each input, with spaces between
    outputs: str | None = None  # likewise, or None if the outputs could not be read
    case: str = ""  # the folder of its case within the capture, if it was kept
    reason: str = ""  # why it was not kept, although it was chosen
    error: str = ""  # what it raised in place of results
    has_nan: bool = False  # whether it returned a NaN, other than one that a helper only passed on
    took_answers: bool = False  # whether a Python callback may have given it values
    is_unrepeatable: bool = False  # whether its program was seen to give other bits on equal inputs
    hashes: str = ""  # the SHA-256 of each input and then each output, for a comparison with format 1

    @property
    def function(self) -> str:
        return self.program.function

    @property
    def setup(self) -> Setup:
        return self.program.setup

    @property
    def is_lost(self) -> bool:
        """Whether it is a call of the command's own function that was chosen, but could not be kept."""
        return bool(self.reason) and not self.program.is_helper

    @property
    def title(self) -> str:
        return f"{self.function} (step {self.step})"
