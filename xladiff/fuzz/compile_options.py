"""Options that make XLA compile another way, and that must not change an exact result."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from xladiff.backends.registry import profile_of
from xladiff.base.errors import XladiffError
from xladiff.fuzz.generator import Mode
from xladiff.ir.graph import Block, Graph, constant
from xladiff.model.backend import BackendSpec
from xladiff.model.program import Source
from xladiff.model.testcase import Testcase
from xladiff.ops.sampling.rng import Rng
from xladiff.runtime.session import Session

_UNOPTIMIZED = ("xla_backend_optimization_level", "0")
_SHARE_WITH_AN_OPTION = 0.25
# Without LLVM's optimizer a compile takes two thirds of the time, and XLA's own passes still run.
_SHARE_UNOPTIMIZED, _SHARE_UNOPTIMIZED_ON_ACCELERATOR = 0.7, 0.05
_PROBE = Testcase(Graph(Block((), (_ONE := constant(np.ones((), np.int32)),), _ONE.results)), ()).text


@dataclass(frozen=True)
class Variants:
    backend: BackendSpec
    options: tuple[tuple[str, str], ...]

    @staticmethod
    def of(session: Session, backend: BackendSpec, modes: Collection[Mode]) -> "Variants":
        """With the options that this release takes. A backend that the user gave options is left as it is."""
        taken = []
        for option in (
            profile_of(backend).fuzzing_options if backend == backend.bare and Mode.EXACT in modes else ()
        ):
            with contextlib.suppress(XladiffError):
                session.run(session.load(Source.of_text(_PROBE), backend), backend.with_options(option), ())
                taken.append(option)
        return Variants(backend, tuple(taken))

    def draw(self, rng: Rng, mode: Mode) -> BackendSpec:
        profile = profile_of(self.backend)
        if mode is Mode.SHARDED and profile.has_virtual_devices and self.backend == self.backend.bare:
            return self.backend.with_options(_UNOPTIMIZED)  # it is the partitioner that is under test
        if mode is not Mode.EXACT or not self.options:
            return self.backend
        chosen = [rng.choice(self.options)] * rng.chance(_SHARE_WITH_AN_OPTION)
        share = _SHARE_UNOPTIMIZED_ON_ACCELERATOR if profile.is_accelerator else _SHARE_UNOPTIMIZED
        chosen += [_UNOPTIMIZED] * rng.chance(share)
        return self.backend.with_options(*chosen) if chosen else self.backend
