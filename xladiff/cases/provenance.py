"""The hashes that tie a golden to the module and inputs that it was recorded for."""

import codecs
import hashlib
from collections.abc import Iterable, Sequence

from xladiff.base import Array, BadInput, TensorType, bytes_of
from xladiff.model import Case, Source, module_bytes

# The key that says how many of the first inputs a traced function closed over.
CLOSED_OVER = "closed_over"


def hash_module(source: Source) -> str:
    """Text hashes the same with a BOM or CRLF, which a checkout may add."""
    data = module_bytes(source)
    if b"\0" not in data[:4096]:
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    return hashlib.sha256(data).hexdigest()


def hash_values(arrays: Iterable[Array]) -> list[str]:
    return [_hash_value(array) for array in arrays]


def _hash_value(array: Array) -> str:
    digest = hashlib.sha256(f"{TensorType.of(array)}\n".encode())
    digest.update(bytes_of(array).data)
    return digest.hexdigest()


def refuse_stale(case: Case, inputs: Sequence[Array]) -> None:
    recorded = case.provenance
    if "module_sha256" in recorded and recorded["module_sha256"] != hash_module(case.source):
        raise stale(case, "the module has")
    if recorded.get("function", case.source.function) != case.source.function:
        raise stale(case, "the function has")
    if "inputs_sha256" in recorded and recorded["inputs_sha256"] != hash_values(inputs):
        raise stale(case, "the inputs have")


def golden_was_edited(case: Case, expected: Sequence[Array]) -> bool:
    return "outputs_sha256" in case.provenance and case.provenance["outputs_sha256"] != hash_values(expected)


def stale(case: Case, what: str) -> BadInput:
    """Returns the error for a golden that no longer fits. `what` is a phrase such as "the inputs have"."""
    return BadInput(
        f"the golden of {case.name} is stale: {what} changed since it was recorded",
        "record it again with xladiff record --update",
    )
