"""How a backend is spelled, and what it says about itself."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from xladiff.errors import BadInput, clip

XLA_PLATFORMS = ("cpu", "cuda", "tpu")
INTERPRETER = "interpreter"
IREE = "iree"
XLA = "xla"

# The one option of the XLA backends that is xladiff's own: XLA has no flag for it.
HIGHEST_PRECISION = ("precision", "highest")

# What the iree backend gives to iree-compile, unless its options say otherwise.
IREE_FLAGS = {
    "iree-input-type": "stablehlo",
    "iree-hal-target-device": "local",
    "iree-hal-local-target-device-backends": "llvm-cpu",
    "iree-llvmcpu-target-cpu": "host",
    "iree-input-demote-f64-to-f32": "false",
}
# The types that cross IREE's boundary as they are, with its runtime's names for them.
IREE_TYPES = {
    "i1": "BOOL_8",
    "bf16": "BFLOAT_16",
    "complex<f32>": "COMPLEX_64",
    "complex<f64>": "COMPLEX_128",
}
IREE_TYPES |= {f"f{bits}": f"FLOAT_{bits}" for bits in (16, 32, 64)}
IREE_TYPES |= {f"{sign}i{bits}": f"INT_{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}

_NAME = re.compile(r"([A-Za-z][\w.-]{0,99})(?::([0-9]{1,4}))?", re.ASCII)
_OPTION = re.compile(r"(?:--)?([A-Za-z][\w.-]{0,199})(?:=([^\0]*))?", re.ASCII)
# A plus sign starts an option, unless it is that of an exponent or of a CPU feature list.
_NEXT_OPTION = re.compile(r"(?<![=,])\+(?![0-9])")


@dataclass(frozen=True)
class BackendSpec:
    """`NAME[:N][+OPTION...][@PATH]`"""

    spelling: str
    name: str
    index: int | None = None
    options: tuple[tuple[str, str], ...] = ()
    eager: bool = False
    python: str | None = None

    @staticmethod
    def parse(spelling: str) -> "BackendSpec":
        if not isinstance(spelling, str):
            raise BadInput(f"a backend is spelled as one string, not as {clip(repr(spelling))}")
        head, at, python = spelling.partition("@")
        device, *words = _NEXT_OPTION.split(head.strip())
        name = _NAME.fullmatch(device)
        options = [_OPTION.fullmatch(word) for word in words if word.lower() != "eager"]
        if name is None or None in options or (at and (not python or "\0" in python)):
            raise BadInput(
                f"{clip(spelling)!r} is not the spelling of a backend",
                "it is NAME[:N][+OPTION...][@PYTHON], as in cuda:1 or cpu+xla_disable_hlo_passes=algsimp",
            )
        built_in = name[1].lower() in (*XLA_PLATFORMS, INTERPRETER, IREE)
        return BackendSpec(
            spelling,
            name[1].lower() if built_in else name[1],
            None if name[2] is None else int(name[2]),
            tuple((option[1], "true" if option[2] is None else option[2]) for option in options if option),
            len(options) < len(words),
            python or None,
        )

    def __str__(self) -> str:
        return self.spelling

    @property
    def bare(self) -> "BackendSpec":
        """The same device with no options. Backends that are alike in this share workers."""
        return replace(self, options=(), eager=False)._respelled()

    def with_options(self, *options: tuple[str, str]) -> "BackendSpec":
        return replace(self, options=tuple((dict(self.options) | dict(options)).items()))._respelled()

    def as_eager(self) -> "BackendSpec":
        return replace(self, eager=True)._respelled()

    def _respelled(self) -> "BackendSpec":
        words = [self.name if self.index is None else f"{self.name}:{self.index}"]
        words += ["eager"] * self.eager + [f"{name}={value}" for name, value in self.options]
        return replace(self, spelling="+".join(words) + (f"@{self.python}" if self.python else ""))


def parse_backends(spellings: str | Iterable[str]) -> list[BackendSpec]:
    """Each once, in order."""
    return [
        BackendSpec.parse(each)
        for each in dict.fromkeys([spellings] if isinstance(spellings, str) else spellings)
    ]


@dataclass(frozen=True)
class Identity:
    family: str  # backends of one family are one witness
    version: str
    device: str
    architecture: str
    fingerprint: str  # changes with anything outside the program and options that can change the bits
    stablehlo: str  # the newest version that it reads
    devices: int = 1
    ordinal: int = 0  # which of them
    is_plugin: bool = False


CPU = BackendSpec.parse("cpu")
