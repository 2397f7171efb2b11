"""`verify` on reported faults of `torch.compile`, beside `torch.testing.assert_close` on the same example."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

import xladiff
from benchmarks.measuring import ROOT, Figure
from benchmarks.pytorch.reports import REPORTS, Miscompile


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    """Each in a process of its own, since wrong code can corrupt memory."""
    found = {}
    for number in REPORTS:
        command = [sys.executable, "-m", "benchmarks.torch_miscompiles", str(number)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT)
        found[number] = json.loads(done.stdout or '{"shows": true}')
    showing = {number: each for number, each in found.items() if each["shows"]}
    yield Figure(
        "reports that still show", len(showing), f"of {len(found)}, with PyTorch {torch.__version__}"
    )
    for judge in ("verify", "assert_close"):
        missed = [str(number) for number, each in showing.items() if not each.get(judge)]
        yield Figure(
            f"caught by {judge}", len(showing) - len(missed), f"missed: {', '.join(missed) or 'none'}"
        )


def try_report(report: Miscompile) -> dict[str, Any]:
    """Neither judge is given the values that the report needs."""
    torch._dynamo.reset()
    compiled, inputs = torch.compile(report.function), report.ordinary_inputs()
    if not _differs(report, compiled, list(map(report.provoke, inputs)), report.gain):
        return {"shows": False}
    is_noticed = _differs(report, compiled, inputs)
    result = xladiff.verify(compiled, report.function, *inputs, grad=report.grad, allow="in-place")
    return {
        "shows": True,
        "assert_close": is_noticed,
        "verify": result.exit_status == 1,
        "report": str(result),
    }


def _differs(report: Miscompile, compiled: Any, inputs: Sequence[torch.Tensor], gain: float = 1) -> bool:
    def run(function: Any) -> list[torch.Tensor]:
        copies = [each.clone().requires_grad_(report.grad) for each in inputs]
        output = function(*copies)
        return [
            output if gain == 1 else output * gain,
            *(torch.autograd.grad(output.sum(), copies) if report.grad else ()),
        ]

    try:
        torch.testing.assert_close(run(compiled), run(report.function), equal_nan=True)
    except AssertionError:
        return True
    return False


if __name__ == "__main__":
    for given in sys.argv[1:]:
        print(json.dumps(try_report(REPORTS[int(given)])), flush=True)
