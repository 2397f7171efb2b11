from pathlib import Path

import click

from xladiff import __version__
from xladiff.base import write_file
from xladiff.checking import Device, list_devices
from xladiff.cli import console, options
from xladiff.model import NO_VERDICT, PASS, BackendSpec
from xladiff.report import documents, text
from xladiff.runtime import Session, Settings


@click.command(short_help="List backends, devices, versions and types.")
@options.backends(None)
@options.report_file("--output", help="Also save the list as JSON.")
@options.settings(jobs=True)
@options.as_json
def devices(backends: list[BackendSpec], output: Path | None, settings: Settings, as_json: bool) -> int:
    """List the backends, with their devices and the element types that pass through each unchanged."""
    with Session(settings) as session:
        found = list_devices(session, backends)
    document = {"xladiff": __version__, "backends": list(map(_entry, found))}
    if output is not None:
        write_file(output, documents.to_json(document))
    console.answer(as_json, document, [line for device in found for line in _describe(device)])
    return NO_VERDICT if backends and any(device.identity is None for device in found) else PASS


def _entry(device: Device) -> documents.Document:
    facts = {
        key: getattr(device.identity, key, None) for key in ("family", "version", "device", "architecture")
    }
    state = {"available": device.identity is not None, "message": device.absence or None}
    return {"backend": str(device.backend), **state, **facts, "types": device.types}


def _describe(device: Device) -> list[str]:
    identity = device.identity
    if identity is None:
        return [f"{device.backend!s:12} {device.absence}"]
    facts = f"{identity.family} {identity.version} on {identity.device} ({identity.architecture})"
    return [f"{device.backend!s:12} {facts}", *text.wrapped(" ".join(device.types), " " * 13)]
