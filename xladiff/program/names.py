"""The names that jax leaves on the arguments and results of a module's `main`."""

import re
from typing import Any

from xladiff.program import mlir
from xladiff.program.jaxlib import ir
from xladiff.values.names import input_names, output_names

_NAME_LOCATION = re.compile(r'loc\("([^"]*)"\)')


def names_of_main(module: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Of its inputs and its outputs. Tokens, which are neither, are left out."""
    main = mlir.functions(module)["main"]
    arguments = [each for each in main.regions[0].blocks[0].arguments if not _is_token(each.type)]
    located = [_NAME_LOCATION.fullmatch(str(argument.location)) for argument in arguments]
    _, types = mlir.signature(main)
    listed = main.attributes["res_attrs"] if "res_attrs" in main.attributes else ()  # noqa: SIM401
    paths = [_path(each) for each, type in zip(listed, types, strict=False) if not _is_token(type)]
    return input_names(found[1] if found else "" for found in located), output_names(paths)


def _path(attributes: Any) -> str:
    path = attributes["jax.result_info"] if "jax.result_info" in attributes else None  # noqa: SIM401
    return path.value_bytes.decode(errors="replace") if isinstance(path, ir.StringAttr) else ""


def _is_token(type: Any) -> bool:
    return str(type) == "!stablehlo.token"
