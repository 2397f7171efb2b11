"""Results as JSON. Every key here is documented, and must stay in later releases."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from xladiff.base import SCHEMA, OutputComparison
from xladiff.model import Diff, Verdict

Document = dict[str, Any]


def to_json(document: Mapping[str, Any]) -> str:
    return json.dumps(_finite({"schema": SCHEMA, **document}), indent=1, allow_nan=False) + "\n"


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become strings."""
    if isinstance(value, Mapping):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(inner) for inner in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def results(verdicts: Iterable[Verdict]) -> Document:
    return {"results": [result(verdict) for verdict in verdicts]}


def diff(outcome: Diff) -> Document:
    return results(outcome.results) | {
        "suspects": outcome.suspects,
        "groups": outcome.groups,
        "reason": outcome.reason or None,
        "notes": outcome.notes,
        "seed": outcome.seed,
        "trials": outcome.trials,
        "command": outcome.command or None,
    }


def result(verdict: Verdict) -> Document:
    return {
        "case": verdict.case,
        "backend": verdict.backend,
        "status": str(verdict.status),
        "xfail": verdict.xfail,
        "packed": verdict.packed,
        "message": verdict.message or None,
        "hint": verdict.hint or None,
        "outputs": [_output(output) for output in verdict.outputs],
        "rounding": verdict.rounding and str(verdict.rounding),
        "rounding_detail": verdict.rounding_detail and asdict(verdict.rounding_detail),
        "shape_params": verdict.shape_params,
        "reference": verdict.reference or None,
        "cached": verdict.cached,
        "resumed": verdict.resumed,
        "seconds": round(verdict.seconds, 4),
        "command": verdict.command or None,
    }


def _output(output: OutputComparison) -> Document:
    return {
        "index": output.index,
        "name": output.name or None,
        "type": output.type,
        "expected_type": output.expected_type,
        "elements": output.elements,
        "mismatches": output.mismatches,
        "tolerated": output.tolerated,
        "max_ulp": output.max_ulp,
        "max_abs_diff": output.max_abs_diff,
        "max_rel_diff": output.max_rel_diff,
        "nonfinite": output.nonfinite,
        "places": output.places,
        "wrong_runs": output.wrong_runs,
        "first": [asdict(mismatch) for mismatch in output.first],
    }
