"""How a backend is spelled, and what it says about itself."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from xladiff.base import BadInput, clip
from xladiff.model.profile import BackendProfile, Option

# For these backends the path after `@` is a program or a library. For any other it is a Python interpreter.
_COMMAND, _LIBRARY = "command", "pjrt"
_UNSHARDED, _ARITHMETIC = ("unsharded", "true"), "arithmetic"

# The one option of the XLA backends that is xladiff's own: XLA has no flag for it.
HIGHEST_PRECISION = ("precision", "highest")

_NAME = re.compile(r"([A-Za-z][\w.-]{0,99})(?::([0-9]{1,4}))?", re.ASCII)
_OPTION = re.compile(r"(?:--)?([A-Za-z][\w.-]{0,199})(?:=([^\0]*))?", re.ASCII)
# A plus sign starts an option, unless it is that of an exponent or of a CPU feature list.
_NEXT_OPTION = re.compile(r"(?<![=,])\+(?![0-9])")
_FOR_COMPILE = re.compile(r"xla_|precision$|(exec_time_)?optimization_(level|effort)$|memory_fitting_")


@dataclass(frozen=True)
class BackendSpec:
    """A backend as the user spells it: `NAME[:N][+OPTION...][@PATH]`."""

    spelling: str
    name: str
    index: int | None = None
    options: tuple[Option, ...] = ()
    eager: bool = False
    python: str | None = None  # the interpreter of another environment, in which the backend runs
    unsharded: bool = False
    path: str | None = None  # the program of `command`, or the library of `pjrt`
    arithmetic: str = ""  # as the user declares it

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
        # These two look like options, but are xladiff's own and reach no compiler.
        own = [
            (key, text) for key, text in options if (key.lower(), text) == _UNSHARDED or key == _ARITHMETIC
        ]
        name = named[1].lower()
        takes_path, place = name in (_COMMAND, _LIBRARY), path or None
        return BackendSpec(
            spelling,
            name,
            None if named[2] is None else int(named[2]),
            tuple(option for option in options if option not in own),
            eager=len(matches) < len(words),
            python=None if takes_path else place,
            unsharded=any(word != _ARITHMETIC for word, _ in own),
            path=place if takes_path else None,
            arithmetic=dict(own).get(_ARITHMETIC, ""),
        )

    def __str__(self) -> str:
        return self.spelling

    def runs_unsharded(self, profile: BackendProfile) -> bool:
        """Whether the backend gets a program for one device, with the collectives taken out."""
        return self.unsharded or self.eager or not profile.partitions

    @property
    def create_options(self) -> tuple[Option, ...]:
        """The options that a PJRT library gets when its client is made. The others go to each compile."""
        is_library = self.name == _LIBRARY and self.path is not None
        return tuple(option for option in self.options if is_library and not _FOR_COMPILE.match(option[0]))

    @property
    def bare(self) -> "BackendSpec":
        """The same device without compile options. Backends with the same `bare` spec share workers."""
        return replace(self, options=self.create_options, eager=False, unsharded=False)._respelled()

    @property
    def meaning(self) -> "BackendSpec":
        """A key that is equal for all spellings of one backend, such as `cpu`, `CPU` and `cpu:0`."""
        options = tuple(sorted(dict(self.options).items()))
        python, path = (place and os.path.abspath(place) for place in (self.python, self.path))
        whole = replace(self, index=self.index or 0, options=options, python=python, path=path)
        return replace(whole, spelling="", arithmetic="")

    def with_options(self, *options: Option) -> "BackendSpec":
        return replace(self, options=tuple((dict(self.options) | dict(options)).items()))._respelled()

    def with_arithmetic(self, declared: str) -> "BackendSpec":
        return replace(self, arithmetic=declared)._respelled()

    def as_eager(self) -> "BackendSpec":
        return replace(self, eager=True)._respelled()

    def as_unsharded(self) -> "BackendSpec":
        return replace(self, unsharded=True)._respelled()

    def _respelled(self) -> "BackendSpec":
        words = [self.name if self.index is None else f"{self.name}:{self.index}"]
        if self.unsharded:
            words.append("unsharded")
        if self.eager:
            words.append("eager")
        if self.arithmetic:
            words.append(f"{_ARITHMETIC}={self.arithmetic}")
        words += [f"{name}={value}" for name, value in self.options]
        path = self.python or self.path
        return replace(self, spelling="+".join(words) + (f"@{path}" if path else ""))


def parse_backends(spellings: str | Iterable[str]) -> list[BackendSpec]:
    """The backends in order, without duplicates such as `cpu` and `CPU`. `cpu:0` is kept next to `cpu`."""
    specs: dict[object, BackendSpec] = {}
    for spec in map(BackendSpec.parse, [spellings] if isinstance(spellings, str) else spellings):
        specs.setdefault((spec.meaning, spec.index), spec)
    return list(specs.values())


def options_in(text: str) -> tuple[Option, ...]:
    """Parse words of the form `NAME=VALUE`, with spaces or line breaks between them."""
    return tuple((name, value) for name, _, value in (word.partition("=") for word in text.split()))


@dataclass(frozen=True)
class Identity:
    """What a started backend says about itself."""

    profile: BackendProfile
    version: str
    device: str
    architecture: str
    fingerprint: str  # changes with anything outside the program and options that can change the bits
    stablehlo: str  # the newest version that it reads
    devices: int = 1
    ordinal: int = 0  # the index of the device in use

    @property
    def family(self) -> str:
        return self.profile.family


CPU = BackendSpec.parse("cpu")
