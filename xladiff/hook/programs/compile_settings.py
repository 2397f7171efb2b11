"""All that decides how jax traces and compiles a program in this process, at this moment."""

import contextlib
import functools
import json
import os
import platform
import re
import sys
from collections.abc import Mapping
from typing import Any

import jax
import jaxlib.version
from jax._src import compiler, lib
from jaxlib import _jax, xla_client

from ..calls import Setup
from ..options import as_text, is_storable, named_level

# What jax sets on XLA's build options when nobody asks for anything.
_BUILD_DEFAULTS = {
    "optimization_level": 0,
    "memory_fitting_level": 29,
    "exec_time_optimization_effort": 0.0,
    "memory_fitting_effort": 0.0,
}
# Captures are shared, so what may tell of the user's network or files is left out too.
_CHANGES_NO_RESULT = re.compile(
    "(^|_)log(ging)?(_|$)|cache|dump|traceback|pprint|explain|no_tracing|guard"
    "|_dir$|_path$|address|backend_target|create_options"
)
_GPU_LIBRARIES = ("cudnn_get_version", "cublas_get_version", "cufft_get_version", "cusolver_get_version")


def configured_options() -> dict[str, Any]:
    """The options that jax's settings amount to. jax itself is asked, so that none is missed."""
    # Their parts do not keep them alive.
    configured, unconfigured = compiler.get_compile_options(1, 1), xla_client.CompileOptions()
    build, plain = configured.executable_build_options, unconfigured.executable_build_options.debug_options
    options = {
        name: named_level(name, value)
        for name, default in _BUILD_DEFAULTS.items()
        if (value := getattr(build, name, default)) != default
    }
    for name in _debug_option_names():
        if (value := getattr(build.debug_options, name)) != getattr(plain, name):
            options[name] = value
    return {name: value for name, value in options.items() if is_storable(name, as_text(value))}


@functools.cache
def _debug_option_names() -> list[str]:
    return [
        name
        for name in dir(_jax.DebugOptions)
        if name.startswith("xla_") and not _CHANGES_NO_RESULT.search(name)
    ]


def setup_of(device: Any, platform_name: str, options: Mapping[str, str]) -> Setup:
    settings = {
        name: str(value) for name, value in jax.config.values.items() if not _CHANGES_NO_RESULT.search(name)
    }
    return Setup(
        jax=jax.__version__,
        jaxlib=jaxlib.version.__version__,
        platform=platform_name,
        device=device.device_kind,
        xla_flags=os.environ.get("XLA_FLAGS", ""),
        options=" ".join(f"{name}={text}" for name, text in options.items()),
        python=sys.executable,
        system=_system(device.client),
        settings=json.dumps(settings, sort_keys=True),
    )


@functools.cache
def _system(client: Any) -> str:
    if client.platform == "cpu":
        with contextlib.suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as file:
            return next((line.partition(":")[2].strip() for line in file if "model name" in line), "")
        return platform.machine()
    words = client.platform_version.split()
    for name in _GPU_LIBRARIES:
        with contextlib.suppress(Exception):
            words.append(f"{name.partition('_')[0]} {getattr(lib.cuda_versions, name)()}")
    return " ".join(words)
