import sys
from pathlib import Path

import click

from xladiff.base import refuse_overwrite, write_file
from xladiff.cases import Shapes, static_inputs
from xladiff.cli import console, options
from xladiff.model import PASS, Source
from xladiff.runtime import Session, Settings


@click.command(short_help="Print the module as a compiler gets it.")
@click.argument("module", type=options.PATH)
@click.argument("function", metavar="FN")
@click.option("-o", "--output", metavar="FILE", type=options.PATH, help="Write it here instead.")
@options.shapes()
@options.force
@options.settings()
@options.as_json
def rewrite(
    module: Path,
    function: str,
    output: Path | None,
    shapes: Shapes | None,
    force: bool,
    settings: Settings,
    as_json: bool,
) -> int:
    """Print MODULE as a compiler gets it: FN is main, and nothing is left that it does not use."""
    if output is not None and not force:
        refuse_overwrite(output)
    with Session(settings) as session:
        program = session.load(Source.of_file(module, function))
        if shapes and program.is_dynamic:
            program = session.reader().specialize(program, static_inputs(program, shapes))
        printed = session.reader().as_text(program)
    if output is not None:
        write_file(output, printed)
    if as_json:
        signature = {"inputs": list(map(str, program.inputs)), "outputs": list(map(str, program.outputs))}
        console.emit({**signature, "file": output and str(output), "module": None if output else printed})
    elif output is None:
        console.write(sys.stdout, printed)
    return PASS
