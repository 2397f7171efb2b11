"""The compile options of `jax.jit`. With none at all, XLA's CPU would drop NaNs from min and max."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from xladiff.backends.xla import pjrt
from xladiff.model import xla_options

# If any other JAX_ variable is set, jax is imported and asked for the options, since it may change them.
_HARMLESS_VARIABLES = {"JAX_PLATFORMS", "JAX_PLATFORM_NAME", "JAX_ENABLE_X64", "JAX_NUM_CPU_DEVICES"}


def compile_options(
    devices: Sequence[Any], replicas: int, with_shardy: bool, overrides: Mapping[str, str]
) -> Any:
    assignment = np.array([device.id for device in devices]).reshape(replicas, -1)
    is_configured = any(name.startswith("JAX_") for name in os.environ.keys() - _HARMLESS_VARIABLES)
    needs_jax = is_configured or devices[0].client.platform != "cpu"
    options = pjrt.options_from_jax(assignment) if needs_jax else pjrt.default_options(assignment)
    build = options.executable_build_options
    if len(devices) > 1:
        build.use_shardy_partitioner = with_shardy
    settings, flags = xla_options(overrides, lambda name: hasattr(build, name))
    for name, value in settings.items():
        setattr(build, name, value)
    options.env_option_overrides = list(flags.items())
    return options
