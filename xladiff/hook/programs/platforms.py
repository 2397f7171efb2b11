"""All that the hook knows about kinds of device. It cannot import xladiff's backend profiles."""

import contextlib
import functools
import platform
from collections.abc import Mapping
from typing import Any

from jax._src import lib

_GPU_PLATFORMS = ("cuda", "rocm")
_GPU_LIBRARIES = ("cudnn", "cublas", "cufft", "cusolver")


def platform_of(device: Any) -> str:
    """Returns the name of the device's backend in xladiff. jax itself calls any maker's GPU `gpu`."""
    if device.platform == "gpu":
        return next((name for name in _GPU_PLATFORMS if name in device.client.platform_version), "gpu")
    return str(device.platform)


def may_reorder_sums(device: Any, options: Mapping[str, str]) -> bool:
    """Whether two runs of one module may add in different orders.

    A GPU adds with atomic operations as its threads arrive, and chooses among kernels by timing them.
    """
    return device.platform == "gpu" and options.get("xla_gpu_deterministic_ops") != "true"


@functools.cache
def system_of(client: Any) -> str:
    """Returns the model of the CPU, or the versions of an accelerator's driver and libraries."""
    if client.platform == "cpu":
        with contextlib.suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as file:
            return next((line.partition(":")[2].strip() for line in file if "model name" in line), "")
        return platform.machine()
    words = client.platform_version.split()
    for library in _GPU_LIBRARIES:
        with contextlib.suppress(Exception):
            words.append(f"{library} {getattr(lib.cuda_versions, f'{library}_get_version')()}")
    return " ".join(words)
