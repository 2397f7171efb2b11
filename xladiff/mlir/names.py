"""The names that jax leaves on the arguments and results of a module's `main`."""

from typing import Any

from xladiff.hook.signature import inputs_of, outputs_of
from xladiff.mlir import bindings


def names_of_main(module: Any) -> tuple[list[str], list[str]]:
    main = bindings.functions(module)["main"]
    return [slot.name for slot in inputs_of(main)], [slot.name for slot in outputs_of(main)]
