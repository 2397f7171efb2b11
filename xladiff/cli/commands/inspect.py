from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from xladiff.base import counted
from xladiff.cli import console, options
from xladiff.model import PASS, FunctionSummary, Source
from xladiff.runtime import Session, Settings


@click.command()
@click.argument("module", type=options.PATH)
@options.settings()
@options.as_json
def inspect(module: Path, settings: Settings, as_json: bool) -> int:
    """List a module's functions, their signatures and their ops."""
    with Session(settings) as session:
        summary = session.reader().summarize(Source.of_file(module))
    facts = [summary.form, counted(len(summary.functions), "function")]
    counts = {"partition": summary.partitions, "replica": summary.replicas}
    facts += [counted(count, noun) for noun, count in counts.items() if count > 1]
    lines = [f"{module}: {', '.join(facts)}"]
    lines += [line for function in summary.functions for line in _describe(function)]
    console.answer(as_json, {"module": str(module), **asdict(summary)}, lines)
    return PASS


def _describe(function: FunctionSummary) -> Iterator[str]:
    private = "" if function.public else "  (private)"
    yield f"@{function.name}({', '.join(function.inputs)}) -> ({', '.join(function.outputs)}){private}"
    ops = ", ".join(f"{count:,} {name.removeprefix('stablehlo.')}" for name, count in function.ops.items())
    yield f"  {counted(sum(function.ops.values()), 'op')}" + (f": {ops}" if ops else "")
