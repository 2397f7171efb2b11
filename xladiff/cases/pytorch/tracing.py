"""A PyTorch program as the list of kernels that its eager run would launch."""

import contextlib
import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from unittest import mock

import torch
import torch._dynamo  # takes seconds, which the first trace would otherwise charge to a trial's budget
from torch import fx, nn
from torch._export.utils import _compiling_state_context
from torch._subclasses import fake_tensor
from torch.distributions import Distribution
from torch.fx.experimental.proxy_tensor import get_proxy_mode, make_fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, free_unbacked_symbols
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves

from xladiff.base import Unsupported, XladiffError, clip
from xladiff.cases.pytorch.origins import ORIGIN, OpOrigin, current_origin, op_name, origin_of_error
from xladiff.cases.pytorch.user_state import attributes_kept, tensor_names, values_kept

Tensors = Sequence[torch.Tensor]
FlatFunction = Callable[..., Tensors]

_DATA_DEPENDENT = (
    GuardOnDataDependentSymNode,
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
)
_ON_DATA = "a traced program has fixed sizes and no Python branch on a tensor; masks and torch.where work"


@dataclass(frozen=True)
class AtenTrace:
    graph: fx.Graph  # it takes `closed_over`, then the inputs, and returns a list of tensors
    closed_over: tuple[torch.Tensor, ...]  # the user's own parameters, buffers and constants
    closed_over_names: tuple[str, ...]
    written: tuple[int, ...]  # the inputs that it writes to


def trace(function: FlatFunction, inputs: Tensors, modules: Mapping[nn.Module, str]) -> AtenTrace:
    """Trace the function on tensors without data. Raises `Unsupported` if it gives no usable graph."""
    try:
        traced = _traced(function, inputs, modules)
    except Unsupported:
        # Libraries skip their checks of a tensor's values when they are told that this is an export.
        with _compiling_state_context(), mock.patch.object(Distribution, "_validate_args", False):
            traced = _traced(function, inputs, modules)
    graph = traced.graph
    graph.eliminate_dead_code(lambda node: node.is_impure(impure_random=False) and not _is_assertion(node))
    for node in graph.nodes:
        _refuse_untraceable(node, modules)
    written, closed_over = _written_inputs(graph), _lift_constants(traced)
    names = tensor_names(modules)
    return AtenTrace(graph, closed_over, tuple(names.get(id(each), "") for each in closed_over), written)


def _written_inputs(graph: fx.Graph) -> tuple[int, ...]:
    """Storages are compared, since a write may go through a view."""
    targets = [
        named_arguments(node.target, node.args, node.kwargs).get(each.name)
        for node in filter(writes_in_place, graph.nodes)
        for each in node.target._schema.arguments
        if each.is_write
    ]
    values = (each.meta.get("val") for each in tree_leaves(targets) if each is not None)
    storages = {each.untyped_storage() for each in values if each is not None}
    inputs = graph.find_nodes(op="placeholder")
    return tuple(at for at, each in enumerate(inputs) if each.meta["val"].untyped_storage() in storages)


def _traced(function: FlatFunction, inputs: Tensors, modules: Mapping[nn.Module, str]) -> fx.GraphModule:
    forward_origins: dict[int, OpOrigin] = {}
    undo = contextlib.ExitStack()

    def with_origins(*tensors: torch.Tensor) -> Tensors:
        outermost, tracer = sys._getframe(), get_proxy_mode().tracer

        def locate(node: fx.Node) -> OpOrigin:
            target = node.target
            # PyTorch constant-folds an in-place op on a real tensor, which overwrites the user's data.
            if writes_in_place(node) and getattr(node.args[0], "op", "") == "get_attr":
                with _disable_current_modes():
                    written = getattr(tracer.root, node.args[0].target)
                    undo.enter_context(values_kept([written]))
            # A backward op is given the line of its forward op, with which it shares a sequence number.
            backward = torch._C._current_autograd_node()
            if backward is not None and (forward := forward_origins.get(backward._sequence_nr())):
                return replace(forward, op=op_name(target), is_backward=True)
            origin = current_origin(target, modules, outermost)
            forward_origins.setdefault(torch.autograd._get_sequence_nr() - 1, origin)
            return origin

        mark_new_nodes(locate)
        return list(function(*tensors))

    try:
        with (
            undo,
            attributes_kept(modules),
            quietly(),
            torch.compiler.set_stance("force_eager"),
            # oneDNN's recurrent layers have neither a lowering nor a kernel for float64.
            torch.backends.mkldnn.flags(False, None, None, None),
        ):
            return make_fx(with_origins, tracing_mode="fake", _allow_non_fake_inputs=True)(*inputs)
    except XladiffError:
        raise
    except Exception as error:
        origin = origin_of_error(error, modules)
        if isinstance(error, _DATA_DEPENDENT):
            op = op_name(error.func) if hasattr(error, "func") else "a branch or a size"
            raise Unsupported(f"{op}{origin} depends on a tensor's values", _ON_DATA) from error
        raise Unsupported(f"PyTorch cannot trace the call{origin}: {first_line(error)}") from error


def mark_new_nodes(locate: Callable[[fx.Node], OpOrigin]) -> None:
    """Give each further node of the running trace its origin.

    PyTorch's own stack traces would not do, since they keep only the frames of `forward`.
    """
    tracer = get_proxy_mode().tracer
    create = tracer.create_node

    def create_marked(*arguments: Any, **keywords: Any) -> fx.Node:
        node = create(*arguments, **keywords)
        node.meta[ORIGIN] = locate(node)
        return node

    tracer.create_node = create_marked


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Silence PyTorch, which logs a traceback for each error of a trace and warns of its own internals."""
    logger = logging.getLogger(fake_tensor.__name__)
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.disabled = was_disabled


def first_line(error: BaseException) -> str:
    words = str(error).strip().partition("\n")[0]
    return clip(f"{type(error).__name__}: {words}", 240)


def writes_in_place(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and bool(node.target._schema.is_mutable)


def _is_assertion(node: fx.Node) -> bool:
    return op_name(node.target).startswith(("aten._assert", "aten.sym_constrain", "profiler."))


def _refuse_untraceable(node: fx.Node, modules: Mapping[nn.Module, str]) -> None:
    if node.op != "call_function":
        return
    origin = node.meta[ORIGIN]
    results = tree_leaves(node.meta.get("val"))
    if free_unbacked_symbols([each for each in results if each is not None]):
        raise Unsupported(f"{origin.op}{origin} gives a size or a number that depends on the data", _ON_DATA)
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        raise Unsupported(f"the higher-order op {origin.op}{origin} cannot be lowered")
    if getattr(node.target, "namespace", "aten") not in ("aten", "prims"):
        hint = (
            "only its own kernel knows what it computes; xladiff.verify checks a kernel against a reference"
        )
        raise Unsupported(f"the custom op {origin.op}{origin} cannot be lowered", hint)
    if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and _draws_random_numbers(node):
        is_training = any(module.training and path == origin.module for module, path in modules.items())
        is_dropout = any(word in origin.op for word in ("bernoulli", "dropout", "attention"))
        what = "dropout in training mode" if is_dropout else origin.op
        hint = "draw them outside the program, and pass them as an input"
        if is_dropout or is_training:
            hint = "call model.eval() first, or set the dropout to 0"
        raise Unsupported(f"{what}{origin} draws random numbers, so no two runs agree", hint)


def _draws_random_numbers(node: fx.Node) -> bool:
    given = named_arguments(node.target, node.args, node.kwargs)
    return bool(given.get("dropout_p", 1) and given.get("train", True) and given.get("training", True))


def named_arguments(op: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """All arguments of a call of an ATen op by their names, with the defaults filled in."""
    schema = op._schema.arguments
    defaults = {each.name: each.default_value for each in schema if each.has_default_value()}
    return defaults | dict(zip((each.name for each in schema), arguments, strict=False)) | dict(keywords)


def _lift_constants(traced: fx.GraphModule) -> tuple[torch.Tensor, ...]:
    """Make arguments of the tensors in the graph, so that weights stay out of the module's text."""
    graph = traced.graph
    lifted: dict[int, tuple[torch.Tensor, fx.Node]] = {}
    first = next(iter(graph.nodes))
    with graph.inserting_before(first):
        anchor = graph.placeholder("anchor")
    for node in graph.find_nodes(op="get_attr"):
        tensor = getattr(traced, node.target)
        if id(tensor) not in lifted:
            with graph.inserting_before(anchor):
                lifted[id(tensor)] = tensor, graph.placeholder(f"constant{len(lifted)}")
        node.replace_all_uses_with(lifted[id(tensor)][1])
        graph.erase_node(node)
    graph.erase_node(anchor)
    return tuple(tensor for tensor, _ in lifted.values())


def replay(graph: fx.Graph, inputs: Sequence[Any], run: Callable[[fx.Node, Any, Any], Any]) -> list[Any]:
    """Run the graph, with `run` in place of each op. `run` gets the node, its arguments and keywords."""

    class RedirectingInterpreter(fx.Interpreter):
        def run_node(self, node: fx.Node) -> Any:
            if node.op != "call_function":
                return super().run_node(node)
            return run(node, *self.fetch_args_kwargs_from_env(node))

    interpreter = RedirectingInterpreter(nn.Module(), graph=graph)
    interpreter.extra_traceback = False
    return list(interpreter.run(*inputs, enable_io_processing=False))
