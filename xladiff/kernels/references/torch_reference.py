"""A PyTorch function or module as the reference of a kernel."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from xladiff.backends.arithmetic import parse_arithmetic
from xladiff.base.errors import BadInput, Unsupported
from xladiff.cases.functions.torch_eager import arithmetic_on, callable_of
from xladiff.cases.pytorch.lowering import LoweredTrace, Lowerer
from xladiff.cases.pytorch.tensors import torch_dtype
from xladiff.cases.pytorch.tracing import Tensors, trace
from xladiff.cases.pytorch.user_state import attributes_kept, modules_in, tensor_names, values_kept
from xladiff.ir.editing import substituted
from xladiff.ir.graph import Block, Graph, constant
from xladiff.kernels.arrays import error_line, named_leaves
from xladiff.kernels.references.reference import LoweredReference, ReferenceCall
from xladiff.ops.float_model import FloatModel

# A reference that cannot be traced is run on inputs up to this size, to tell whether it takes them at all.
_MOST_BYTES_TO_RUN = 1 << 28
_RECOMPILES = 100_000


class TorchReference:
    library = "torch"

    def __init__(self, program: Any, kernel: Any) -> None:
        self._function, self._lowerer = callable_of(program), Lowerer()
        self._modules, self._kernel_modules = modules_in(self._function), modules_in(kernel)
        own, of_kernel = _trainable(self._modules), _trainable(self._kernel_modules)
        pairs = _paired(own, of_kernel)
        self._own_parameters = [own[name] for name in pairs]
        self.parameters: Mapping[str, Any] = pairs
        weights = [each for module in self._modules for each in module.parameters(recurse=False)]
        self._devices = [weights[0].device] if weights else ["cpu", *["cuda"] * torch.cuda.is_available()]

    def float_model(self, device: FloatModel) -> FloatModel:
        return device if device.truncates_sums else parse_arithmetic(arithmetic_on("cpu"))

    @contextlib.contextmanager
    def calling_kernel(self) -> Iterator[None]:
        """Past its limit of recompiles, `torch.compile` would run the reference in place of the kernel."""
        with contextlib.ExitStack() as stack:
            if (dynamo := sys.modules.get("torch._dynamo")) is not None:
                limits = {"recompile_limit": _RECOMPILES, "accumulated_recompile_limit": _RECOMPILES}
                stack.enter_context(dynamo.config.patch(limits))
            modules = [each for each in self._kernel_modules if not hasattr(each, "_orig_mod")]
            stack.enter_context(attributes_kept(modules))
            stack.enter_context(values_kept(modules, ()))
            yield

    def lower(self, call: ReferenceCall) -> LoweredReference:
        """On the CPU, unless the reference holds tensors that are elsewhere."""
        for device in self._devices[:-1]:
            with contextlib.suppress(BadInput):
                return self._lowered_on(device, call)
        return self._lowered_on(self._devices[-1], call)

    def _lowered_on(self, device: Any, call: ReferenceCall) -> LoweredReference:
        inputs = [torch.empty(x.shape, dtype=torch_dtype(x.element), device=device) for x in call.types]
        names: list[str] = []
        upstream: list[tuple[Any, Any]] = []

        def forward(*tensors: torch.Tensor) -> Tensors:
            leaves = named_leaves(self._function(*call.arguments(tensors)))
            outputs = list(map(torch.as_tensor, leaves.values()))
            names[:], upstream[:] = leaves, [(x.shape, x.dtype) for x in outputs if _is_float(x)]
            return outputs

        try:
            traced = trace(forward, inputs, self._modules)
        except Unsupported as error:
            if error.__cause__ is not None and sum(x.nbytes for x in call.types) <= _MOST_BYTES_TO_RUN:
                self._refuse_if_raising(forward, inputs, error)
            raise
        if not names:
            raise BadInput("the reference returns nothing to compare with")
        if call.has_gradients:
            for at in call.differentiated:
                inputs[at].requires_grad_()
            inputs += [torch.empty(shape, dtype=dtype, device=device) for shape, dtype in upstream]
            with torch.enable_grad():
                traced = trace(self._with_gradients(forward, call), inputs, self._modules)
        lowered = self._lowerer.lower(traced, inputs)
        return LoweredReference(_with_weights(lowered), tuple(names), lowered.validate)

    def _refuse_if_raising(
        self, forward: Callable[..., Tensors], inputs: Tensors, refusal: Unsupported
    ) -> None:
        """Only with the very error of the trace: these values are made up, and may break its own checks."""
        try:
            with attributes_kept(self._modules), values_kept(self._modules, ()):
                forward(*(each.zero_() for each in inputs))
        except Exception as error:
            if "depends on" not in refusal.message:
                raise BadInput(f"the reference raised {error_line(error)}") from error

    def _with_gradients(self, forward: Callable[..., Tensors], call: ReferenceCall) -> Callable[..., Tensors]:
        def both(*tensors: torch.Tensor) -> Tensors:
            # The copies let the reference write to its inputs, which autograd forbids for a leaf.
            outputs = forward(*(each.clone() for each in tensors[: len(call.types)]))
            leaves = [*(tensors[at] for at in call.differentiated), *self._own_parameters]
            given = zip(filter(_is_float, outputs), tensors[len(call.types) :], strict=True)
            pairs = [(output, upstream) for output, upstream in given if output.requires_grad]
            if not pairs:
                raise BadInput("no output of the reference has a gradient", "is it under torch.no_grad()?")
            ends, upstream = zip(*pairs, strict=True)
            found = torch.autograd.grad(ends, leaves, upstream, allow_unused=True)
            gradients = [
                torch.zeros_like(x) if dx is None else dx for x, dx in zip(leaves, found, strict=True)
            ]
            return [*outputs, *gradients]

        return both


def _is_float(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def _trainable(modules: Mapping[Any, str]) -> dict[str, torch.Tensor]:
    names = tensor_names(modules)
    found = (each for module in modules for each in module.parameters(recurse=False) if each.requires_grad)
    return {names[id(each)].replace("_orig_mod.", ""): each for each in found}


def _paired(
    own: Mapping[str, torch.Tensor], of_kernel: Mapping[str, torch.Tensor]
) -> dict[str, torch.Tensor]:
    """For each parameter of the reference, the kernel's: the same tensor, or else its only namesake."""
    shared = {id(each) for each in of_kernel.values()}

    def namesakes(name: str) -> Sequence[torch.Tensor]:
        # A function names a module after its own variable, which the other may call otherwise.
        near = [x for other, x in of_kernel.items() if {other, _inner(other)} & {name, _inner(name)} - {""}]
        return [x for x in ([of_kernel[name]] if name in of_kernel else near) if x.shape == own[name].shape]

    found = {name: [each] if id(each) in shared else namesakes(name) for name, each in own.items()}
    return {name: matches[0] for name, matches in found.items() if len(matches) == 1}


def _inner(name: str) -> str:
    return name.partition(".")[2]


def _with_weights(lowered: LoweredTrace) -> Graph:
    """As constants, so that main takes only what the kernel does."""
    main, weights = lowered.graph.main, [constant(array) for array in lowered.closed_over]
    renamed = {argument: op.result for argument, op in zip(main.arguments, weights, strict=False)}
    block = Block(main.arguments[len(weights) :], (*weights, *main.ops), main.returns)
    return replace(lowered.graph, main=substituted(block, renamed), signatures={})
