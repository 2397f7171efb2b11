"""A PyTorch function or module as the reference of a kernel."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from xladiff.base import Array, BadInput, Unsupported, error_line
from xladiff.cases import (
    AtenTrace,
    FlatFunction,
    Lowerer,
    Tensors,
    as_tensor,
    callable_of,
    modules_in,
    state_kept,
    tensor_names,
    torch_dtype,
    trace,
    variables_of,
)
from xladiff.kernels.arrays import named_leaves
from xladiff.kernels.libraries.torch_tensors import gradients, is_float
from xladiff.kernels.references.reference import LoweredReference, Reference, ReferenceCall, self_contained

# The reference is run on inputs up to this size, to tell whether it takes them at all.
_MOST_BYTES_TO_RUN = 1 << 28
_RECOMPILES = 100_000


class TorchReference(Reference):
    library = "torch"

    def __init__(self, program: Any, kernel: Any) -> None:
        self._function, self._lowerer = callable_of(program), Lowerer()
        self._modules, self._kernel_modules = modules_in(self._function), modules_in(kernel)
        own = _trainable(self._function, self._modules)
        self.parameters = _counterparts(own, _trainable(kernel, self._kernel_modules))
        self._own_parameters = [own[name] for name in self.parameters]
        weights = [each for module in self._modules for each in module.parameters(recurse=False)]
        if weights:
            self._devices = [weights[0].device]
        else:
            self._devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]

    @contextlib.contextmanager
    def calling_kernel(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            # Past its limit of recompiles, `torch.compile` would run the reference in place of the kernel.
            if (dynamo := sys.modules.get("torch._dynamo")) is not None:
                limits = {"recompile_limit": _RECOMPILES, "accumulated_recompile_limit": _RECOMPILES}
                stack.enter_context(dynamo.config.patch(limits))
            uncompiled = [module for module in self._kernel_modules if not hasattr(module, "_orig_mod")]
            stack.enter_context(state_kept(uncompiled))
            yield

    def error_on(self, arguments: Callable[[Sequence[Any]], tuple[Any, ...]], arrays: Sequence[Array]) -> str:
        try:
            if sum(each.nbytes for each in arrays) <= _MOST_BYTES_TO_RUN:
                with state_kept(self._modules):
                    self._function(*arguments(list(map(as_tensor, arrays))))
        except Exception as error:
            return error_line(error)
        return ""

    def lower(self, call: ReferenceCall) -> LoweredReference:
        """The trace is made on the CPU, unless the reference holds tensors that are elsewhere."""
        for device in self._devices[:-1]:
            with contextlib.suppress(BadInput):
                return self._lowered_on(device, call)
        return self._lowered_on(self._devices[-1], call)

    def _lowered_on(self, device: Any, call: ReferenceCall) -> LoweredReference:
        inputs = [torch.empty(x.shape, dtype=torch_dtype(x.element), device=device) for x in call.types]
        names: list[str] = []
        upstream: list[tuple[Any, Any]] = []
        written: tuple[int, ...] = ()

        def forward(*tensors: torch.Tensor) -> Tensors:
            leaves = named_leaves(self._function(*call.arguments(tensors)))
            leaves |= {f"{call.names[at]} after the call": tensors[at].detach() for at in written}
            outputs = list(map(torch.as_tensor, leaves.values()))
            names[:] = leaves
            upstream[:] = [(output.shape, output.dtype) for output in outputs if is_float(output)]
            return outputs

        try:
            traced = trace(forward, inputs, self._modules)
        except Unsupported as error:
            if error.__cause__ is not None and sum(x.nbytes for x in call.types) <= _MOST_BYTES_TO_RUN:
                self._refuse_if_eager_raises(forward, inputs, error)
            raise
        if call.compares_writes and (written := traced.written):
            traced = trace(forward, inputs, self._modules)
        if not names:
            hint = 'return the result, or say allow="in-place" to compare the inputs that it writes to'
            raise BadInput("the reference returns nothing to compare with", hint)
        if call.has_gradients:
            self._refuse_unmatched_parameters(traced)
            for at in call.differentiated:
                inputs[at].requires_grad_()
            inputs += [torch.empty(shape, dtype=dtype, device=device) for shape, dtype in upstream]
            with torch.enable_grad():
                traced = trace(self._with_gradients(forward, call), inputs, self._modules)
        lowered = self._lowerer.lower(traced, inputs)
        graph = self_contained(lowered.graph, lowered.closed_over)
        return LoweredReference(graph, tuple(names), written, lowered.validate)

    def _refuse_unmatched_parameters(self, traced: AtenTrace) -> None:
        """A pass would otherwise seem to cover their gradients."""
        for tensor, name in zip(traced.closed_over, traced.closed_over_names, strict=True):
            if _is_trainable(tensor) and not any(tensor is each for each in self._own_parameters):
                raise BadInput(
                    f"the kernel has no trainable tensor for the reference's {name or list(tensor.shape)}, "
                    "so its gradient cannot be checked",
                    "give the kernel the same one, or a copy with its name; or make it an input, "
                    "or freeze it in the reference with requires_grad_(False)",
                )

    def _refuse_if_eager_raises(self, forward: FlatFunction, inputs: Tensors, refusal: Unsupported) -> None:
        """A reference that fails on real tensors too is bad input, and not merely untraceable."""
        try:
            with state_kept(self._modules):
                forward(*(tensor.zero_() for tensor in inputs))
        except Exception as error:
            # These zeros are made up, so a reference that looks at its values may rightly refuse them.
            if "depends on" not in refusal.message:
                raise BadInput(f"the reference raised {error_line(error)}") from error

    def _with_gradients(self, forward: FlatFunction, call: ReferenceCall) -> FlatFunction:
        def forward_and_backward(*tensors: torch.Tensor) -> Tensors:
            inputs, upstream = tensors[: len(call.types)], tensors[len(call.types) :]
            # The copies let the reference write to its inputs, which autograd forbids for a leaf.
            outputs = forward(*(tensor.clone() for tensor in inputs))
            leaves = [*(inputs[at] for at in call.differentiated), *self._own_parameters]
            found = gradients(outputs, upstream, leaves)
            if found is None:
                raise BadInput("no output of the reference has a gradient", "is it under torch.no_grad()?")
            return [*outputs, *found]

        return forward_and_backward


def _is_trainable(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.requires_grad and value.is_leaf


def _trainable(function: Any, modules: Mapping[Any, str]) -> dict[str, torch.Tensor]:
    """The parameters of its modules, and those that the function names itself."""
    own = variables_of(inspect.unwrap(function))
    names = {id(each): name for name, each in own.items()} | tensor_names(modules)
    found = [*own.values(), *(each for module in modules for each in module.parameters(recurse=False))]
    return {names[id(each)].replace("_orig_mod.", ""): each for each in found if _is_trainable(each)}


def _counterparts(own: Mapping[str, Any], of_kernel: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    """For each parameter of the reference, the kernel's: the same tensor, or the one with its name."""
    shared = {id(tensor) for tensor in of_kernel.values()}
    counterparts = {}
    for name, tensor in own.items():
        if id(tensor) in shared:
            matches = [tensor]
        elif name in of_kernel:
            matches = [of_kernel[name]]
        else:
            matches = [each for other, each in of_kernel.items() if _aliases(other) & _aliases(name)]
        matches = [match for match in matches if match.shape == tensor.shape]
        if len(matches) == 1:
            counterparts[name] = matches[0]
    return counterparts


def _aliases(name: str) -> set[str]:
    """The path with and without its first part, a variable that the two functions may name differently."""
    return {name, name.partition(".")[2]} - {""}
