"""How a backend is spelled, and what it says about itself."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from xladiff.base.errors import BadInput, clip

XLA_PLATFORMS = ("cpu", "cuda", "tpu")
INTERPRETER = "interpreter"
IREE = "iree"
XLA = "xla"
REFERENCE, COMMAND, PJRT = "reference", "command", "pjrt"
UNSHARDED = ("unsharded", "true")
PLUGIN_GROUP = "xladiff.backends"

_OWN_NAMES = (*XLA_PLATFORMS, INTERPRETER, IREE, REFERENCE, COMMAND, PJRT)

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
_FOR_COMPILE = re.compile(r"xla_|precision$|(exec_time_)?optimization_(level|effort)$|memory_fitting_")


@dataclass(frozen=True)
class BackendSpec:
    """`NAME[:N][+OPTION...][@PATH]`"""

    spelling: str
    name: str
    index: int | None = None
    options: tuple[tuple[str, str], ...] = ()
    eager: bool = False
    python: str | None = None  # of another environment, in which the backend runs
    unsharded: bool = False
    path: str | None = None  # the program of `command`, or the library of `pjrt`

    @staticmethod
    def parse(spelling: str) -> "BackendSpec":
        if not isinstance(spelling, str):
            raise BadInput(f"a backend is spelled as one string, not as {clip(repr(spelling))}")
        head, at, path = spelling.partition("@")
        device, *words = _NEXT_OPTION.split(head.strip())
        named = _NAME.fullmatch(device)
        matches = [_OPTION.fullmatch(word) for word in words if word.lower() != "eager"]
        if named is None or None in matches or (at and (not path or "\0" in path)):
            raise BadInput(
                f"{clip(spelling)!r} is not the spelling of a backend",
                "it is NAME[:N][+OPTION...][@PATH], as in cuda:1 or cpu+xla_disable_hlo_passes=algsimp",
            )
        options = [(match[1], "true" if match[2] is None else match[2]) for match in matches if match]
        others = [option for option in options if (option[0].lower(), option[1]) != UNSHARDED]
        name = named[1].lower() if named[1].lower() in _OWN_NAMES else named[1]
        takes_path = name in (COMMAND, PJRT)
        return BackendSpec(
            spelling,
            name,
            None if named[2] is None else int(named[2]),
            tuple(others),
            eager=len(matches) < len(words),
            python=None if takes_path else path or None,
            unsharded=len(others) < len(options),
            path=path or None if takes_path else None,
        )

    def __str__(self) -> str:
        return self.spelling

    @property
    def create_options(self) -> tuple[tuple[str, str], ...]:
        """Those that a PJRT library gets when its client is made. The others go to each compile."""
        is_library = self.name == PJRT and self.path is not None
        return tuple(option for option in self.options if is_library and not _FOR_COMPILE.match(option[0]))

    @property
    def bare(self) -> "BackendSpec":
        """The same device with no options for a compile. Backends that are alike in this share workers."""
        return replace(self, options=self.create_options, eager=False, unsharded=False)._respelled()

    @property
    def meaning(self) -> "BackendSpec":
        """Equal for all spellings of one backend, such as `cpu`, `CPU` and `cpu:0`."""
        options = tuple(sorted(dict(self.options).items()))
        python, path = (place and os.path.abspath(place) for place in (self.python, self.path))
        return replace(self, spelling="", index=self.index or 0, options=options, python=python, path=path)

    def with_options(self, *options: tuple[str, str]) -> "BackendSpec":
        return replace(self, options=tuple((dict(self.options) | dict(options)).items()))._respelled()

    def as_eager(self) -> "BackendSpec":
        return replace(self, eager=True)._respelled()

    def as_unsharded(self) -> "BackendSpec":
        return replace(self, unsharded=True)._respelled()

    def _respelled(self) -> "BackendSpec":
        words = [self.name if self.index is None else f"{self.name}:{self.index}"]
        words += ["unsharded"] * self.unsharded + ["eager"] * self.eager
        words += [f"{name}={value}" for name, value in self.options]
        path = self.python or self.path
        return replace(self, spelling="+".join(words) + (f"@{path}" if path else ""))


def parse_backends(spellings: str | Iterable[str]) -> list[BackendSpec]:
    """Each once, in order and as it was first spelled, so that none is compared with itself."""
    specs: dict[object, BackendSpec] = {}
    for spec in map(BackendSpec.parse, [spellings] if isinstance(spellings, str) else spellings):
        specs.setdefault((spec.meaning, spec.index), spec)
    return list(specs.values())


def lowering_notes(backends: Iterable[BackendSpec]) -> list[str]:
    """A pass on another environment's jaxlib is easily taken for a safe upgrade of jax."""
    return [
        f"{backend} compiles this very module, so how its own jax would lower the function is not compared; "
        "xladiff capture --against does that"
        for backend in backends
        if backend.python and backend.name in XLA_PLATFORMS
    ]


def self_judging_notes(backends: Iterable[BackendSpec]) -> list[str]:
    """For the commands in which the reference is the judge."""
    return [
        f"{backend} is compared with its own answers, so a pass there says nothing of any compiler"
        for backend in backends
        if backend.name == REFERENCE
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
