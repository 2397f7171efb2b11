"""Where in the user's program an op comes from."""

import contextlib
import os
import re
import sys
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch import fx, nn

ORIGIN = "xladiff_origin"  # the key in a node's `meta`

_TORCH = f"{Path(torch.__file__).parent}{os.sep}"
_LAYERS = f"{Path(nn.__file__).parent}{os.sep}modules{os.sep}"
_XLADIFF = f"{Path(__file__).parents[2]}{os.sep}"
_NOT_THE_USERS = (_TORCH, _XLADIFF, contextlib.__file__, "<frozen", "<string>")
_FRAME = re.compile(r'^\s*File "([^"]*)", line (\d+)', re.MULTILINE)


@dataclass(frozen=True)
class OpOrigin:
    op: str = ""  # as in "aten.addmm"
    file: str = ""
    line: int = 0
    module: str = ""  # its path, as in layers.0.mlp
    is_backward: bool = False

    @property
    def jax_name(self) -> str:
        """The name that jax would give the op: its scope, with jax's mark for the backward pass."""
        scope = f"transpose({self.module or 'forward'})" if self.is_backward else self.module
        return f"{scope}/{self.op}".lstrip("/")

    def __str__(self) -> str:
        """The words that follow the op's name in "aten.nonzero at model.py:12, in encoder.0"."""
        line = f" at {self.file}:{self.line}" if self.file else ""
        return f"{line}, in {self.module}" if self.module else line


def op_name(target: Any) -> str:
    return str(getattr(target, "overloadpacket", None) or getattr(target, "__name__", target))


def current_origin(target: Any, paths: Mapping[nn.Module, str], outermost: FrameType) -> OpOrigin:
    """The origin of the op that is being traced, from the frames inside `outermost`."""
    frames, frame = [], sys._getframe(1)
    while frame is not outermost and frame.f_back is not None:
        frames.append((frame, frame.f_lineno))
        frame = frame.f_back
    return _origin_in(frames, op_name(target), paths)


def origin_of_error(error: BaseException, paths: Mapping[nn.Module, str]) -> OpOrigin:
    return _origin_in(reversed(list(traceback.walk_tb(error.__traceback__))), "", paths)


def _origin_in(frames: Iterable[tuple[FrameType, int]], op: str, paths: Mapping[nn.Module, str]) -> OpOrigin:
    """The innermost line of the user's code, or else of a PyTorch layer, and the innermost module."""
    own: tuple[str, int] | None = None
    layer, path = ("", 0), None
    for frame, line in frames:
        code = frame.f_code
        is_method = code.co_varnames[:1] == ("self",) and code.co_name in ("forward", "_call_impl")
        module = frame.f_locals.get("self") if is_method else None
        if isinstance(module, fx.GraphModule) and code.co_name == "forward" and own is None:
            return _recorded_origin(module, line, op)
        if path is None and isinstance(module, nn.Module):
            path = paths.get(module)
        if code.co_filename.startswith(_LAYERS) and code.co_name == "forward" and not layer[0]:
            layer = code.co_filename, line
        if own is None and not code.co_filename.startswith(_NOT_THE_USERS):
            own = code.co_filename, line
        if own is not None and path is not None:
            break
    return OpOrigin(op, *(own or layer), path or "")


def _recorded_origin(module: fx.GraphModule, line: int, op: str) -> OpOrigin:
    """An exported program runs generated code, and its nodes remember the code that they were made from."""
    index = module._lineno_map.get(line - module._prologue_start)
    meta = {} if index is None else list(module.graph.nodes)[index].meta
    frames = [(file, int(number)) for file, number in _FRAME.findall(meta.get("stack_trace") or "")]
    own = [each for each in frames if not each[0].startswith(_TORCH)] or frames or [("", 0)]
    path = [path for path, _ in (meta.get("nn_module_stack") or {}).values()] or [""]
    return OpOrigin(op, *own[-1], path[-1])
