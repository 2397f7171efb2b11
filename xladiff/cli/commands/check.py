from dataclasses import asdict
from pathlib import Path

import click

from xladiff.api import checking
from xladiff.backends import lowering_notes
from xladiff.base import Tolerance
from xladiff.cli import console, options
from xladiff.model import BackendSpec
from xladiff.report import documents, text
from xladiff.runtime import Settings


@click.command(short_help="Run a function, and compare its outputs with goldens.")
@click.argument("backend")
@click.argument("module", type=options.PATH)
@click.argument("function", metavar="FN")
@click.argument("inputs", nargs=-1, metavar="INPUT... -- EXPECTED...")
@options.tolerance
@options.repeat
@options.settings()
@options.as_json
def check(
    backend: str,
    module: Path,
    function: str,
    inputs: tuple[str, ...],
    tolerance: Tolerance,
    repeat: int,
    settings: Settings,
    as_json: bool,
) -> int:
    """Run FN of MODULE on BACKEND, and demand the bits of EXPECTED.

    A value is a.npy, all.npz, all.safetensors, 16x112xbf16=@raw.bin or "2x2xi32=1 2 3 4".
    Any other expected file holds raw int64.
    """
    expected = options.expected_outputs()
    if expected is None:
        raise click.UsageError("the -- between the inputs and the expected outputs is missing")
    verdict = checking.check(
        module,
        *inputs,
        expected=expected,
        function=function,
        backend=backend,
        repeat=repeat,
        timeout=settings.timeout,
        memory_limit=settings.memory_limit,
        **asdict(tolerance),
    )
    if verdict.passed:
        console.note(*lowering_notes([BackendSpec.parse(backend)]))
    if verdict.passed or verdict.status.has_unequal_bits:
        console.answer(as_json, documents.results([verdict]), text.describe(verdict, "next"))
    else:
        console.log(text.describe_error(verdict))
        console.answer(as_json, documents.results([verdict]), [])
    return verdict.exit_status
