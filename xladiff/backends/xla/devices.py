"""The devices that XLA runs on: real ones, and as many virtual ones as a program needs on the CPU."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import jaxlib.version

from xladiff.backends.fingerprint import cpu_architecture, cpu_name, fingerprint
from xladiff.backends.xla import pjrt, profiles
from xladiff.base import Unavailable, Unsupported, clip, counted
from xladiff.mlir import has_pjrt_plugins, stablehlo
from xladiff.model import BackendProfile, BackendSpec, Identity, create_value

MAX_VIRTUAL_DEVICES = 1024

# Each count of devices gets its own client, since it sets the thread count, and so the order of sums.
_virtual_devices = lru_cache(maxsize=4)(pjrt.cpu_devices)


class Devices:
    def __init__(self, spec: BackendSpec, profile: BackendProfile, slot: int) -> None:
        """If the spelling has no device number, the workers' slots are spread over devices of one kind."""
        present = _present_devices(spec, profile)
        self._spec, self._present = spec, present
        if (spec.index or 0) >= len(present):
            raise Unavailable(f"{spec.bare} is absent: {self._inventory()}")
        first = present[spec.index or 0]
        self._alike = [
            other for other in present[spec.index or 0 :] if other.device_kind == first.device_kind
        ]
        self._one = self._alike[slot % len(self._alike)] if spec.index is None else first
        self.platform: str = first.client._raw_platform if spec.path else spec.name
        self.identity = self._identify(profiles.reported_profile(self.platform) if spec.path else profile)

    def take(self, count: int) -> Sequence[Any]:
        if count == 1:
            return [self._one]
        if self.identity.profile.has_virtual_devices:
            if count > MAX_VIRTUAL_DEVICES:
                limit = f"the limit is {MAX_VIRTUAL_DEVICES:,}"
                raise Unsupported(f"the program needs {count:,} virtual devices, and {limit}")
            return _virtual_devices(count)
        if count > len(self._alike):
            raise Unavailable(
                f"the program needs {count:,} devices from {self._spec.bare}, and {self._inventory()}",
                "+unsharded runs it on one device, and cpu on virtual ones",
            )
        return self._alike[:count]

    def _inventory(self) -> str:
        return f"this machine has {counted(len(self._present), f'{self._spec.name} device')}"

    def _identify(self, profile: BackendProfile) -> Identity:
        device, spec = self._one, self._spec
        name, architecture = device.device_kind, device.device_kind
        if self.platform == "cpu":
            name, architecture = cpu_name(), cpu_architecture()
        elif capability := getattr(device, "compute_capability", None):
            architecture = f"sm_{capability.replace('.', '')}" if self.platform == "cuda" else capability
        version = jaxlib.version.__version__
        packages = ["jaxlib"] if spec.name == "cpu" else ["jaxlib", "jax_plugins", "libtpu", "nvidia"]
        facts = (version, device.client.platform_version, name, architecture, repr(spec.create_options))
        stamp = fingerprint(packages, *facts, files=[_library_path(spec.path)] if spec.path else [])
        newest = stablehlo.get_current_version()
        return Identity(profile, version, name, architecture, stamp, newest, len(self._present), device.id)


def _present_devices(spec: BackendSpec, profile: BackendProfile) -> list[Any]:
    if profile.has_virtual_devices:
        count = os.environ.get("JAX_NUM_CPU_DEVICES", "")
        return pjrt.cpu_devices(int(count) if count.isdecimal() else None)
    if profile.jax_platform:
        return _platform_devices(profile.jax_platform)
    if spec.path is None:
        raise Unavailable("pjrt needs the path of a library", "write it as pjrt@/path/to/plugin.so")
    return _library_devices(spec, spec.path)


def _platform_devices(platform: str) -> list[Any]:
    hint = (
        f'it needs the device, its driver and the extra "{platform}"' if platform in ("cuda", "tpu") else ""
    )
    if not has_pjrt_plugins():
        raise Unavailable(f"{platform} is absent: jax has no plugin for it", hint)
    try:
        return pjrt.platform_devices(platform)
    except (RuntimeError, AssertionError) as error:
        reason = (
            re.sub(r"\(set JAX_PLATFORMS.*", "", _error_text(error)).strip() or "jax found no such device"
        )
        raise Unavailable(f"{platform} is absent: {clip(reason, 300)}", hint) from None


def _library_path(path: str) -> Path:
    return Path(os.path.expanduser(path)).absolute()


def _library_devices(spec: BackendSpec, path: str) -> list[Any]:
    if not _library_path(path).is_file():
        raise Unavailable(
            f"the PJRT library {path} is {'no file' if _library_path(path).exists() else 'missing'}"
        )
    options = {name: create_value(text) for name, text in spec.create_options}
    try:
        return pjrt.library_devices(str(_library_path(path)), options)
    except (RuntimeError, ValueError, TypeError) as error:
        words = clip(_error_text(error), 400)
        if "GetPjrtApi" in words:
            raise Unavailable(f"{path} is no PJRT library: it does not export GetPjrtApi") from None
        raise Unavailable(f"the PJRT library {path} did not start: {words}") from None


def _error_text(error: Exception) -> str:
    return " ".join(str(error).split())
