"""Options that make XLA compile another way, and that must not change an exact result."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from xladiff.base.errors import XladiffError
from xladiff.fuzz.generator import Mode
from xladiff.fuzz.generator.rng import Rng
from xladiff.ir.graph import Block, Graph, constant
from xladiff.model.backend import BackendSpec
from xladiff.model.program import Source
from xladiff.model.testcase import Testcase
from xladiff.runtime.session import Session

_UNOPTIMIZED = ("xla_backend_optimization_level", "0")
_DISABLED = [("xla_disable_hlo_passes", name) for name in ("algsimp", "cse", "constant_folding")]
_OPTIONS = {
    "cpu": [
        *_DISABLED,
        ("xla_disable_hlo_passes", "fusion"),
        ("xla_cpu_use_fusion_emitters", "false"),
        ("xla_cpu_prefer_vector_width", "128"),
        ("xla_cpu_prefer_vector_width", "512"),
        ("xla_cpu_copy_insertion_use_region_analysis", "true"),
        ("xla_cpu_multi_thread_eigen", "false"),
        ("xla_cpu_scheduler_type", "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"),
    ],
    "cuda": [
        *_DISABLED[1:],
        ("xla_gpu_enable_triton_gemm", "false"),
        ("xla_gpu_autotune_level", "0"),
        ("xla_gpu_deterministic_ops", "true"),
        ("xla_gpu_enable_latency_hiding_scheduler", "true"),
        ("xla_gpu_enable_while_loop_double_buffering", "true"),
        ("xla_gpu_copy_insertion_use_region_analysis", "true"),
        ("xla_gpu_graph_min_graph_size", "1"),
    ],
}
_SHARE_WITH_AN_OPTION = 0.25
# Without LLVM's optimizer a compile takes two thirds of the time, and XLA's own passes still run.
_SHARE_UNOPTIMIZED = {"cpu": 0.7, "cuda": 0.05}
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
            _OPTIONS.get(backend.name, ()) if backend == backend.bare and Mode.EXACT in modes else ()
        ):
            with contextlib.suppress(XladiffError):
                session.run(session.load(Source.of_text(_PROBE), backend), backend.with_options(option), ())
                taken.append(option)
        return Variants(backend, tuple(taken))

    def draw(self, rng: Rng, mode: Mode) -> BackendSpec:
        if mode is Mode.SHARDED and self.backend.name == "cpu" and self.backend == self.backend.bare:
            return self.backend.with_options(_UNOPTIMIZED)  # it is the partitioner that is under test
        if mode is not Mode.EXACT or not self.options:
            return self.backend
        chosen = [rng.choice(self.options)] * rng.chance(_SHARE_WITH_AN_OPTION)
        chosen += [_UNOPTIMIZED] * rng.chance(_SHARE_UNOPTIMIZED[self.backend.name])
        return self.backend.with_options(*chosen) if chosen else self.backend
