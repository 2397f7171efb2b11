"""The profile of each backend. It imports no compiler."""

import glob
import os
from collections.abc import Iterable
from dataclasses import replace

from xladiff.backends.xla import profiles as xla
from xladiff.model import BackendProfile, BackendSpec, options_in

INTERPRETER = BackendProfile(
    "interpreter",
    "xladiff.backends.interpreter:InterpreterBackend",
    title="The StableHLO interpreter",
    arithmetic="narrow-sums",
    follows_spec=True,
    most_work=3e7,  # about a minute
    fatal_limits=(
        (r"SIGFPE", "the interpreter cannot divide an integer by zero, or the least one by -1"),
        (r"Unsupported (?:op|element type|type)[^:]*: .*", r"the interpreter does not implement it: \g<0>"),
    ),
    package="jaxlib",
    repro_template="interpreter",
    repro_requirement="jax",
)
IREE = BackendProfile(
    "iree",
    "xladiff.backends.iree:IreeBackend",
    title="IREE",
    arithmetic="flush,narrow-sums",
    uses_llvm=True,
    boundary_types=(
        ("i1", "BOOL_8"),
        ("bf16", "BFLOAT_16"),
        *((f"f{bits}", f"FLOAT_{bits}") for bits in (16, 32, 64)),
        *((f"complex<f{bits}>", f"COMPLEX_{2 * bits}") for bits in (32, 64)),
        *((f"{kind}{bits}", f"INT_{bits}") for kind in ("i", "ui") for bits in (8, 16, 32, 64)),
    ),
    corrupts_worker=True,
    default_options=options_in("""
        iree-input-type=stablehlo
        iree-hal-target-device=local
        iree-hal-local-target-device-backends=llvm-cpu
        iree-llvmcpu-target-cpu=host
        iree-input-demote-f64-to-f32=false
    """),
    workaround_options=options_in("""
        iree-llvmcpu-target-cpu=generic
        iree-llvmcpu-reassociate-fp-reductions=false
        iree-opt-const-eval=false
        iree-opt-level=O3
    """),
    tuning_options=options_in("""
        iree-opt-level=O2 iree-opt-level=O3
        iree-opt-data-tiling=true
        iree-llvmcpu-enable-ukernels=all
        iree-llvmcpu-reassociate-fp-reductions=false
        iree-llvmcpu-disable-distribution=true
    """),
    repro_template="iree",
    repro_requirement="IREE",
)
REFERENCE = BackendProfile(
    "reference",
    "xladiff.backends.reference:ReferenceBackend",
    title="xladiff's reference",
    arithmetic="flush",
    is_reference=True,
    follows_spec=True,
)
COMMAND = BackendProfile(
    "command",
    "xladiff.backends.command:CommandBackend",
    title="The command",
    is_external=True,
    repro_template="command",
    repro_requirement="the command",
)

# The backends that run where the user names none. A new one goes here, unless it needs a path as `pjrt` does.
STANDALONE = (xla.CPU, xla.CUDA, xla.TPU, INTERPRETER, IREE, REFERENCE)
BUILT_IN = {profile.name: profile for profile in (*STANDALONE, COMMAND, xla.LIBRARY)}
# The backends whose outputs can stand in for a missing golden, the most independent first.
STAND_INS = (INTERPRETER, xla.CPU, IREE, REFERENCE)


def profile_of(spec: BackendSpec) -> BackendProfile:
    """Returns the profile without starting the backend. `Session.profile` adds what the backend reports."""
    plugin = BackendProfile(
        spec.name,
        "xladiff.backends.plugins:PluginBackend",
        is_external=True,
        repro_template="plugin",
        repro_requirement="the plugin",
    )
    return with_declared_arithmetic(BUILT_IN.get(spec.name, plugin), spec)


def with_declared_arithmetic(profile: BackendProfile, spec: BackendSpec) -> BackendProfile:
    """The `+arithmetic=` of a spelling overrides what the backend says of itself."""
    return replace(profile, arithmetic=spec.arithmetic) if spec.arithmetic else profile


def profile_of_device(platform: str) -> BackendProfile:
    """Returns the profile of a device that jax or PyTorch names. An unknown one counts as an accelerator."""
    return BUILT_IN.get(platform) or replace(xla.CPU, name=platform, is_accelerator=True)


def pytorch_profile(platform: str) -> BackendProfile:
    """Returns the profile of PyTorch's own kernels. Each product's precision says whether it may use TF32."""
    device = profile_of_device(platform)
    return replace(device, arithmetic="flush,tf32,truncated-sums") if device.is_accelerator else device


def most_workers(spec: BackendSpec) -> int | None:
    """Returns how many workers share the backend's devices well, or None if each core may have one."""
    per_device = profile_of(spec).workers_per_device
    if per_device is None or spec.index is not None or spec.name != xla.CUDA.name:
        return per_device
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return per_device * max(1, len(visible.split(",") if visible else glob.glob("/dev/nvidia[0-9]*")))


def lowering_notes(backends: Iterable[BackendSpec]) -> list[str]:
    """Returns a note for each backend in another environment: its own jax does not lower the function."""
    return [
        f"{backend} compiles this very module, so how its own jax would lower the function is not compared; "
        "xladiff capture --against does that"
        for backend in backends
        if backend.python and profile_of(backend).jax_platform
    ]


def self_judging_notes(backends: Iterable[BackendSpec]) -> list[str]:
    """Returns a note for each backend that is the reference, for commands that judge by the reference."""
    return [
        f"{backend} is compared with its own answers, so a pass there says nothing of any compiler"
        for backend in backends
        if profile_of(backend).is_reference
    ]
