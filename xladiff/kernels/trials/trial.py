"""A trial and its outcome. A trial is one call of a kernel, and its text is enough to repeat it."""

from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any

from xladiff.base import BadInput, Picture, clip
from xladiff.kernels.libraries.layouts import CONTIGUOUS, LAYOUTS
from xladiff.kernels.spec.specification import KernelSpec, Sizes, Types, as_element
from xladiff.kernels.trials.values import FAMILIES, NORMAL
from xladiff.oracle import KernelFreedom

UPSTREAM = "upstream"  # in place of the name of an input, the gradients of the outputs
_CHOICES = {
    "values": tuple(FAMILIES),
    "layout": tuple(LAYOUTS),
    "allocated": ("nan", "zeros"),
    "around": ("nan", "zeros"),
    "upstream": ("random", "ones"),
}


@dataclass(frozen=True)
class KernelTrial:
    sizes: Sizes = field(hash=False)
    types: Types = field(hash=False)
    values: str = NORMAL
    only: str = ""  # the one input that has those values, while the others have normal ones
    seed: int = 0
    upstream: str = "random"  # what the gradients of the outputs are
    layout: str = CONTIGUOUS
    layout_of: str = ""  # the one input that has this layout, while the others are contiguous
    allocated: str = "nan"  # what the memory that the kernel allocates is filled with
    around: str = "nan"  # what the memory around its inputs holds
    repeats: int = 1
    config: int = 0

    def __str__(self) -> str:
        settings = {each.name: getattr(self, each.name) for each in fields(self)[2:]}
        changed = {name: value for name, value in settings.items() if value != getattr(KernelTrial, name)}
        pairs = {**self.sizes, **self.types, "values": self.values, **changed}
        return ",".join(f"{name}={value}" for name, value in pairs.items())

    @property
    def data(self) -> str:
        """The part of the spelling that decides the inputs, and so the reference's answer."""
        return str(KernelTrial(self.sizes, self.types, self.values, self.only, self.seed, self.upstream))

    def with_size(self, name: str, size: int) -> "KernelTrial":
        return replace(self, sizes=self.sizes | {name: size})

    @staticmethod
    def parse(text: str, spec: KernelSpec) -> "KernelTrial":
        """The inverse of `str(trial)`. Raises `BadInput` if the kernel has no such trial."""
        words = (word.partition("=") for word in text.split(","))
        given = {name.strip(): value.strip() for name, _, value in words}
        hint = "copy the trial from the line that starts with repeat"
        if missing := [name for name in (*spec.sizes, *spec.types) if name not in given]:
            raise BadInput(f"the trial {clip(text)!r} does not give {missing[0]}", hint)
        types = {name: as_element(given.pop(name)) for name in spec.types}
        choices = {**_CHOICES, "only": spec.arguments.names, "layout_of": array_names(spec)}
        settings: dict[str, Any] = {}
        for name, value in given.items():
            is_number = name in (*spec.sizes, "seed", "repeats", "config")
            is_valid = (
                (value.isdecimal() and len(value) < 20) if is_number else value in choices.get(name, ())
            )
            if not is_valid:
                raise BadInput(f"the trial has {clip(f'{name}={value}')}, which this kernel lacks", hint)
            settings[name] = int(value) if is_number else value
        trial = KernelTrial({name: settings.pop(name) for name in spec.sizes}, types, **settings)
        if not spec.admits(trial.sizes) or trial.config >= len(spec.configs) or not trial.repeats:
            raise BadInput(f"the trial {clip(text)!r} has sizes or a config that this kernel lacks", hint)
        return trial


def array_names(spec: KernelSpec) -> list[str]:
    """The names of the arrays that a call of the kernel is given, as `layout_of` takes them."""
    return [*spec.arguments.names, UPSTREAM] if spec.grad else spec.arguments.names


class OutcomeKind(StrEnum):
    """From the best to the worst. `WRONG` and all after it are failures of the kernel."""

    PASSED = "passed"
    UNPROVEN = "unproven"  # the kernel ran, but a bug could have hidden
    REFUSED = "refused"  # a layout that the kernel does not take
    NOT_TRIED = "not-tried"
    POINTLESS = "pointless"  # this kind of trial does not apply to this reference
    WRONG_LOWERING = "wrong-lowering"  # of the reference, so that nothing can be said of the kernel
    WRONG = "wrong"
    WRONG_FORM = "wrong-form"  # of the outputs: their tree, shapes or types
    WRITES_INPUT = "writes-input"
    OUT_OF_BOUNDS = "out-of-bounds"
    RAISES = "raises"
    CRASH = "crash"
    HANG = "hang"

    @property
    def severity(self) -> int:
        return list(OutcomeKind).index(self)

    @property
    def is_failure(self) -> bool:
        return self.severity >= OutcomeKind.WRONG.severity


class EarlyOutcome(Exception):
    """Ends a trial with an outcome that does not come from judging the kernel's values."""

    def __init__(self, kind: OutcomeKind, message: str = "") -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class WrongElements:
    output: str
    count: int
    judged: int  # how many elements of the output were judged
    place: str  # as in "the last 3 rows"
    example: str
    picture: Picture


@dataclass(frozen=True)
class TrialOutcome:
    kind: OutcomeKind
    message: str = ""
    freedoms_taken: frozenset[KernelFreedom] = frozenset()  # without these, it would not have passed
    explained_by: tuple[KernelFreedom, ...] = ()  # any one of these would make a wrong result pass
    is_exact: bool = False  # whether every element is the reference's value, correctly rounded
    sharpness: float | None = None  # the least relative error that would have shown in a typical element
    largest_errors: tuple[float, ...] = ()  # in ULP, absolute and relative
    sampled: str = ""  # which part of the outputs was judged, if not all
    digests: tuple[int, ...] = ()  # of the outputs' bits, one for each distinct answer
    is_intermittent: bool = False  # whether the kernel was also right on the same inputs
    wrong: WrongElements | None = None
    seconds: float = 0.0  # not counting the kernel's compiles
