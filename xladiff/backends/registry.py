"""From a name to a backend."""

from xladiff.backends.protocol import Backend
from xladiff.backends.xla import XlaBackend
from xladiff.base.errors import Unavailable, did_you_mean
from xladiff.mlir.jaxlib import pjrt_platforms
from xladiff.model.backend import COMMAND, INTERPRETER, IREE, PJRT, REFERENCE, XLA_PLATFORMS, BackendSpec


def open_backend(spec: BackendSpec, slot: int) -> Backend:
    """Each backend is imported only when asked for, so that the gate starts quickly."""
    if spec.name in XLA_PLATFORMS or (spec.name == PJRT and spec.path):
        return XlaBackend(spec, slot)
    if spec.name == PJRT:
        raise Unavailable("pjrt needs the path of a library", "write it as pjrt@/path/to/plugin.so")
    from xladiff.backends.plugins import PluginBackend, installed_plugins

    plugins = installed_plugins()
    if spec.name not in (COMMAND, INTERPRETER, IREE, REFERENCE, *plugins):
        if spec.name in pjrt_platforms():
            return XlaBackend(spec, slot)
        names = known_names()
        hint = did_you_mean("cuda" if spec.name.lower() == "gpu" else spec.name, names)
        raise Unavailable(f"no backend is named {spec.name}; there are: {', '.join(names)}", hint)
    if spec.index:
        raise Unavailable(f"{spec.bare} is absent: {spec.name} has one device")
    if spec.name == INTERPRETER:
        from xladiff.backends.interpreter import InterpreterBackend

        return InterpreterBackend()
    if spec.name == IREE:
        from xladiff.backends.iree import IreeBackend

        return IreeBackend()
    if spec.name == COMMAND:
        from xladiff.backends.command import CommandBackend

        return CommandBackend(spec)
    if spec.name == REFERENCE:
        from xladiff.backends.reference import ReferenceBackend

        return ReferenceBackend()
    return PluginBackend(plugins[spec.name])


def known_names() -> list[str]:
    """Every backend that could be asked for here, present or not."""
    from xladiff.backends.plugins import installed_plugins

    return list(
        dict.fromkeys([*XLA_PLATFORMS, INTERPRETER, IREE, REFERENCE, *pjrt_platforms(), *installed_plugins()])
    )
