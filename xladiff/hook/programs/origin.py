"""Tells whether a program comes from a function of the captured command, or from one of jax's helpers."""

import inspect
import os
import re
import traceback
from collections.abc import Container
from typing import Any, NamedTuple

import jax

from .mlir_ops import ops_of, target_of

_JAX_FOLDER = os.path.dirname(jax.__file__) + os.sep
HOOK_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_PMAP, _EAGER_PRIMITIVE = (os.path.join(_JAX_FOLDER, "_src", name) for name in ("pmap.py", "dispatch.py"))
_UNNAMED = "<unnamed function>"  # jax's name for each op of an eager shard_map
_RANDOM = re.compile("random|prng|threefry")
# The ops that jax puts around the one that computes, as in an eager `x + 1`.
_GLUE = re.compile(r"(builtin|func|sdy)\..*|stablehlo\.(constant|convert|broadcast_in_dim|reshape|return)")
_ALGORITHM = re.compile(r"stablehlo\.(while|fft|cholesky|triangular_solve)")
_PRODUCT = re.compile(r"stablehlo\.(dot_general|convolution)")
# The primitives that run a function of the user's.
_HIGHER_ORDER = re.compile(r"while|scan|cond|shard_map|.*call.*|custom_.*|remat.*|checkpoint|composite")


class Origin(NamedTuple):
    function: str
    source: str  # as in train.py:12
    is_helper: bool


def origin_of(computation: Any, module: Any, jitted_by_user: Container[str]) -> Origin:
    """Returns the origin of a program. It must be called during the compile, since it may read the stack."""
    function = _plain_name(computation._name)
    arguments = computation.compile_args["all_args_info"]
    place = ((arguments and arguments.debug_info.func_src_info) or "").partition(" at ")[2]
    if place.startswith(_PMAP):
        return _origin_of_pmap() or Origin("pmap", _calling_line(), False)
    if function in jitted_by_user or not (place.startswith(_JAX_FOLDER) or function == _UNNAMED):
        return Origin(function, os.path.basename(place) or _calling_line(), False)
    is_random = _RANDOM.search(function + place.removeprefix(_JAX_FOLDER))
    holds_a_function = place.startswith(_EAGER_PRIMITIVE) and _HIGHER_ORDER.fullmatch(function)
    if holds_a_function or (not is_random and _is_substantial(module)):
        return Origin(function, _calling_line(), False)
    return Origin(function, os.path.basename(place), True)


def origin_of_unseen(call: Any) -> Origin:
    """Returns the origin of an executable whose compile was not seen. `call` is jax's `ExecuteReplicated`."""
    return Origin(_plain_name(call.name), _calling_line(), False)


def _plain_name(name: str) -> str:
    return re.sub(r"^p?jit\((.*)\)$", r"\1", name)


def _calling_line() -> str:
    for frame, line in traceback.walk_stack(None):
        if not frame.f_code.co_filename.startswith((_JAX_FOLDER, HOOK_FOLDER)):
            return f"{os.path.basename(frame.f_code.co_filename)}:{line}"
    return ""


def is_in_jax(frame: Any) -> bool:
    return bool(frame.f_code.co_filename.startswith(_JAX_FOLDER))


def has_one_op(module: Any) -> bool:
    outer = (op for op in ops_of(module) if op.parent is not None and op.parent.name == "func.func")
    return sum(not _GLUE.fullmatch(op.name) for op in outer) <= 1


def _is_substantial(module: Any) -> bool:
    """Whether an eager call does real work, as `jnp.linalg.solve` does, and so counts as the user's own."""
    ops = [op for op in ops_of(module) if not _GLUE.fullmatch(op.name)]
    if any(_ALGORITHM.fullmatch(op.name) or re.search("_ffi|callback", target_of(op)) for op in ops):
        return True
    others = [op for op in ops if op.name != "stablehlo.transpose"]
    return len(others) > 1 and any(_PRODUCT.fullmatch(op.name) for op in ops)


def _origin_of_pmap() -> Origin | None:
    """pmap compiles a wrapper, so the user's function is found only in pmap's own stack frames."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_filename == _PMAP and (prepare := frame.f_locals.get("infer_params")):
            closure = inspect.getclosurevars(prepare).nonlocals
            function: Any = closure.get("fun") or getattr(closure.get("wrapped_fun"), "f", None)
            function = inspect.unwrap(getattr(function, "func", function))
            if code := getattr(function, "__code__", None):
                return Origin(
                    function.__name__, f"{os.path.basename(code.co_filename)}:{code.co_firstlineno}", False
                )
    return None
