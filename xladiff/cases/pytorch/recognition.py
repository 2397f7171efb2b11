"""Recognizes PyTorch objects without importing PyTorch. A caller who has any has imported it already."""

import contextlib
import functools
import importlib.util
import inspect
import sys
from typing import Any

from xladiff.base import Unavailable

_JAX = {"jax", "jaxlib", "flax", "equinox"}


def is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_exported(value: Any) -> bool:
    return "torch.export" in sys.modules and isinstance(value, sys.modules["torch.export"].ExportedProgram)


def callable_of(program: Any) -> Any:
    return program.module() if is_exported(program) else program


def is_model(value: Any) -> bool:
    """Whether it is a module, a method of one, an exported program, or a function of PyTorch itself."""
    if "torch" not in sys.modules:
        return False
    if isinstance(value, functools.partial):
        return is_model(value.func)
    is_own = callable(value) and str(getattr(value, "__module__", "")).partition(".")[0] == "torch"
    owner = getattr(value, "__self__", value)
    return is_own or is_exported(value) or isinstance(owner, sys.modules["torch"].nn.Module)


def is_compiled(value: Any) -> bool:
    """Whether `torch.compile` made it, or has compiled it in place."""
    return "torch" in sys.modules and (
        hasattr(value, "_torchdynamo_orig_callable")
        or getattr(value, "_compiled_call_impl", None) is not None
    )


def holds_tensors(tree: Any) -> bool:
    if "torch" not in sys.modules:
        return False
    return any(map(is_tensor, sys.modules["torch"].utils._pytree.tree_leaves(tree)))


def is_pytorch_program(program: Any, gets_tensors: bool = False) -> bool:
    """Whether it is a model, or a function that is written in PyTorch.

    A function that gets tensors counts, unless it names only jax. Any other must name only PyTorch.
    """
    if "torch" not in sys.modules or not (callable(program) or is_exported(program)):
        return False
    if is_model(program) or is_compiled(program):
        return True
    libraries = libraries_named_by(program)
    if gets_tensors:
        return "torch" in libraries or "jax" not in libraries
    return libraries == {"torch"}


def libraries_named_by(function: Any, depth: int = 3) -> set[str]:
    """Which of "jax" and "torch" the function refers to, also through the functions it calls."""
    if library := _library_of(function):
        return {library}
    if isinstance(function, functools.partial):
        return libraries_named_by(function.func, depth)
    named = variables_of(getattr(function, "__func__", function)).values() if depth else ()
    return {library for each in named for library in libraries_named_by(each, depth - 1)}


def _library_of(value: Any) -> str:
    if is_model(value):
        return "torch"
    if is_tensor(value):  # a jax function may well read its weights from one
        return ""
    name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
    names = {str(each).partition(".")[0] for each in (name, type(value).__module__)}
    if names & _JAX:
        return "jax"
    return "torch" if names & {"torch", "triton"} else ""


def variables_of(function: Any) -> dict[str, Any]:
    """The globals that a Python function names, and the variables of its closure."""
    if not inspect.isfunction(function):
        return {}
    scope = function.__globals__
    variables = {name: scope[name] for name in _names_in(function.__code__) if name in scope}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # the variable has no value yet
            variables[name] = cell.cell_contents
    return variables


def positional_names(function: Any) -> list[str]:
    """The names of the positional parameters of a function, or of a module's `forward`."""
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):  # a builtin has no signature
        return []
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def _names_in(code: Any) -> list[str]:
    inner = [name for each in code.co_consts if inspect.iscode(each) for name in _names_in(each)]
    return [*code.co_names, *inner]


def can_lower() -> bool:
    return importlib.util.find_spec("torch_mlir") is not None


def require_lowering() -> None:
    if not can_lower():
        raise Unavailable(
            "a PyTorch program needs the package torch-mlir",
            "install the extra torch: pip install '.[torch]' in a clone of xladiff",
        )
