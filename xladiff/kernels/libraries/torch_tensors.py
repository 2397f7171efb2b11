"""Kernels that take PyTorch's tensors, as Triton and CUDA kernels do."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from xladiff.base.errors import BadInput, Unavailable, clip
from xladiff.base.values.types import Array, Element, element_of
from xladiff.kernels.libraries.layouts import GUARD_BYTES, MOST_GUARDS, guarded, patched, strides_of
from xladiff.kernels.libraries.library import Backward, PlacedArray


def _dtype(element: Element) -> Any:
    return getattr(torch, element.numpy_name, None) if element.bits >= 8 or element.kind == "bool" else None


class TorchTensors:
    controls_memory = True

    def __init__(self, device: str | None) -> None:
        self._is_interpreted = os.environ.get("TRITON_INTERPRET", "0").lower() in ("1", "true", "on")
        has_gpu = torch.cuda.is_available()
        default = "cuda" if has_gpu and not self._is_interpreted else "cpu"
        try:
            self._device = torch.device((device or default).replace("gpu", "cuda"))
        except RuntimeError:
            raise BadInput(
                f"device is {clip(str(device))!r}, but must be spelled as cpu, cuda or cuda:1"
            ) from None
        self.platform = str(self._device.type)
        self._is_cuda = self.platform == "cuda"
        if self._is_cuda and (self._device.index or 0) >= torch.cuda.device_count():
            raise Unavailable(f"PyTorch has no device {self._device}")
        self.device_name = str(torch.cuda.get_device_name(self._device)) if self._is_cuda else self.platform
        self.architecture, self.version = os.uname().machine, str(torch.__version__)
        if self._is_cuda:
            self.architecture = "sm_{}{}".format(*torch.cuda.get_device_capability(self._device))

    def free_bytes(self) -> int:
        return int(torch.cuda.mem_get_info(self._device)[0]) if self._is_cuda else 0

    def obstacle(self, elements: Sequence[Element]) -> str:
        if missing := [each for each in elements if _dtype(each) is None]:
            return f"PyTorch has no tensors of {missing[0]}: pack them into ui8, and unpack in the reference"
        # The interpreter is imported only once a kernel has been defined for it.
        is_in_use = self._is_interpreted and "triton.runtime.interpreter" in sys.modules
        if is_in_use and any(each.name == "bf16" for each in elements):
            return (
                "Triton's interpreter (TRITON_INTERPRET=1) is silently wrong in bf16, "
                "so verify this type on a GPU, and f16 or f32 here"
            )
        return ""

    def as_taken(self, values: Array) -> Array:
        return values

    def place(self, values: Array, layout: str, fill: int) -> PlacedArray:
        buffer = torch.from_numpy(guarded(values, layout, fill)).to(self._device, copy=True)
        before, (strides, _) = buffer.clone(), strides_of(values.shape, layout)

        def inside(whole: Any) -> Any:
            """The bytes of each element, along a last axis."""
            in_bytes = [*(stride * values.itemsize for stride in strides), 1]
            return whole.as_strided((*values.shape, values.itemsize), in_bytes, GUARD_BYTES)

        def is_overrun() -> bool:
            if torch.equal(buffer, before):
                return False
            around = buffer.clone()
            inside(around).copy_(inside(before))
            return not torch.equal(around, before)

        # Unlike a view, a tensor that is set to the storage can be a leaf for autograd and be written to.
        tensor = torch.empty(0, dtype=_dtype(element_of(values.dtype)), device=self._device)
        tensor.set_(buffer.untyped_storage(), GUARD_BYTES // values.itemsize, values.shape, strides)
        return PlacedArray(
            tensor,
            lambda: not torch.equal(buffer, before) and not torch.equal(inside(buffer), inside(before)),
            is_overrun,
        )

    def differentiate(
        self, call: Callable[[Sequence[Any]], dict[str, Any]], arrays: Sequence[Any], chosen: Sequence[int]
    ) -> tuple[dict[str, Any], Backward]:
        leaves = [arrays[at].requires_grad_() for at in chosen]
        with torch.enable_grad():
            outputs = call(arrays)

        def backward(upstream: Sequence[Any]) -> list[Any]:
            floats = [x for x in outputs.values() if x.is_floating_point() or x.is_complex()]
            pairs = [(x, dy) for x, dy in zip(floats, upstream, strict=True) if x.requires_grad]
            if not pairs:
                raise RuntimeError("no output requires grad: a kernel needs a torch.autograd.Function")
            ends, given = zip(*pairs, strict=True)
            return list(torch.autograd.grad(ends, leaves, given, allow_unused=True, materialize_grads=True))

        return outputs, backward

    @contextmanager
    def filled_allocations(self, fill: int) -> Iterator[Callable[[], bool]]:
        guards: deque[Any] = deque(maxlen=MOST_GUARDS)

        def filled(made: Any) -> Any:
            is_plain = type(made) is torch.Tensor and made.layout == torch.strided and not made.requires_grad
            if not is_plain or made.device.type != self.platform or not made.numel() or made.is_pinned():
                return made
            size = made.untyped_storage().nbytes()
            buffer = torch.full((size + GUARD_BYTES,), fill, dtype=torch.uint8, device=made.device)
            guards.append(buffer[size:])
            return made.set_(buffer.untyped_storage(), 0, made.shape, made.stride())

        functions = dict.fromkeys(("empty", "empty_like", "empty_strided"), filled)
        # torch.compile lists PyTorch's functions once, and must not find these replacements in their place.
        getattr(sys.modules.get("torch._dynamo.trace_rules"), "get_torch_obj_rule_map", dict)()
        is_traced = torch.compiler.is_compiling
        with patched(torch, functions, is_traced), patched(torch.Tensor, {"new_empty": filled}, is_traced):
            yield lambda: any(bool((guard != fill).any()) for guard in guards)

    def wait(self, arrays: Sequence[Any]) -> None:
        if self._is_cuda:
            torch.cuda.synchronize(self._device)

    def stopwatch(self, call: Callable[[], Any]) -> float:
        if not self._is_cuda:
            started = time.perf_counter()
            call()
            return time.perf_counter() - started
        with torch.cuda.device(self._device):
            event: Any = torch.cuda.Event
            start, end = (event(enable_timing=True) for _ in range(2))
            start.record()
            call()
            end.record()
            end.synchronize()
        return float(start.elapsed_time(end)) / 1e3
