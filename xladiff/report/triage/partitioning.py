"""What partitioning has to do with a fault, as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict

from xladiff.report import documents
from xladiff.triage import Partitioning, Replication


def as_document(partitioning: Partitioning) -> documents.Document:
    workaround = partitioning.workaround
    return {
        "needed": partitioning.is_needed,
        "devices": partitioning.devices,
        "meshes": partitioning.meshes,
        "op": partitioning.op and asdict(partitioning.op),
        "operands": partitioning.operands,
        "results": partitioning.results,
        "replicate": workaround and asdict(workaround),
    }


def findings(partitioning: Partitioning, module: str) -> Iterator[tuple[str, str]]:
    """Pairs of a heading and a line. The heading is empty where a line continues the one before."""
    yield "sharding", partitioning.summary
    if partitioning.op is not None:
        yield "", f"{partitioning.op.name} takes {', '.join(partitioning.operands) or 'nothing'}"
        yield "", f"and gives {', '.join(partitioning.results)}"
    if partitioning.workaround is not None:
        values = _values(partitioning.workaround, module)
        yield "", f"it passes with {values} replicated (run, and seen to pass)"
        yield "", "in jax: jax.lax.with_sharding_constraint(value, NamedSharding(mesh, P()))"


def _values(replication: Replication, module: str) -> str:
    sides = {"operand": replication.operands, "result": replication.results}
    listed = " and ".join(f"{side} {at}" for side, numbers in sides.items() for at in numbers)
    op = replication.op
    return f"{listed} of {op.name}" + (f" at {module}:{op.line}" if op.line else "")
