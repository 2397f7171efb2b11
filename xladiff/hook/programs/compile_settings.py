"""All that decides how jax traces and compiles a program in this process, at this moment."""

import functools
import json
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import jax
import jaxlib.version
from jax._src import compiler
from jaxlib import _jax, xla_client

from ..calls import Setup
from ..options import as_text, is_storable, named_level
from .platforms import platform_of, system_of

# What jax sets on XLA's build options when nobody asks for anything.
_BUILD_DEFAULTS = {
    "optimization_level": 0,
    "memory_fitting_level": 29,
    "exec_time_optimization_effort": 0.0,
    "memory_fitting_effort": 0.0,
}
# Settings that change no result. Captures are shared, so those with paths or addresses are left out too.
_UNRECORDED_SETTING = re.compile(
    "(^|_)log(ging)?(_|$)|cache|dump|traceback|pprint|explain|no_tracing|guard"
    "|_dir$|_path$|address|backend_target|create_options"
)
_FLAG_WORD = re.compile(r"""(?:[^\s"']|"[^"]*"|'[^']*')+""")
_FLAG = re.compile(r"--(\w+)(?:=(.*))?")
_HARMLESS_FLAG = re.compile(r"--(xla_force_host_platform_device_count|xla_dump_\w+)\b")
_PROCESS_WIDE_FLAGS = ("xla_cpu_max_isa",)  # XLA accepts these as options of one compile, but ignores them


def configured_options() -> dict[str, Any]:
    """Returns the compile options that jax's settings amount to. jax is asked, so that none is missed."""
    # Both stay in variables, since their C++ members do not keep them alive.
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
        if name.startswith("xla_") and not _UNRECORDED_SETTING.search(name)
    ]


def setup_of(device: Any, options: Mapping[str, str]) -> Setup:
    settings = {
        name: str(value) for name, value in jax.config.values.items() if not _UNRECORDED_SETTING.search(name)
    }
    return Setup(
        jax=jax.__version__,
        jaxlib=jaxlib.version.__version__,
        platform=platform_of(device),
        device=device.device_kind,
        xla_flags=os.environ.get("XLA_FLAGS", ""),
        options=" ".join(f"{name}={text}" for name, text in options.items()),
        python=sys.executable,
        system=system_of(device.client),
        settings=json.dumps(settings, sort_keys=True),
    )


@functools.cache
def split_flags(flags: str, device: Any) -> tuple[dict[str, str], str]:
    """Returns the `XLA_FLAGS` that a case can hold as compile options, and the others as written."""
    options, others = {}, []
    for word in _FLAG_WORD.findall(flags):
        if _HARMLESS_FLAG.match(word):
            continue
        flag = _FLAG.fullmatch(word)
        text = "true" if flag is None or flag[2] is None else flag[2].strip("\"'")
        if flag and is_storable(flag[1], text) and _works_as_option(flag[1], text, device):
            options[flag[1]] = text
        else:
            others.append(word)
    return options, " ".join(others)


def _works_as_option(name: str, text: str, device: Any) -> bool:
    """Some flags have no compile option of their name, and only a trial compile tells which."""
    if name in _PROCESS_WIDE_FLAGS:
        return False
    options = xla_client.CompileOptions()
    options.env_option_overrides = [(name, {"true": True, "false": False}.get(text.lower(), text))]
    try:
        device.client.compile_and_load("func.func @main() { return }", [device], options)
    except Exception:
        return False
    return True
