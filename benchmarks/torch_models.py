"""PyTorch models: how many can be lowered, and false alarms for their eager runs and for Inductor."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

import xladiff
from benchmarks.measuring import Figure
from benchmarks.pytorch.models import NAMES, program

TYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


def eager(model: Any, inputs: Any) -> Any:
    return xladiff.check(model, *inputs, expected=model, allow="rounding")


def inductor(model: Any, inputs: Any) -> Any:
    """With one layout, so that each model is compiled once."""
    torch._dynamo.reset()
    with torch.no_grad():
        return xladiff.verify(torch.compile(model), model, *inputs, allow="contiguous-only")


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    for judge in (eager, inductor):
        for type in TYPES:
            statuses = {name: _tried(judge, name, type) for name in NAMES}
            counts, label = Counter(statuses.values()), f"{judge.__name__}, {type}"
            doubtful = ", ".join(name for name, status in statuses.items() if status) or "none"
            yield Figure(f"{label}: passes", counts[0], f"of {len(NAMES)}; the others: {doubtful}")
            yield Figure(f"{label}: false alarms", counts[1], at_most=0)


def _tried(judge: Callable[[Any, Any], Any], name: str, type: str) -> int:
    started, result = time.process_time(), judge(*program(name, TYPES[type]))
    if result.exit_status:
        print(f"{name}, {type}, after {time.process_time() - started:.1f} s: {result}", file=sys.stderr)
    return int(result.exit_status)
