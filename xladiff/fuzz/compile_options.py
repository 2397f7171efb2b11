"""Options that make a backend compile another way, and that must not change an exact result."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

from xladiff.backends import profile_of
from xladiff.base import XladiffError
from xladiff.fuzz.generator import Mode
from xladiff.model import BackendSpec, Option, Source
from xladiff.ops import Rng
from xladiff.runtime import Session

_SHARE_WITH_AN_OPTION = 0.25
# Without LLVM's optimizer a compile takes two thirds of the time, and XLA's own passes still run.
_SHARE_UNOPTIMIZED, _SHARE_UNOPTIMIZED_ON_ACCELERATOR = 0.7, 0.05
_TRIVIAL_MODULE = Source.of_text("""func.func @main() -> tensor<i32> {
  %0 = stablehlo.constant dense<1> : tensor<i32>
  return %0 : tensor<i32>
}""")


@dataclass(frozen=True)
class OptionVariants:
    """A backend, and the options that a campaign may add to it."""

    backend: BackendSpec
    options: tuple[Option, ...]

    @staticmethod
    def of(session: Session, backend: BackendSpec, modes: Collection[Mode]) -> "OptionVariants":
        """Finds the options that this release takes. A backend that the user gave options gets no others."""
        if backend != backend.bare or Mode.EXACT not in modes:
            return OptionVariants(backend, ())
        accepted = []
        for option in profile_of(backend).fuzzing_options:
            with contextlib.suppress(XladiffError):
                session.run(session.load(_TRIVIAL_MODULE, backend), backend.with_options(option), ())
                accepted.append(option)
        return OptionVariants(backend, tuple(accepted))

    def draw(self, rng: Rng, mode: Mode) -> BackendSpec:
        profile = profile_of(self.backend)
        if mode is Mode.SHARDED and profile.has_virtual_devices and self.backend == self.backend.bare:
            return self.backend.with_options(*profile.unoptimized_options)  # only the partitioner is tested
        if mode is not Mode.EXACT or not self.options:
            return self.backend
        option = rng.choice(self.options)
        chosen = [option] if rng.chance(_SHARE_WITH_AN_OPTION) else []
        if rng.chance(_SHARE_UNOPTIMIZED_ON_ACCELERATOR if profile.is_accelerator else _SHARE_UNOPTIMIZED):
            chosen += profile.unoptimized_options
        return self.backend.with_options(*chosen) if chosen else self.backend
