"""XLA, but `+function=NAME` is 0.02% too large in f32; with `+after=OP`, only on a result of that op."""

import re

import jax
import numpy as np
from jaxlib import xla_client

_OP = re.compile(r'\s*(%\w+)(?::\d+)? = "?(?:\w+\.)?(\w+)"?[ (](%\w+)?')


def planted(module, function, after):
    makers, lines = {}, []
    for number, line in enumerate(module.splitlines()):
        if "func.func" in line:
            makers = {}
        if found := _OP.match(line):
            name, kind, operand = found.groups()
            if kind == function and after in (None, makers.get(operand)) and line.endswith("f32>"):
                type, right = line.rpartition(" ")[2], f"%right{number}"
                lines += [
                    line.replace(name, right, 1),
                    f"%by{number} = stablehlo.constant dense<1.0002> : {type}",
                ]
                line = f"{name} = stablehlo.multiply {right}, %by{number} : {type}"
            makers[name] = kind
        lines.append(line)
    return "\n".join(lines)


class Inexact:
    arithmetic = "cpu"

    def __init__(self):
        jax.config.update("jax_enable_x64", True)
        self._device = jax.devices("cpu")[0]

    def compile(self, module, options):
        text, device = planted(module, options.get("function"), options.get("after")), self._device
        loaded = device.client.compile_and_load(text, [device], xla_client.CompileOptions())
        return lambda inputs: list(
            map(np.asarray, loaded.execute([jax.device_put(x, device) for x in inputs]))
        )
