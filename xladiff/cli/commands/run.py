import itertools
import re
from pathlib import Path

import click

from xladiff.base import (
    BadInput,
    TensorType,
    bytes_of,
    npy_header,
    refuse_overwrite,
    refuse_unwritable,
    writing_together,
)
from xladiff.checking import prepare, unstable
from xladiff.cli import console, options
from xladiff.model import PASS, BackendSpec, Case, Source
from xladiff.report import text
from xladiff.runtime import Session, Settings


@click.command(short_help="Run a function, and save its outputs.")
@click.argument("backend", callback=options.parsed_by(BackendSpec.parse))
@click.argument("module", type=options.PATH)
@click.argument("function", metavar="FN")
@click.argument("inputs", nargs=-1, metavar="INPUT...")
@click.option(
    "-o", "--output", "folder", metavar="DIR", type=options.PATH, required=True, help="Where they go."
)
@options.force
@options.settings()
@options.as_json
def run(
    backend: BackendSpec,
    module: Path,
    function: str,
    inputs: tuple[str, ...],
    folder: Path,
    force: bool,
    settings: Settings,
    as_json: bool,
) -> int:
    """Run FN of MODULE on BACKEND, and write DIR/out0.npy, DIR/out1.npy and so on."""
    if folder.is_file():
        raise BadInput(f"{folder} is a file, not a folder")
    earlier = sorted(path for path in folder.glob("out*.npy") if re.fullmatch(r"out[0-9]+", path.stem))
    if earlier and not force:
        refuse_overwrite(earlier[0])
    refuse_unwritable(folder / "out0.npy")
    with Session(settings) as session:
        prepared = prepare(session, Case(str(module), Source.of_file(module, function), inputs), backend)
        done = session.run(prepared.program, backend, prepared.inputs)
    if done.disagreement is not None:
        verdict = unstable(prepared, backend, done)
        document = {"backend": str(backend), "outputs": [], "message": verdict.message}
        console.answer(as_json, document, [f"differs: {verdict.message}", "  so nothing was written"])
        return verdict.exit_status
    files = {folder / f"out{index}.npy": output for index, output in enumerate(done.outputs)}
    with writing_together() as drafts:
        for path, output in files.items():
            drafts.write(path, npy_header(output), bytes_of(output).data)
    # Remove an earlier run's extra outputs, which would look like this run's. Stop at a gap in the numbers.
    for index in itertools.count(len(files)):
        if not (path := folder / f"out{index}.npy").is_file():
            break
        path.unlink()
    rows = [(str(path), str(TensorType.of(output))) for path, output in files.items()]
    entries = [{"index": index, "file": file, "type": type} for index, (file, type) in enumerate(rows)]
    console.answer(as_json, {"backend": str(backend), "outputs": entries}, text.table(rows))
    return PASS
