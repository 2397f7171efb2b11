"""Where in the user's program an op comes from."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any

import torch
from torch import fx, nn

PLACE = "xladiff_place"  # the key in a node's `meta`

_TORCH = f"{Path(torch.__file__).parent}{os.sep}"
_LAYERS = f"{Path(nn.__file__).parent}{os.sep}modules{os.sep}"
_OWN = f"{Path(__file__).parents[2]}{os.sep}"


@dataclass(frozen=True)
class OpOrigin:
    op: str = ""  # as in aten.addmm
    file: str = ""
    line: int = 0
    module: str = ""  # its path, as in layers.0.mlp
    is_backward: bool = False

    @property
    def jax_name(self) -> str:
        """As jax names an op after its scopes, with its mark for the backward pass."""
        scope = f"transpose({self.module or 'forward'})" if self.is_backward else self.module
        return f"{scope}/{self.op}".lstrip("/")

    def __str__(self) -> str:
        """To follow a name, as in "aten.nonzero at model.py:12, in encoder.0"."""
        return f" at {self.file}:{self.line}" * bool(self.file) + f", in {self.module}" * bool(self.module)


def op_name(target: Any) -> str:
    return str(getattr(target, "overloadpacket", None) or getattr(target, "__name__", target))


def current_place(target: Any, paths: Mapping[nn.Module, str], outermost: FrameType) -> OpOrigin:
    frames, frame = [], sys._getframe(1)
    while frame is not outermost and frame.f_back is not None:
        frames.append((frame, frame.f_lineno))
        frame = frame.f_back
    return _place_in(frames, op_name(target), paths)


def place_of_error(traceback: TracebackType | None, paths: Mapping[nn.Module, str]) -> OpOrigin:
    frames = []
    while traceback is not None:
        frames.append((traceback.tb_frame, traceback.tb_lineno))
        traceback = traceback.tb_next
    return _place_in(reversed(frames), "", paths)


def _place_in(frames: Iterable[tuple[FrameType, int]], op: str, paths: Mapping[nn.Module, str]) -> OpOrigin:
    """From the innermost frame on. A line of PyTorch's own layers counts only if the user's code has none."""
    own: tuple[str, int] | None = None
    layer, path = ("", 0), None
    for frame, line in frames:
        code = frame.f_code
        is_method = code.co_varnames[:1] == ("self",) and code.co_name in ("forward", "_call_impl")
        module = frame.f_locals.get("self") if is_method else None
        if isinstance(module, fx.GraphModule) and code.co_name == "forward" and own is None:
            return _recorded_place(module, line, op)
        if path is None and isinstance(module, nn.Module):
            path = paths.get(module)
        if code.co_filename.startswith(_LAYERS) and code.co_name == "forward" and not layer[0]:
            layer = code.co_filename, line
        if own is None and not code.co_filename.startswith((_TORCH, _OWN, "<frozen", "<string>")):
            own = None if code.co_filename.endswith("contextlib.py") else (code.co_filename, line)
        if own is not None and path is not None:
            break
    return OpOrigin(op, *(own or layer), path or "")


def _recorded_place(module: fx.GraphModule, line: int, op: str) -> OpOrigin:
    """An exported program runs generated code, and its nodes remember the code that they were made from."""
    index = module._lineno_map.get(line - module._prologue_start)
    meta = {} if index is None else list(module.graph.nodes)[index].meta
    frames = [
        (words[1], int(words[2].split(",")[1].removeprefix(" line ")))
        for text in (meta.get("stack_trace") or "").splitlines()
        if len(words := text.split('"')) == 3 and words[0].strip() == "File"
    ]
    own = [each for each in frames if not each[0].startswith(_TORCH)] or frames or [("", 0)]
    path = [path for path, _ in (meta.get("nn_module_stack") or {}).values()] or [""]
    return OpOrigin(op, *own[-1], path[-1])
