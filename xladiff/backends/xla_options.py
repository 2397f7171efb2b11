"""The compile options of `jax.jit`. With none at all, XLA's CPU would drop NaNs from min and max."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from xladiff.backends import pjrt
from xladiff.errors import BadInput, clip
from xladiff.model.backend import HIGHEST_PRECISION, UNSHARDED

_TRUTH = {"true": True, "false": False}
_LEVELS = {"UNKNOWN": 0, "O0": 9, "O1": 19, "O2": 29, "O3": 39}
# Like jax, set these on the build options, where this jaxlib has them.
_BUILD_OPTIONS = {
    "optimization_level": lambda text: _LEVELS[text.upper()],
    "memory_fitting_level": lambda text: _LEVELS[text.upper()],
    "exec_time_optimization_effort": float,
    "memory_fitting_effort": float,
}
# Any other variable of jax may bear on its compile options, and only jax knows how.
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
    flags = []
    for name, text in overrides.items():
        if name in _BUILD_OPTIONS and hasattr(build, name):
            setattr(build, name, _build_value(name, text))
        elif (name, text) not in (HIGHEST_PRECISION, UNSHARDED):
            flags.append((name, _TRUTH.get(text.lower(), text)))
    options.env_option_overrides = flags
    return options


def _build_value(name: str, text: str) -> Any:
    try:
        return _BUILD_OPTIONS[name](text)
    except (KeyError, ValueError):
        wanted = "O0, O1, O2 or O3" if name.endswith("level") else "a number"
        raise BadInput(f"XLA refuses an option: {name} takes {wanted}, not {clip(text)!r}") from None
