"""The tensors that a module's `main` takes and gives, with the pytree paths that jax left on them."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

TOKEN = "!stablehlo.token"

_PLAIN_KEY = re.compile(r"\['([\w/:-]+)'\]")
_NAME_LOCATION = re.compile(r'loc\("([^"]*)"\)')
_DONATION = ("tf.aliasing_output", "jax.buffer_donor")


class SignatureSlot(NamedTuple):
    position: int  # among tensors and tokens
    type: str  # as in 2x3xf32
    name: str
    is_donated: bool = False


def inputs_of(main: Any) -> list[SignatureSlot]:
    slots = []
    for position, argument in enumerate(main.regions[0].blocks[0].arguments):
        if str(argument.type) != TOKEN:
            path = _NAME_LOCATION.fullmatch(str(argument.location))
            is_donated = any(name in _attributes(main, "arg_attrs", position) for name in _DONATION)
            slots.append(
                SignatureSlot(
                    position, _tensor_type_text(argument.type), dotted(path[1]) if path else "", is_donated
                )
            )
    return slots


def outputs_of(main: Any) -> list[SignatureSlot]:
    types = main.attributes["function_type"].value.results
    tensors = [(position, type) for position, type in enumerate(types) if str(type) != TOKEN]
    names = output_names(_result_path(_attributes(main, "res_attrs", position)) for position, _ in tensors)
    return [
        SignatureSlot(position, _tensor_type_text(type), name)
        for (position, type), name in zip(tensors, names, strict=True)
    ]


def dotted(path: str) -> str:
    """Turns a pytree path such as `params['w2']` into `params.w2`."""
    return _PLAIN_KEY.sub(r".\1", path).removeprefix(".")


def output_names(paths: Iterable[str]) -> tuple[str, ...]:
    """Turns paths such as `result['params']['w2']` into names. One that only repeats the index gets none."""
    return tuple(
        "" if name in ("result", f"result[{index}]") else name.removeprefix("result.")
        for index, name in enumerate(map(dotted, paths))
    )


def _attributes(main: Any, key: str, position: int) -> Any:
    return main.attributes[key][position] if key in main.attributes else ()


def _result_path(attributes: Any) -> str:
    path = attributes["jax.result_info"] if "jax.result_info" in attributes else None  # noqa: SIM401
    return getattr(path, "value_bytes", b"").decode(errors="replace")


def _tensor_type_text(type: Any) -> str:
    return str(type).removeprefix("tensor<").removesuffix(">")
