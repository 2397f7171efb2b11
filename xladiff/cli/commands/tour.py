import contextlib
import io
import shlex
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from xladiff.base import write_npy
from xladiff.cli import console, options
from xladiff.cli.app import invoke
from xladiff.model import BAD_INPUT, DIFFERS, NO_VERDICT, PASS

_MODULE = """\
func.func @same(%x: tensor<65536xbf16>) -> tensor<65536xbf16> {
  return %x : tensor<65536xbf16>
}
func.func @dense(%x: tensor<64x64xi8>, %w: tensor<64x64xi8>) -> tensor<64x64xi32> {
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<64x64xi8>, tensor<64x64xi8>) -> tensor<64x64xi32>
  return %y : tensor<64x64xi32>
}
func.func @mean(%a: tensor<16xf32>, %b: tensor<16xf32>, %c: tensor<16xf32>) -> tensor<16xf32> {
  %three = stablehlo.constant dense<3.0> : tensor<16xf32>
  %ab = stablehlo.add %a, %b : tensor<16xf32>
  %sum = stablehlo.add %ab, %c : tensor<16xf32>
  %mean = stablehlo.divide %sum, %three : tensor<16xf32>
  %size = stablehlo.abs %mean : tensor<16xf32>
  return %size : tensor<16xf32>
}
"""


@dataclass(frozen=True)
class _TourStep:
    title: str
    command: str
    exit_status: int = PASS


_MEAN = "model.mlir mean a.npy a.npy 16xf32=1"
_STEPS = (
    _TourStep("What this machine can run", "devices"),
    _TourStep("All 65,536 bf16 patterns come back unchanged", "check cpu model.mlir same all.npy -- all.npy"),
    _TourStep("The gate passes an int8 product", "check cpu model.mlir dense x.npy w.npy -- xw.npy"),
    _TourStep("It catches a float that is one bit off", f"check cpu {_MEAN} -- mean.npy", DIFFERS),
    _TourStep("Why, and where", f"explain {_MEAN} -- mean.npy", DIFFERS),
    _TourStep("The smallest case that shows it", f"reduce {_MEAN} -o small -- mean.npy"),
    _TourStep(
        "Is any option faster, with the same bits?",
        "tune model.mlir dense x.npy w.npy --seconds 0.1 -- xw.npy",
    ),
    _TourStep("A bad input", "check cpu model.mlir dense x.npy xw.npy -- xw.npy", BAD_INPUT),
    _TourStep("An absent device", "check cuda:99 model.mlir dense x.npy w.npy -- xw.npy", NO_VERDICT),
)


@click.command(short_help="See each feature at work, in under a minute.")
@options.seconds("--timeout", "For each compile with its run. Default: XLADIFF_TIMEOUT, or 300.")
@options.as_json
def tour(timeout: float | None, as_json: bool) -> int:
    """Run real commands on small files in a temporary folder. Exits 0 if each ends as it should."""
    with tempfile.TemporaryDirectory(prefix="xladiff-tour-") as folder, contextlib.chdir(folder):
        _write_files()
        steps = [_run_step(step, timeout, as_json) for step in _STEPS]
    unexpected = [step["command"] for step in steps if not step["as_expected"]]
    for command in unexpected:
        console.log(f"error: this step did not end as it should: {command}")
    console.answer(as_json, {"steps": steps}, [] if unexpected else ["Every step ended as it should."])
    return NO_VERDICT if unexpected else PASS


def _write_files() -> None:
    """Writes the module, its inputs, and goldens that NumPy computes."""
    x, w = (np.arange(2 * 64 * 64) * 37 % 251 - 125).astype(np.int8).reshape(2, 64, 64)
    a = np.arange(16, dtype=np.float32)
    Path("model.mlir").write_text(_MODULE)
    np.save("all.npy", np.arange(1 << 16, dtype=np.uint16).view("V2"))
    arrays = {"x": x, "w": w, "xw": x.astype(np.int32) @ w, "a": a, "mean": (a + a + 1) / 3}
    for name, array in arrays.items():
        write_npy(Path(f"{name}.npy"), array)


def _run_step(step: _TourStep, timeout: float | None, quietly: bool) -> dict[str, object]:
    verb, *words = shlex.split(step.command)
    command, printed, started = f"xladiff {step.command}", io.StringIO(), time.monotonic()
    with contextlib.ExitStack() as redirections:
        if quietly:
            redirections.enter_context(contextlib.redirect_stdout(printed))
            redirections.enter_context(contextlib.redirect_stderr(printed))
        else:
            console.say(f"# {step.title}", f"$ {command}")
        status = invoke([verb, *(["--timeout", str(timeout)] if timeout else []), *words])
    if not quietly:
        console.say(f"(exit status {status})", "")
    outcome = {"exit_status": status, "as_expected": status == step.exit_status, "output": printed.getvalue()}
    return {
        "title": step.title,
        "command": command,
        **outcome,
        "seconds": round(time.monotonic() - started, 3),
    }
