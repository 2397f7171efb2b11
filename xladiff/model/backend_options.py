"""What the options of a backend mean to its compiler. A `repro.py` has to read them the same way."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from xladiff.base import BadInput, clip
from xladiff.model.backend import HIGHEST_PRECISION

OPTION_PREFIX = "XLADIFF_OPTION_"

_TRUTH = {"true": True, "false": False}
_LEVELS = {"UNKNOWN": 0, "O0": 9, "O1": 19, "O2": 29, "O3": 39}
# Like jax, set these on the build options, where this jaxlib has them.
_BUILD_OPTIONS: dict[str, Callable[[str], float]] = {
    "optimization_level": lambda text: _LEVELS[text.upper()],
    "memory_fitting_level": lambda text: _LEVELS[text.upper()],
    "exec_time_optimization_effort": float,
    "memory_fitting_effort": float,
}


def xla_options(
    overrides: Mapping[str, str], exists: Callable[[str], bool] = lambda _: True
) -> tuple[dict[str, float], dict[str, str | bool]]:
    """Split the options into XLA's build options and its flags. `exists` says which build options exist."""
    build, flags = {}, dict[str, str | bool]()
    for name, text in overrides.items():
        if name in _BUILD_OPTIONS and exists(name):
            build[name] = _build_value(name, text)
        elif (name, text) != HIGHEST_PRECISION:
            flags[name] = _TRUTH.get(text.lower(), text)
    return build, flags


def command_environment(options: Mapping[str, str]) -> dict[str, str]:
    """The environment variables in which the `command` backend's program gets its options."""
    variables = {OPTION_PREFIX + re.sub(r"\W", "_", name.upper()): value for name, value in options.items()}
    return variables | {"XLADIFF_OPTIONS": json.dumps(options)}


def create_value(text: str) -> Any:
    """The value of an option for a PJRT client, with the type that its spelling suggests."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"-?[0-9]{1,18}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]*\.[0-9]+", text):
        return float(text)
    if re.fullmatch(r"\[[0-9]{1,18}(,[0-9]{1,18})*\]", text):
        return [int(number) for number in text[1:-1].split(",")]
    return text[1:-1] if re.fullmatch(r"'.*'", text) else text


def _build_value(name: str, text: str) -> Any:
    try:
        return _BUILD_OPTIONS[name](text)
    except (KeyError, ValueError):
        wanted = "O0, O1, O2 or O3" if name.endswith("level") else "a number"
        raise BadInput(f"XLA refuses an option: {name} takes {wanted}, not {clip(text)!r}") from None
