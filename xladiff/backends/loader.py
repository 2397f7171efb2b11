"""Starts the backend that a spelling names, in a worker."""

import pkgutil

from xladiff.backends.names import installed_plugins, meant_by
from xladiff.backends.protocol import Backend
from xladiff.backends.registry import BUILT_IN, STANDALONE, profile_of
from xladiff.backends.xla import profiles as xla
from xladiff.base import Unavailable, did_you_mean
from xladiff.mlir import pjrt_platforms
from xladiff.model import BackendSpec


def open_backend(spec: BackendSpec, slot: int) -> Backend:
    """Starts the backend. Its module is imported only now, so that the gate loads no other backend."""
    profile = profile_of(spec)
    if spec.name not in BUILT_IN and spec.name not in installed_plugins():
        if spec.name not in pjrt_platforms():
            names = known_names()
            hint = did_you_mean(meant_by(spec.name) or spec.name, names)
            raise Unavailable(f"no backend is named {spec.name}; there are: {', '.join(names)}", hint)
        profile = xla.of_platform(spec.name)
    if spec.index and not profile.partitions:
        raise Unavailable(f"{spec.bare} is absent: {spec.name} has one device")
    backend: Backend = pkgutil.resolve_name(profile.runner)(spec, profile, slot)
    return backend


def known_names() -> list[str]:
    """Returns every backend that can be asked for by its name alone, whether or not it is present."""
    plugins = [name for name in installed_plugins() if name not in BUILT_IN]
    return list(dict.fromkeys([*(profile.name for profile in STANDALONE), *pjrt_platforms(), *plugins]))
