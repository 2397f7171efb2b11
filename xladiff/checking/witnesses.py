"""The backends that a golden's provenance names as having given it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from xladiff.backends import profile_of
from xladiff.base import BadInput
from xladiff.model import BackendSpec, Case, Identity


@dataclass(frozen=True)
class Witness:
    backend: BackendSpec
    version: object
    device: object
    arithmetic: str | None  # what the backend declared then, if its spelling does not tell
    is_own_run: bool  # whether the golden is what PyTorch itself gave for the program


def witness_entry(backend: BackendSpec, identity: Identity) -> dict[str, str]:
    """What is stored of a witness, in the provenance's list `backends`."""
    entry = {"backend": str(backend), "version": identity.version, "device": identity.device}
    declared = identity.profile.arithmetic
    return entry if declared == profile_of(backend).arithmetic else entry | {"arithmetic": declared}


def witnesses_of(case: Case) -> Iterator[Witness]:
    """The first witness made the golden. Users may edit a provenance, so a malformed entry ends the list."""
    with contextlib.suppress(BadInput, LookupError, TypeError):
        for entry in case.provenance["backends"]:
            yield Witness(
                BackendSpec.parse(entry["backend"]),
                entry.get("version"),
                entry.get("device"),
                str(entry["arithmetic"]) if "arithmetic" in entry else None,
                entry.get("own_run") is True,
            )
