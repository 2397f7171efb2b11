"""The private names of jax and jaxlib with which programs are run. They move between releases.

The CPU needs only jaxlib. The functions that need jax import it.
"""

import importlib
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from jaxlib import _jax, xla_client

from xladiff.base import Array

HloSharding, OpSharding = xla_client.HloSharding, xla_client.OpSharding
_MEMORY_FITTING_O2, _NO_PROFILE = 29, -1


class _Aval(NamedTuple):
    """What jaxlib reads of jax's `ShapedArray`."""

    shape: tuple[int, ...]
    dtype: Any
    weak_type: bool = False


def compile_and_load(code: bytes, devices: Sequence[Any], options: Any) -> Any:
    """Compiles, and meanwhile imports ml_dtypes, which is slow and which jaxlib needs for its first array."""
    if "ml_dtypes" in sys.modules:
        return devices[0].client.compile_and_load(code, devices, options)
    # The import holds the GIL, so it must start after the compile has released the GIL.
    importing = threading.Timer(0.002, importlib.import_module, ["ml_dtypes"])
    importing.start()
    try:
        return devices[0].client.compile_and_load(code, devices, options)
    finally:
        importing.join()


def cpu_devices(count: int | None) -> list[Any]:
    """Returns the devices of a new client. With no count, it has as many as XLA_FLAGS says."""
    return list(xla_client.make_cpu_client(num_devices=count).devices())


def platform_devices(platform: str) -> list[Any]:
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", platform)
    return list(jax.devices(platform))


def library_devices(path: str, options: Mapping[str, Any]) -> list[Any]:
    name = "xladiff"
    xla_client.load_pjrt_plugin_dynamically(name, path)
    xla_client.initialize_pjrt_plugin(name)
    return list(xla_client.make_c_api_client(name, dict(options)).local_devices())


def register_cpu_custom_calls(with_lapack: bool, with_sparse: bool) -> None:
    import jax
    from jaxlib.cpu import _lapack

    if with_lapack:
        _lapack.initialize()
    if with_sparse:
        import jax.experimental.sparse  # noqa: F401


def initialize_hybrid_calls() -> None:
    """Sets up the GPU calls that run LAPACK on the host, as jax does when it lowers one, or they crash."""
    from jaxlib import gpu_solver

    gpu_solver.initialize_hybrid_kernels()


def options_from_jax(assignment: Array) -> Any:
    """Returns the compile options of `jax.jit`. `assignment` has device numbers by replica and partition."""
    from jax._src import compiler

    return compiler.get_compile_options(*assignment.shape, assignment, detailed_logging=False)


def default_options(assignment: Array) -> Any:
    """Returns the CPU options that `options_from_jax` gives by default, without importing jax."""
    options = xla_client.CompileOptions()
    options.num_replicas, options.num_partitions = assignment.shape
    options.device_assignment = xla_client.DeviceAssignment.create(assignment)
    options.profile_version = _NO_PROFILE
    build = options.executable_build_options
    build.use_spmd_partitioning = build.use_shardy_partitioner = True
    build.memory_fitting_level = _MEMORY_FITTING_O2
    build.debug_options.xla_detailed_logging = False
    return options


@contextmanager
def without_importing_jax() -> Iterator[None]:
    """jaxlib tries to import jax whenever it makes an array. That is slow, and it works as well without."""
    hidden = [] if "jax" in sys.modules else ["jax", "jax.core", "jax._src.sharding_impls"]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def put(array: Array, device: Any) -> Any:
    """Copies to a buffer that XLA owns: it can be donated, and wrong code cannot write to `array`."""
    array = np.asarray(array, order="C")
    sharding = _jax.GSPMDSharding([device], HloSharding.replicate())
    aval = _Aval(array.shape, array.dtype)
    buffer = _jax.batched_device_put(aval, sharding, [array], [device], force_copy=True, enable_x64=True)
    buffer.block_until_ready()
    _jax.collect_garbage()  # drops jaxlib's reference to `array`
    return buffer


def as_argument(buffers: Sequence[Any], like: Array, devices: Sequence[Any]) -> Any:
    """Joins one buffer for each device into an argument. XLA reads only the devices from its sharding."""
    if len(buffers) == 1:
        return buffers[0]
    sharding = _jax.GSPMDSharding(list(devices), HloSharding.replicate())
    return _jax.ArrayImpl(_Aval(like.shape, like.dtype), sharding, list(buffers), True, True)


def execute(loaded: Any, arguments: Sequence[Any]) -> list[list[Any]]:
    """Returns, for each output, the buffer of each device."""
    return list(loaded.execute_sharded(arguments).disassemble_into_single_device_arrays())


def fetch(buffer: Any) -> Array:
    return np.asarray(buffer._single_device_array_to_np_array_did_copy()[0], order="C")
