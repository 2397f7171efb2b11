"""XLA_FLAGS as compile options, so that a case is compiled as its call was."""

import functools
import re
from typing import Any, NamedTuple

from jaxlib import xla_client

from ..options import is_storable

_WORD = re.compile(r"""(?:[^\s"']|"[^"]*"|'[^']*')+""")
_FLAG = re.compile(r"--(\w+)(?:=(.*))?")
_CHANGES_NO_BITS = re.compile(r"--(xla_force_host_platform_device_count|xla_dump_\w+)\b")
_FOR_THE_PROCESS = ("xla_cpu_max_isa",)  # XLA takes it for one compile, and ignores it
_EMPTY_MODULE = "func.func @main() { return }"


class Flags(NamedTuple):
    options: dict[str, str]
    rest: str  # those that a case cannot hold, as they were written


@functools.cache
def split_flags(flags: str, device: Any) -> Flags:
    options, rest = {}, []
    for word in _WORD.findall(flags):
        if _CHANGES_NO_BITS.match(word):
            continue
        flag = _FLAG.fullmatch(word)
        name, text = (flag[1], "true" if flag[2] is None else flag[2].strip("\"'")) if flag else ("", "")
        if is_storable(name, text) and name not in _FOR_THE_PROCESS and _is_taken(name, text, device):
            options[name] = text
        else:
            rest.append(word)
    return Flags(options, " ".join(rest))


def _is_taken(name: str, text: str, device: Any) -> bool:
    """Some flags have no option of their name, and only XLA knows which."""
    options = xla_client.CompileOptions()
    options.env_option_overrides = [(name, {"true": True, "false": False}.get(text.lower(), text))]
    try:
        device.client.compile_and_load(_EMPTY_MODULE, [device], options)
    except Exception:
        return False
    return True
