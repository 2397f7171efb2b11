"""Kernels that take PyTorch's tensors, as Triton and CUDA kernels do."""

import functools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch

from xladiff.base import Array, Element, Unavailable, element_of
from xladiff.cases import has_torch_dtype, torch_dtype
from xladiff.kernels.libraries.layouts import GUARD_BYTES, MOST_GUARDS, TINY, guarded, patched, strides_of
from xladiff.kernels.libraries.library import ArrayLibrary, Backward, Forward, PlacedArray, misspelled

_INTERPRETER = "triton.runtime.interpreter"


def _is_interpreted() -> bool:
    return os.environ.get("TRITON_INTERPRET", "0").lower() in ("1", "true", "on")


def is_float(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def gradients(outputs: Iterable[Any], upstream: Sequence[Any], leaves: Sequence[Any]) -> list[Any] | None:
    """The leaves' gradients, from one for each float output. None if no output takes part in autograd."""
    pairs = [(y, dy) for y, dy in zip(filter(is_float, outputs), upstream, strict=True) if y.requires_grad]
    if not pairs:
        return None
    roots, seeds = zip(*pairs, strict=True)
    found = torch.autograd.grad(roots, leaves, seeds, allow_unused=True)
    return [torch.zeros_like(x) if dx is None else dx for x, dx in zip(leaves, found, strict=True)]


class _Alias(torch.autograd.Function):  # type: ignore[misc]
    """The same memory as no leaf, as in a model. Autograd forbids a kernel to write to a leaf."""

    @staticmethod
    def forward(context: Any, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.data

    @staticmethod
    def backward(context: Any, *upstream: torch.Tensor) -> torch.Tensor:
        return upstream[0]


class TorchTensors(ArrayLibrary):
    version = str(torch.__version__)

    def __init__(self, device: str | None) -> None:
        self._has_interpreted = False
        default = "cuda" if torch.cuda.is_available() and not _is_interpreted() else "cpu"
        try:
            self._device = torch.device((device or default).replace("gpu", "cuda"))
        except RuntimeError:
            raise misspelled(device) from None
        self.platform = self.device_name = str(self._device.type)
        self._is_cuda = self._device.type == "cuda"
        if self._is_cuda:
            if (self._device.index or 0) >= torch.cuda.device_count():
                raise Unavailable(f"PyTorch has no device {self._device}")
            self.device_name = str(torch.cuda.get_device_name(self._device))
            self.architecture = "sm_{}{}".format(*torch.cuda.get_device_capability(self._device))

    def free_bytes(self) -> int:
        return int(torch.cuda.mem_get_info(self._device)[0]) if self._is_cuda else 0

    def why_unsupported(self, elements: Sequence[Element]) -> str:
        if missing := [each for each in elements if not has_torch_dtype(each)]:
            return f"PyTorch has no tensors of {missing[0]}: pack them into ui8, and unpack in the reference"
        if self._has_interpreted and any(each.name == "bf16" for each in elements):
            return (
                "Triton's interpreter (TRITON_INTERPRET=1) is silently wrong in bf16, "
                "so verify this type on a GPU, and f16 or f32 here"
            )
        return ""

    def place(self, values: Array, layout: str, fill: int) -> PlacedArray:
        buffer = torch.from_numpy(guarded(values, layout, fill)).to(self._device, copy=True)
        before = buffer.clone()
        strides, _ = strides_of(values.shape, layout)

        def inside(whole: Any) -> Any:
            """The bytes of each element, along a last axis."""
            in_bytes = [*(stride * values.itemsize for stride in strides), 1]
            return whole.as_strided((*values.shape, values.itemsize), in_bytes, GUARD_BYTES)

        def is_changed() -> bool:
            return not torch.equal(buffer, before) and not torch.equal(inside(buffer), inside(before))

        def is_overrun() -> bool:
            if torch.equal(buffer, before):
                return False
            around = buffer.clone()
            inside(around).copy_(inside(before))
            return not torch.equal(around, before)

        # Unlike a view, a tensor that is set to the storage can be a leaf for autograd and be written to.
        tensor = torch.empty(0, dtype=torch_dtype(element_of(values.dtype)), device=self._device)
        tensor.set_(buffer.untyped_storage(), GUARD_BYTES // values.itemsize, values.shape, strides)
        return PlacedArray(tensor, is_changed, is_overrun)

    @staticmethod
    def differentiate(
        forward: Forward, arrays: Sequence[Any], chosen: Sequence[int]
    ) -> tuple[dict[str, Any], Backward]:
        leaves = [arrays[at].requires_grad_() for at in chosen]
        with torch.enable_grad():
            outputs = forward([_Alias.apply(x) if at in chosen else x for at, x in enumerate(arrays)])

        def backward(upstream: Sequence[Any]) -> list[Any]:
            found = gradients(outputs.values(), upstream, leaves)
            if found is None:
                raise RuntimeError("no output requires grad: a kernel needs a torch.autograd.Function")
            return found

        return outputs, backward

    @contextmanager
    def filled_allocations(self, fill: int) -> Iterator[Callable[[], bool]]:
        guards: deque[Any] = deque(maxlen=MOST_GUARDS)

        def filled(made: Any, inside: int = fill, guard: int = fill) -> Any:
            is_plain = type(made) is torch.Tensor and made.layout == torch.strided and not made.requires_grad
            is_plain = is_plain and not torch._C._functorch.is_functorch_wrapped_tensor(made)
            if not is_plain or made.device.type != self.platform or not made.numel() or made.is_pinned():
                return made
            size = made.untyped_storage().nbytes()
            buffer = torch.full((size + GUARD_BYTES,), inside, dtype=torch.uint8, device=made.device)
            guards.append((buffer[size:].fill_(guard), guard))
            return made.set_(buffer.untyped_storage(), 0, made.shape, made.stride())

        zeros = functools.partial(filled, inside=0, guard=TINY)
        functions = dict.fromkeys(("empty", "empty_like", "empty_strided"), filled)
        functions |= dict.fromkeys(("zeros", "zeros_like"), zeros)
        # torch.compile lists PyTorch's functions once, and must not find these replacements in their place.
        rules = sys.modules.get("torch._dynamo.trace_rules")
        if rules is not None and hasattr(rules, "get_torch_obj_rule_map"):
            rules.get_torch_obj_rule_map()
        is_traced = torch.compiler.is_compiling
        with (
            patched(torch, functions, is_traced),
            patched(torch.Tensor, {"new_empty": filled, "new_zeros": zeros}, is_traced),
            self._noting_launches(),
        ):
            yield lambda: any(bool((guard != byte).any()) for guard, byte in guards)

    @contextmanager
    def _noting_launches(self) -> Iterator[None]:
        """Notes whether Triton's interpreter runs. It is imported once a kernel has been defined for it."""
        interpreter = sys.modules.get(_INTERPRETER)
        if not hasattr(interpreter, "GridExecutor"):
            yield
            self._has_interpreted |= _INTERPRETER in sys.modules and _is_interpreted()
            return
        executor = vars(interpreter)["GridExecutor"]
        launch = executor.__call__

        def noted(*arguments: Any, **keywords: Any) -> Any:
            self._has_interpreted = True
            return launch(*arguments, **keywords)

        with mock.patch.object(executor, "__call__", noted):
            yield

    def wait(self, arrays: Sequence[Any]) -> None:
        if self._is_cuda:
            torch.cuda.synchronize(self._device)

    def seconds_of(self, call: Callable[[], Sequence[Any]]) -> float:
        if not self._is_cuda:
            return super().seconds_of(call)
        with torch.cuda.device(self._device):
            event: Any = torch.cuda.Event
            start, end = (event(enable_timing=True) for _ in range(2))
            start.record()
            call()
            end.record()
            end.synchronize()
        return float(start.elapsed_time(end)) / 1e3
