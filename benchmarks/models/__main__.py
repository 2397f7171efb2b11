"""Writes models as cases, in FOLDER/MODEL-TYPE/GOLDEN."""

import argparse
import contextlib
from pathlib import Path

import jax

from benchmarks.models import FAMILIES, PRETRAINED
from benchmarks.models.checkpoints import DownloadFailed
from benchmarks.models.model import TYPES
from benchmarks.models.writing import HEALTHY_RUNS, every_bug, write_cases


def main() -> None:
    models = FAMILIES | PRETRAINED
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+", choices=models, metavar="MODEL", help=", ".join(models))
    parser.add_argument("--types", nargs="+", choices=TYPES, default=["f32"])
    parser.add_argument(
        "--runs", nargs="*", choices=HEALTHY_RUNS, default=["float64"], help="healthy goldens"
    )
    parser.add_argument(
        "--bugs", nargs="*", type=float, metavar="SIZE", help="plant all, some at these sizes"
    )
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=N", help="as layers=20, or random=1")
    parser.add_argument("--highest", action="store_true", help="ask for HIGHEST precision in products")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")  # goldens are the CPU's, whatever is then tested
    sizes = {key: int(value) for key, _, value in (each.partition("=") for each in options.set)}
    with contextlib.ExitStack() as settings:
        if options.highest:
            settings.enter_context(jax.default_matmul_precision("highest"))
        for name in options.models:
            for type in options.types:
                try:
                    model = models[name](TYPES[type], **sizes)
                except DownloadFailed as error:
                    raise SystemExit(f"error: {error}") from error
                bugs = [] if options.bugs is None else every_bug(model, options.bugs)
                with jax.enable_x64(type == "f64"):
                    for case in write_cases(model, options.folder / f"{name}-{type}", options.runs, bugs):
                        print(case, flush=True)


if __name__ == "__main__":
    main()
